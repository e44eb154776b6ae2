import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Json, Miniflare, V4WorkerdStructuredLog, V4WorkerOptionsShape } from "miniflare";
import type { Keyring } from "../core/api-keys.ts";
import { messageOf } from "../core/errors.ts";

export const WORKER_NAME = "margingate";
export const COMPATIBILITY_DATE = "2026-12-01";
export const DURABLE_OBJECTS = {
  GATES: "GateObject",
  LEDGER: "LedgerShard",
  SESSIONS: "SessionObject",
  APPROVALS: "ApprovalObject",
};
const LOOPBACK = "127.0.0.1";

export interface LocalWorkerOptions {
  /** The path of a built worker. The `.wasm` files in the same folder are loaded too. */
  bundle: string;
  /** Without one, the worker has no `MARGINGATE_KEYS` secret. */
  keyring?: Keyring;
  /** Where KV and the Durable Objects are kept. Without one, they last until the worker stops or reloads. */
  stateDir?: string;
  /** Default: a free port. */
  port?: number;
  /** Variables and secrets. */
  bindings?: Record<string, Json>;
  /** Requests a key may make in `period` seconds. */
  rateLimit?: { limit: number; period: 10 | 60 };
  /** Overrides Miniflare's options for the worker, such as `serviceBindings` and `outboundService`. */
  worker?: V4WorkerOptionsShape;
  /** Receives the worker's console output, which otherwise goes to this process's streams. */
  onLog?: (log: V4WorkerdStructuredLog) => void;
  /** Allows `miniflare.unsafeGetDurableObjectStorage` and `unsafeEvictDurableObject`. */
  inspectObjects?: boolean;
  /** Opens the V8 inspector on loopback; 0 picks a free port. */
  inspectorPort?: number;
}

export interface LocalWorker {
  /** workerd's own socket, with none of Miniflare's routing in front, and no trailing slash. */
  url: string;
  miniflare: Miniflare;
  /** Restarts workerd at the same address, reading the bundle again. */
  reload(changes?: Partial<LocalWorkerOptions>): Promise<void>;
  stop(): Promise<void>;
}

async function importMiniflare() {
  try {
    return await import("miniflare");
  } catch (error) {
    const needs = `Serving locally needs the package miniflare and Node 22.19 or later; this is Node ${process.version}`;
    throw new Error(`${needs}. ${messageOf(error)}`, { cause: error });
  }
}

function workerOptions({ bundle, keyring, port = 0, bindings, rateLimit, worker }: LocalWorkerOptions) {
  const folder = dirname(bundle);
  const wasm = readdirSync(folder).filter((file) => file.endsWith(".wasm"));
  const objects = Object.entries(DURABLE_OBJECTS).map(([name, className]) => [name, { className, useSQLite: true }]);
  return {
    name: WORKER_NAME,
    compatibilityDate: COMPATIBILITY_DATE,
    modulesRoot: folder,
    modules: [
      { type: "ESModule" as const, path: bundle },
      ...wasm.map((file) => ({ type: "CompiledWasm" as const, path: join(folder, file) })),
    ],
    kvNamespaces: ["ARTEFACTS"],
    durableObjects: Object.fromEntries(objects),
    bindings: { ...bindings, ...(keyring && { MARGINGATE_KEYS: JSON.stringify(keyring) }) },
    ...(rateLimit && { ratelimits: { RATE_LIMIT: { namespace_id: "1", simple: rateLimit } } }),
    unsafeDirectSockets: [{ host: LOOPBACK, port }],
    ...worker,
  };
}

/** workerd's prefix for routine internal messages, such as one about an alarm that was rescheduled as it fired. */
const RUNTIME_NOTICE = "NOSENTRY ";

const withoutNotices = (onLog: (log: V4WorkerdStructuredLog) => void) => (log: V4WorkerdStructuredLog) => {
  if (!log.message.startsWith(RUNTIME_NOTICE)) onLog(log);
};

/** Runs a built worker in workerd, on loopback. */
export async function startLocalWorker(initial: LocalWorkerOptions): Promise<LocalWorker> {
  const { Miniflare, convertV4MiniflareOptions } = await importMiniflare();
  const configure = (options: LocalWorkerOptions) =>
    convertV4MiniflareOptions({
      host: LOOPBACK,
      port: 0,
      cf: false,
      resourcePersistencePath: options.stateDir,
      handleStructuredLogs: options.onLog && withoutNotices(options.onLog),
      unsafeInspectDurableObjects: options.inspectObjects,
      inspectorPort: options.inspectorPort,
      workers: [workerOptions(options)],
    });
  const miniflare = new Miniflare(configure(initial));
  const address = await miniflare.unsafeGetDirectURL(WORKER_NAME).catch(async (error) => {
    // Disposing cleans up, then rejects with the same failure.
    await miniflare.dispose().catch(() => {});
    throw error;
  });
  let current = { ...initial, port: Number(address.port) };
  return {
    url: address.origin,
    miniflare,
    reload(changes) {
      current = { ...current, ...changes, port: current.port };
      return miniflare.setOptions(configure(current));
    },
    stop: () => miniflare.dispose(),
  };
}
