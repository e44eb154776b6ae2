import { messageOf } from "../../core/errors.ts";
import { regionOfShard } from "../../core/ledger/ids.ts";
import type { ApprovalObject } from "../approval/object.ts";
import type { Env } from "../env.ts";
import type { GateObject } from "../gate/object.ts";
import type { LedgerShard } from "../ledger/shard.ts";
import type { SessionObject } from "../session/object.ts";
import { within } from "../time.ts";

export const CALL_TIMEOUT_MS = 3000;

export class StorageUnavailable extends Error {}

type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

/** Every call gets a time limit and a new stub: one that has thrown stays broken, and none outlives its request. */
function reach<T>(what: string, stub: () => unknown, timeoutMs: number): Remote<T> {
  const call = async (method: string, args: unknown[]) => {
    try {
      const methods = stub() as Record<string, (...args: unknown[]) => Promise<unknown>>;
      return await within(timeoutMs, "it", methods[method]?.(...args) as Promise<unknown>);
    } catch (error) {
      throw new StorageUnavailable(`${what} is unavailable: ${messageOf(error)}`, { cause: error });
    }
  };
  const get =
    (_: unknown, method: string) =>
    (...args: unknown[]) =>
      call(method, args);
  return new Proxy({}, { get }) as Remote<T>;
}

export function gateObject(env: Env, gate: string, timeoutMs = CALL_TIMEOUT_MS): Remote<GateObject> {
  return reach("the gate object", () => env.GATES.getByName(gate), timeoutMs);
}

/** A gate object under a name that no gate's folder can have, so that halts need no binding of their own. */
export function haltRegister(env: Env): Remote<GateObject> {
  return reach("the list of halts", () => env.GATES.getByName("/halts"), CALL_TIMEOUT_MS);
}

export function ledgerShard(env: Env, { gate, shard }: { gate: string; shard: string }): Remote<LedgerShard> {
  const stub = () => env.LEDGER.getByName(`${gate}/${shard}`, { locationHint: regionOfShard(shard) });
  return reach(`ledger shard ${shard}`, stub, CALL_TIMEOUT_MS);
}

export function sessionObject(env: Env, gate: string, session: string): Remote<SessionObject> {
  return reach("the session", () => env.SESSIONS.getByName(JSON.stringify([gate, session])), CALL_TIMEOUT_MS);
}

export function approvalObject(env: Env, gate: string, waitMs = 0): Remote<ApprovalObject> {
  return reach("the approval queue", () => env.APPROVALS.getByName(gate), waitMs + CALL_TIMEOUT_MS);
}
