import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Metafile } from "esbuild";

const PACKAGE_FOLDER = /^(?:.*\/)?node_modules\/(?:@[^/]+\/)?[^/]+/;
const LEGAL_FILE = /^(licen[cs]e|copying|notice)/i;
/** Its standard library is compiled into the kernel. */
const IN_THE_KERNEL = "node_modules/assemblyscript";

function noticeOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => LEGAL_FILE.test(file));
  if (files.length === 0) throw new Error(`${name} is bundled, but ${folder} holds no licence to pass on`);
  const texts = files.map((file) => readFileSync(join(folder, file), "utf8").trim());
  return [`${name} ${version} (${license})`, ...texts].join("\n\n");
}

/** The licence of every package that has code in one of these bundles. */
export function writeNotices(bundles: Metafile[]): void {
  const inputs = bundles.flatMap(({ outputs }) => Object.values(outputs).flatMap((each) => Object.keys(each.inputs)));
  const folders = new Set([IN_THE_KERNEL, ...inputs.flatMap((input) => PACKAGE_FOLDER.exec(input) ?? [])]);
  const sections = ["margingate's built files hold code of these packages.", ...[...folders].sort().map(noticeOf)];
  writeFileSync("dist/THIRD-PARTY-NOTICES.txt", `${sections.join(`\n\n${"=".repeat(80)}\n`)}\n`);
}
