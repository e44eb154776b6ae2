import { readdir, rm } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import type { OutputFile, Plugin } from "esbuild";
import { requireFresh } from "#freshness";
import type { TrustedKey } from "../../core/artefact/deployment.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { sha256Hex } from "../../core/hash.ts";
import { exportedFile } from "../package.ts";
import { readText, replaceFile } from "../project/files.ts";
import { artefactFile, gateFile, gateNames, localPath, prepareLocalFolder } from "../project/layout.ts";
import { readTrustedKeys } from "../project/trusted-keys.ts";
import { AS_IN_WORKER, bundle, OWN_PACKAGE } from "./esbuild.ts";
import { type LoadedGate, loadAnyGate } from "./load.ts";

const ENTRY = `
import { createWorker } from "margingate/worker";
import deployment from "margingate:deployment";
export * from "margingate/worker/objects";
export default createWorker(deployment);
`;

export interface ProjectGate extends LoadedGate<AnyGate> {
  artefactText: string | null;
}

export interface Project {
  dir: string;
  gates: ProjectGate[];
  trustedKeys: TrustedKey[];
}

/** Everything that goes into the worker. */
export async function loadProject(dir: string): Promise<Project> {
  const gates = gateNames(dir).map(async (name) => ({
    ...(await loadAnyGate(dir, name)),
    artefactText: await readText(join(dir, artefactFile(name))),
  }));
  return { dir: resolve(dir), gates: await Promise.all(gates), trustedKeys: await readTrustedKeys(dir) };
}

async function deploymentSource({ gates, trustedKeys }: Project): Promise<string> {
  const literal = JSON.stringify;
  const imports = gates.map(({ name }, index) => `import gate${index} from ${literal(`./${gateFile(name)}`)};`);
  const entries = gates.map(async ({ name, fingerprint, artefactText: text }, index) => {
    const artefact = text === null ? null : { hash: await sha256Hex(text), text };
    return `${literal(name)}: { gate: gate${index}, ...${literal({ fingerprint, artefact })} }`;
  });
  return `${imports.join("\n")}
export default { gates: { ${(await Promise.all(entries)).join(",\n")} }, trustedKeys: ${literal(trustedKeys)} };`;
}

function workerModules(project: Project): Plugin {
  return {
    name: "margingate",
    setup(build) {
      build.onResolve({ filter: /^margingate:deployment$/ }, () => ({ path: "deployment", namespace: "margingate" }));
      build.onLoad({ filter: /^deployment$/, namespace: "margingate" }, async () => ({
        contents: await deploymentSource(project),
        resolveDir: project.dir,
      }));
      // Gates get the copy that is running, whatever the project has installed, so the bundle has only one copy.
      build.onResolve({ filter: OWN_PACKAGE }, ({ path }) => ({ path: exportedFile(path) }));
    },
  };
}

/** Every `.wasm` file beside a worker is served with it, so those of earlier builds must go. */
async function removeOtherWasm(folder: string, outputs: OutputFile[]): Promise<void> {
  for (const file of await readdir(folder)) {
    const path = join(folder, file);
    if (file.endsWith(".wasm") && !outputs.some((output) => output.path === path)) await rm(path, { force: true });
  }
}

export interface BundleOptions {
  /** TypeScript source that replaces the usual entry point. It may `import deployment from "margingate:deployment"`. */
  entry?: string;
  /** Default: `.margingate/worker.js`. */
  outfile?: string;
}

/** Writes the worker, with its WebAssembly beside it, and returns the worker's path. */
export async function bundleWorker(project: Project, { entry = ENTRY, outfile }: BundleOptions = {}): Promise<string> {
  requireFresh("all");
  const { dir } = project;
  const path = resolve(dir, outfile ?? localPath(dir, "worker.js"));
  const outputs = await bundle(dir, {
    ...AS_IN_WORKER,
    stdin: { contents: entry, resolveDir: dir, sourcefile: "entry.ts", loader: "ts" },
    outfile: path,
    loader: { ...AS_IN_WORKER.loader, ".wasm": "copy" },
    // Two gates may each have a file of the same name.
    assetNames: "[name]-[hash]",
    plugins: [workerModules(project)],
  });
  // `serve` bundles elsewhere, and its project may be read-only.
  const isLocal = path.startsWith(localPath(dir, ""));
  if (isLocal) await prepareLocalFolder(dir);
  for (const output of outputs) await replaceFile(output.path, output.contents);
  if (isLocal) await removeOtherWasm(dirname(path), outputs);
  return path;
}

/** `margingate build` without its check of the artefacts. */
export async function buildWorker(dir: string, options?: BundleOptions): Promise<string> {
  return bundleWorker(await loadProject(dir), options);
}
