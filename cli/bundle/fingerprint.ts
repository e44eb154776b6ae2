import { isUtf8 } from "node:buffer";
import { readFile } from "node:fs/promises";
import { join, relative, sep } from "node:path";
import { z } from "zod";
import type { Fingerprint } from "../../core/artefact/deployment.ts";
import { sha256Hex } from "../../core/hash.ts";
import { readJson } from "../project/files.ts";

const INNERMOST_PACKAGE = /^(?<folder>(?:.*\/)?node_modules\/(?<name>(?:@[^/]+\/)?[^/]+))\//;
const versioned = z.object({ version: z.string() });

/** Normalises line endings in text only. Decoding a binary file could give different files the same hash. */
function hashOf(path: string, bytes: Buffer): Promise<string> {
  // A small WebAssembly module can be valid UTF-8.
  const isText = isUtf8(bytes) && !path.endsWith(".wasm");
  return sha256Hex(isText ? new TextDecoder().decode(bytes).replace(/\r\n?/g, "\n") : bytes.toString("hex"));
}

/** `sources` are the absolute paths of a gate's files. The result does not depend on the project's location. */
export async function fingerprintOf(
  dir: string,
  sources: Iterable<string>,
  versions: Record<string, string> = {},
): Promise<Fingerprint> {
  const entries = new Map<string, Set<string>>();
  const add = (name: string, value: string) => entries.set(name, (entries.get(name) ?? new Set<string>()).add(value));
  for (const [name, version] of Object.entries(versions)) add(name, version);
  for (const source of sources) {
    const path = relative(dir, source).split(sep).join("/");
    const { folder, name } = INNERMOST_PACKAGE.exec(path)?.groups ?? {};
    const installed = folder && (await readJson(join(dir, folder, "package.json"), versioned));
    if (name && installed) add(name, installed.version);
    else add(path, await hashOf(path, await readFile(source)));
  }
  const files = [...entries]
    .map(([name, values]) => [name, [...values].sort().join(" ")] as const)
    .sort(([a], [b]) => (a < b ? -1 : 1));
  return { hash: await sha256Hex(JSON.stringify(files)), files: Object.fromEntries(files) };
}
