import { readFile, realpath } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import type { BuildOptions, Plugin } from "esbuild";
import { ANALYSIS_VERSION } from "../../coding/version.ts";
import type { Fingerprint } from "../../core/artefact/deployment.ts";
import { messageOf } from "../../core/errors.ts";
import type { AnyGate, Gate } from "../../core/gate/types.ts";
import { isRecord } from "../../core/json.ts";
import { libraryEntry, packageRoot } from "../package.ts";
import { gateFile, requireGate } from "../project/layout.ts";
import { AS_IN_WORKER, bundle, OWN_PACKAGE } from "./esbuild.ts";
import { fingerprintOf } from "./fingerprint.ts";

const ZOD = /^zod($|\/)/;
const ANY_PACKAGE = /^[^./]/;
const RESOLVING = Symbol("resolving");

/** Makes Node load the matching packages from where they are installed, instead of bundling them. */
function leaveOut(filter: RegExp): Plugin {
  return {
    name: "leave out",
    setup(build) {
      build.onResolve({ filter }, async ({ path, kind, resolveDir, pluginData }) => {
        if (pluginData === RESOLVING || kind === "entry-point") return undefined;
        if (path === "margingate") return { path: pathToFileURL(libraryEntry).href, external: true };
        const from = OWN_PACKAGE.test(path) ? packageRoot : resolveDir;
        const found = await build.resolve(path, { kind, resolveDir: from, pluginData: RESOLVING });
        if (found.errors.length > 0 || found.external || /\.(m?ts|wasm)$/.test(found.path)) return undefined;
        return { path: kind === "require-call" ? found.path : pathToFileURL(found.path).href, external: true };
      });
    },
  };
}

/** As in a worker, importing a `.wasm` file gives its compiled module. */
const compileWasm: Plugin = {
  name: "compile WebAssembly",
  setup: (build) =>
    build.onLoad({ filter: /\.wasm$/ }, async ({ path }) => ({
      contents: `export default new WebAssembly.Module(Buffer.from("${await readFile(path, "base64")}", "base64"));`,
    })),
};

async function importBundled(dir: string, file: string, options: BuildOptions): Promise<Record<string, unknown>> {
  const url = JSON.stringify(pathToFileURL(join(dir, file)).href);
  const [output] = await bundle(dir, {
    entryPoints: [`./${file}`],
    define: { "import.meta.url": url },
    // Bundled CommonJS code needs `require` to load the packages that were left out.
    banner: { js: `const require = (await import("node:module")).createRequire(${url});` },
    // Keeps stack traces from quoting the whole data URL.
    footer: { js: `//# sourceURL=${encodeURI(file)}` },
    ...options,
    plugins: [...(options.plugins ?? []), compileWasm],
  });
  try {
    return await import(`data:text/javascript;base64,${Buffer.from(output?.contents ?? []).toString("base64")}`);
  } catch (error) {
    throw new Error(`${file}: ${messageOf(error).replace(/data:text\/javascript;base64,[\w+/=]+/g, file)}`, {
      cause: error,
    });
  }
}

export interface LoadedGate<Kind extends AnyGate = Gate> {
  name: string;
  gate: Kind;
  fingerprint: Fingerprint;
  /** Absolute paths of the files that it imports. */
  sources: string[];
}

export async function loadAnyGate(projectDir: string, name: string): Promise<LoadedGate<AnyGate>> {
  requireGate(projectDir, name);
  // esbuild resolves symbolic links, so the fingerprint's paths must be relative to the real folder.
  const dir = await realpath(projectDir);
  const sources = new Set<string>();
  const recordSources: Plugin = {
    name: "record sources",
    setup: (build) => build.onLoad({ filter: /./, namespace: "file" }, ({ path }) => void sources.add(path)),
  };
  const versions: Record<string, string> = {};
  // margingate itself is not in the fingerprint, but its analysis of commands affects a coding gate's scores.
  const recordAnalysis: Plugin = {
    name: "record analysis",
    setup: (build) =>
      build.onResolve({ filter: /^margingate\/coding$/ }, ({ path }) => {
        versions[path] = ANALYSIS_VERSION;
        return undefined;
      }),
  };
  const plugins = [recordAnalysis, leaveOut(OWN_PACKAGE), leaveOut(ZOD), recordSources];
  const { default: gate } = await importBundled(dir, gateFile(name), { ...AS_IN_WORKER, plugins });
  if (!isRecord(gate) || !["margin", "score", "rule"].includes(gate.kind as string)) {
    throw new Error(
      `${gateFile(name)}: expected "export default defineGate(…)", "defineScoreGate(…)", "defineRuleGate(…)" or "defineCodingGate(…)"`,
    );
  }
  return {
    name,
    gate: gate as unknown as AnyGate,
    fingerprint: await fingerprintOf(dir, sources, versions),
    sources: [...sources],
  };
}

/** Loads a gate that can be calibrated. Throws for a gate of rules alone. */
export async function loadGate(projectDir: string, name: string): Promise<LoadedGate> {
  const { gate, ...loaded } = await loadAnyGate(projectDir, name);
  if (gate.kind !== "rule") return { ...loaded, gate };
  throw new Error(
    `${name} is a gate of rules alone: it has no risk or threshold, and is served without a calibration. To calibrate it, give it a score with defineScoreGate.`,
  );
}

/** Runs one of the project's TypeScript files that is meant for Node, whatever Node's version. */
export function loadScript(dir: string, file: string): Promise<Record<string, unknown>> {
  return importBundled(dir, file, { platform: "node", plugins: [leaveOut(ANY_PACKAGE)] });
}
