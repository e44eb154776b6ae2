import { messageOf } from "../../core/errors.ts";
import { regionOfShard } from "../../core/ledger/ids.ts";
import { readSetting } from "../../core/worker-settings.ts";
import type { Env } from "../env.ts";
import type { ApprovalObject } from "../objects/approval/object.ts";
import type { GateObject } from "../objects/gate/object.ts";
import type { LedgerShard } from "../objects/ledger/object.ts";
import type { SessionObject } from "../objects/session/object.ts";
import { isRecent, within } from "../time.ts";

export const CALL_TIMEOUT_MS = 3000;

/** Before each try after the first, at most. */
const PAUSES_MS = [50, 200];

/** A gate object under a name that no gate's folder can have, so that halts need no binding of their own. */
export const HALT_REGISTER = "/halts";

export class StorageUnavailable extends Error {}

type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/**
 * By method: the one to call when it is tried again. A try that failed may yet arrive, after whatever its caller does
 * next. So nothing is listed that sets a state or gives up a hold: it could undo a later one.
 */
type Retries<T> = Map<string, keyof T & string>;

const idempotent = <T>(...methods: (keyof T & string)[]): Retries<T> => new Map(methods.map((name) => [name, name]));

const GATE_RETRIES = idempotent<GateObject>(
  ...(["sync", "acceptHalts", "enrolGate", "claimJurisdiction", "keepLabels"] as const),
  ...(["report", "history", "shards", "samples", "sample", "listHalts"] as const),
);
const SHARD_RETRIES = idempotent<LedgerShard>(
  ...(["appendOnce", "appendBatch", "claimParent", "releaseParent", "settleTakes", "flush"] as const),
  ...(["read", "find", "units", "labelsOf", "countAnswered", "entriesAfter"] as const),
)
  .set("append", "appendOnce")
  .set("appendWithTakes", "appendOnce");
const SESSION_RETRIES = idempotent<SessionObject>("read", "commit");
const APPROVAL_RETRIES = idempotent<ApprovalObject>(
  ...(["open", "spend", "beginTry"] as const),
  ...(["inspect", "find", "read", "page", "waiting", "readBudgets"] as const),
);

/** Whether a call was cut off, as by a deploy, and another may well get through. Overload is only made worse by that. */
export function wasInterrupted(error: unknown): boolean {
  const cause = error instanceof StorageUnavailable ? error.cause : error;
  const { retryable, durableObjectReset, overloaded } = (cause ?? {}) as Record<string, unknown>;
  return (retryable === true || durableObjectReset === true) && overloaded !== true;
}

/** Every call gets a time limit, and every try a new stub: one that has thrown stays broken, and none outlives its request. */
function reach<T>(what: string, stub: () => unknown, retries: Retries<T>, timeoutMs = CALL_TIMEOUT_MS): Remote<T> {
  const call = async (first: string, args: unknown[]) => {
    const began = Date.now();
    for (let tries = 0, method = first, leftMs = timeoutMs; ; tries++) {
      try {
        const methods = stub() as Record<string, (...args: unknown[]) => Promise<unknown>>;
        return await within(leftMs, "it", methods[method]?.(...args) as Promise<unknown>);
      } catch (error) {
        const again = retries.get(first);
        const pauseMs = (PAUSES_MS[tries] ?? Infinity) * (0.5 + Math.random() / 2);
        if (!again || !wasInterrupted(error) || !isRecent(began, timeoutMs - pauseMs)) {
          throw new StorageUnavailable(`${what} is unavailable: ${messageOf(error)}`, { cause: error });
        }
        leftMs = Math.round(began + timeoutMs - Date.now() - pauseMs);
        method = again;
        await scheduler.wait(pauseMs);
      }
    }
  };
  const get =
    (_: unknown, method: string) =>
    (...args: unknown[]) =>
      call(method, args);
  return new Proxy({}, { get }) as Remote<T>;
}

/** Without a hint, an object stays for good near whoever first called it, who may be an operator on another continent. */
function home(env: Env): DurableObjectNamespaceGetDurableObjectOptions | undefined {
  const locationHint = readSetting(env, "MARGINGATE_LOCATION");
  return locationHint && { locationHint };
}

function namespace(env: Env, binding: "GATES" | "LEDGER" | "SESSIONS" | "APPROVALS"): DurableObjectNamespace {
  const jurisdiction = readSetting(env, "MARGINGATE_JURISDICTION");
  return jurisdiction ? env[binding].jurisdiction(jurisdiction) : env[binding];
}

/** An object's alarm may run after the setting has changed, and must still reach the objects that it belongs with. */
export function inOwnJurisdiction({ id }: DurableObjectState, env: Env): Env {
  return { ...env, MARGINGATE_JURISDICTION: id.jurisdiction };
}

export function unrestrictedGateObject(env: Env, gate: string): Remote<GateObject> {
  return reach("the record of the jurisdiction", () => env.GATES.getByName(gate, home(env)), GATE_RETRIES);
}

export function gateObject(env: Env, gate: string, timeoutMs = CALL_TIMEOUT_MS): Remote<GateObject> {
  return reach("the gate object", () => namespace(env, "GATES").getByName(gate, home(env)), GATE_RETRIES, timeoutMs);
}

export function haltRegister(env: Env): Remote<GateObject> {
  return reach("the list of halts", () => namespace(env, "GATES").getByName(HALT_REGISTER, home(env)), GATE_RETRIES);
}

export function ledgerShard(env: Env, { gate, shard }: { gate: string; shard: string }): Remote<LedgerShard> {
  // A region may lie outside the jurisdiction. With no hint, a shard is made as near its first agent as it may be.
  const hint = env.MARGINGATE_JURISDICTION ? undefined : { locationHint: regionOfShard(shard) };
  const stub = () => namespace(env, "LEDGER").getByName(`${gate}/${shard}`, hint);
  return reach(`ledger shard ${shard}`, stub, SHARD_RETRIES);
}

export function sessionObject(env: Env, gate: string, session: string): Remote<SessionObject> {
  return reach(
    "the session",
    () => namespace(env, "SESSIONS").getByName(JSON.stringify([gate, session])),
    SESSION_RETRIES,
  );
}

export function approvalObject(env: Env, gate: string, waitMs = 0): Remote<ApprovalObject> {
  const stub = () => namespace(env, "APPROVALS").getByName(gate, home(env));
  return reach("the approval queue", stub, APPROVAL_RETRIES, waitMs + CALL_TIMEOUT_MS);
}
