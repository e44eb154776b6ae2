import { createRequire } from "node:module";
import { dirname } from "node:path";
import { type BuildFailure, type BuildOptions, build, type Message, type OutputFile } from "esbuild";

/** Calibration and the worker resolve a gate's imports in the same way, so that both run the same code. */
export const AS_IN_WORKER = {
  platform: "neutral",
  conditions: ["workerd", "worker", "browser"],
  mainFields: ["browser", "module", "main"],
  external: ["cloudflare:*", "node:*"],
  loader: { ".txt": "text", ".html": "text", ".css": "text", ".sql": "text" },
} satisfies BuildOptions;

/** Matches `margingate` and its subpaths. */
export const OWN_PACKAGE = /^margingate($|\/)/;

// A project that has not installed zod gets margingate's.
const nodePaths = [dirname(dirname(createRequire(import.meta.url).resolve("zod/package.json")))];

function describeMessage({ location, text }: Message): string {
  return location ? `${location.file}:${location.line}:${location.column + 1}: ${text}` : text;
}

/** Bundles in memory. A failure names each file and line. */
export async function bundle(dir: string, options: BuildOptions): Promise<OutputFile[]> {
  try {
    const common = { absWorkingDir: dir, bundle: true, format: "esm", target: "es2023", logLevel: "silent" } as const;
    return (await build({ ...common, nodePaths, ...options, write: false })).outputFiles;
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    throw errors?.length ? new Error(errors.map(describeMessage).join("\n"), { cause: error }) : error;
  }
}
