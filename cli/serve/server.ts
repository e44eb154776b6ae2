import { once } from "node:events";
import { mkdtemp, readdir, rm } from "node:fs/promises";
import { type RequestOptions, request } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { sha256HexSync } from "../../core/hash.ts";
import { DRAIN_HEADER, KEYS_HEADER } from "../../core/host-settings.ts";
import { bundleWorker, type Project } from "../bundle/worker.ts";
import { packageRoot } from "../package.ts";
import { newToken } from "../project/keyring.ts";
import { warn } from "../terminal.ts";
import { bindableAddress, joinAddress } from "./address.ts";
import type { WorkerdOptions } from "./config.ts";
import { followKeyring } from "./follow-keyring.ts";
import type { ServeSettings } from "./settings.ts";
import { openState } from "./state.ts";
import { lockState, type StateLock } from "./state-lock.ts";
import { startWorkerd, type Workerd } from "./workerd.ts";

const BUNDLE = "worker.js";
/** Time that a check may need beyond its gate's timeout, for calls to objects and the write after its reply. */
const STORAGE_MS = 8000;
const LONGEST_DRAIN_MS = 60_000;
const SEND_KEYS_MS = 5000;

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

/** Sends the worker a request that only its host may send. Returns false unless it succeeds within `timeout`. */
function sendControl(options: RequestOptions & { timeout: number }, body?: string): Promise<boolean> {
  const asking = request({ ...options, method: "POST", agent: false });
  asking.on("timeout", () => asking.destroy()).end(body);
  return once(asking, "response").then(
    ([reply]) => reply.resume().statusCode === 204,
    () => false,
  );
}

/** Serves until `stopped` resolves. Throws if workerd ends first. */
export async function runServer(
  project: Project,
  { host, port, stateDir, rateLimit, keyringFile, ...settings }: ServerOptions,
  { onReady, stopped }: { onReady: (url: string) => void; stopped: Promise<unknown> },
): Promise<void> {
  const lock = await lockState(stateDir);
  const ended = new AbortController();
  try {
    const ip = await bindableAddress(host, port);
    const { objectsDir, isCopy, restoredAt, haltAt } = await openState(stateDir);
    if (isCopy) {
      warn(
        `${stateDir} is a copy or a restored backup, or was last opened by an older version of "margingate dev". A backup lacks any later halts, denials and spending, ` +
          'so every gate is halted until you run "margingate resume".',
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
        hostSettings: { rateLimit, restoredAt, haltAt, tokenHash: sha256HexSync(token) },
        // A supervisor may signal every process at once, and workerd must wait for the drain.
        shutdownDelayMs: drainMs,
      },
      lock,
    );
    const worker = { host: ip, port: workerd.port };
    const sendKeys = (secrets: Record<string, string>) =>
      sendControl({ ...worker, headers: { [KEYS_HEADER]: token }, timeout: SEND_KEYS_MS }, JSON.stringify(secrets));
    void followKeyring(keyringFile, sendKeys, ended.signal);
    onReady(`http://${joinAddress(ip, workerd.port)}`);
    const exitReason = await Promise.race([workerd.exited, stopped.then(() => undefined)]);
    if (exitReason) throw new Error(`workerd ended unexpectedly (${exitReason}).`);
    if (!(await sendControl({ ...worker, headers: { [DRAIN_HEADER]: token }, timeout: drainMs }))) {
      warn(`some work had not finished, and is cut off. The limit is ${drainMs / 1000} seconds.`);
    }
    await workerd.stop();
  } finally {
    ended.abort();
    await lock.release();
  }
}
