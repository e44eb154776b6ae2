import { readFileSync } from "node:fs";
import { brotliDecompressSync } from "node:zlib";
import { makeProject } from "../../testkit/project.ts";
import { serveProject } from "../../testkit/worker.ts";

/** Serves what a release stored, as record.ts recorded it. */
export async function serveRelease(commit) {
  const then = JSON.parse(brotliDecompressSync(readFileSync(new URL(`${commit}.json.br`, import.meta.url))));
  const files = Object.entries(then.files).map(([path, base64]) => [path, Buffer.from(base64, "base64")]);
  return serveProject(await makeProject(Object.fromEntries(files)), { keyring: then.keyring });
}
