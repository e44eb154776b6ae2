import { existsSync } from "node:fs";
import { createRequire } from "node:module";

// Only a checkout has this file, so an installed package reads and hashes nothing.
const STAMP = "../tools/build/stamp.cjs";

export function requireFresh(part) {
  if (existsSync(new URL(STAMP, import.meta.url))) createRequire(import.meta.url)(STAMP).requireFresh(part);
}
