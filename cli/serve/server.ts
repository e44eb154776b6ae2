import { once } from "node:events";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { request } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { sha256HexSync } from "../../core/hash.ts";
import { DRAIN_HEADER } from "../../core/host-settings.ts";
import { bundleWorker, type Project } from "../bundle/worker.ts";
import { packageRoot } from "../package.ts";
import { newToken } from "../project/keyring.ts";
import { warn } from "../terminal.ts";
import { bindableAddress, joinAddress } from "./address.ts";
import type { WorkerdOptions } from "./config.ts";
import type { ServeSettings } from "./settings.ts";
import { openState } from "./state.ts";
import { lockState, type StateLock } from "./state-lock.ts";
import { startWorkerd, type Workerd } from "./workerd.ts";

const BUNDLE = "worker.js";
/** What a check may need beside its gate's own time: its calls to objects, and the write after its reply. */
const STORAGE_MS = 8000;
const LONGEST_DRAIN_MS = 60_000;

const ENTRY = `
import { createHostedWorker } from ${JSON.stringify(join(packageRoot, "dist/worker/self-hosted/worker.js"))};
import deployment from "margingate:deployment";
export * from "margingate/worker/objects";
export default createHostedWorker(deployment);
`;

export interface ServerOptions extends ServeSettings {
  host: string;
  port: number;
  stateDir: string;
}

/** Bundles into a folder of its own, which no later edit or build can reach. */
async function launch(project: Project, options: Omit<WorkerdOptions, "modules">, lock: StateLock): Promise<Workerd> {
  const folder = await mkdtemp(resolve(tmpdir(), "margingate-serve-"));
  try {
    await bundleWorker(project, { entry: ENTRY, outfile: join(folder, BUNDLE) });
    const wasm = (await readdir(folder)).filter((file) => file.endsWith(".wasm"));
    return await startWorkerd(folder, { ...options, modules: [BUNDLE, ...wasm] }, lock);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

/** Has the worker refuse new requests and finish the rest. False if it does not within `limitMs`. */
async function drain(host: string, port: number, token: string, limitMs: number): Promise<boolean> {
  const asking = request({ host, port, headers: { [DRAIN_HEADER]: token }, agent: false, timeout: limitMs });
  asking.on("timeout", () => asking.destroy()).end();
  return once(asking, "response").then(
    ([reply]) => reply.resume().statusCode === 204,
    () => false,
  );
}

/** Serves until `stopped` resolves. Throws if workerd ends first. */
export async function runServer(
  project: Project,
  { host, port, stateDir, rateLimit, ...settings }: ServerOptions,
  { onReady, stopped }: { onReady: (url: string) => void; stopped: Promise<unknown> },
): Promise<void> {
  const lock = await lockState(stateDir);
  try {
    const ip = await bindableAddress(host, port);
    const { objectsDir, isCopy, restoredAt } = await openState(stateDir);
    if (isCopy) {
      warn(
        `${stateDir} is a copy or a restored backup, or was last opened by an older dev. Any halts, denials and spending since a backup are undone, ` +
          "and its override tokens are refused.",
      );
    }
    const token = newToken();
    const slowest = Math.max(...project.gates.map(({ gate }) => gate.timeoutMs));
    const drainMs = Math.min(Math.ceil(slowest) + STORAGE_MS, LONGEST_DRAIN_MS);
    const workerd = await launch(
      project,
      {
        ...settings,
        objectsDir,
        address: joinAddress(ip, port),
        hostSettings: { rateLimit, restoredAt, drainHash: sha256HexSync(token) },
        // A supervisor may signal every process at once, and workerd must wait for the drain.
        shutdownDelayMs: drainMs,
      },
      lock,
    );
    onReady(`http://${joinAddress(ip, workerd.port)}`);
    const death = await Promise.race([workerd.exited, stopped.then(() => undefined)]);
    if (death) throw new Error(`workerd ended unexpectedly (${death}).`);
    if (!(await drain(ip, workerd.port, token, drainMs))) {
      warn(`some work had not finished, and is cut off. The limit is ${drainMs / 1000} seconds.`);
    }
    await workerd.stop();
  } finally {
    await lock.release();
  }
}
