import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";

const manifestFile = createRequire(import.meta.url).resolve("margingate/package.json");

/** The folder of the copy of margingate that is running. */
export const packageRoot = dirname(manifestFile);

export const runsFromSource = import.meta.url.endsWith(".ts");

/** The library's entry point: the source or the build, whichever this process is running. */
export const libraryEntry = join(packageRoot, runsFromSource ? "core/index.ts" : "dist/core/index.js");

interface Manifest {
  version: string;
  description: string;
  exports: Record<string, string | { types: string; default: string }>;
  dependencies: Record<string, string>;
  peerDependencies: Record<string, string>;
  devDependencies: Record<string, string>;
}

export const manifest: Manifest = JSON.parse(readFileSync(manifestFile, "utf8"));

/** The built file for `margingate` or one of its subpaths. */
export function exportedFile(specifier: string): string | undefined {
  const target = manifest.exports[specifier.replace("margingate", ".")];
  return target && join(packageRoot, typeof target === "string" ? target : target.default);
}
