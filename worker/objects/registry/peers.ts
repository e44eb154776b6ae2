import type { Halt } from "../../../core/controls/halts.ts";
import type { Env } from "../../env.ts";
import { idempotent, inHomeRegion, type Remote, reach } from "../../storage/reach.ts";

// The interfaces through which the registry and the gate objects call each other.

/** No gate's folder can have this name. */
export const REGISTRY = "/halts";

/** The key under which each object stores the time of the last restore that it was halted for. */
export const RESTORE_HALTED = "restore-halted-1";

export interface HaltAct extends Halt {
  kind: "halt" | "resume";
}

/** Every halt in force, and the latest acts. Each act raises the version. */
export interface HaltList {
  version: number;
  halts: Halt[];
  acts: (HaltAct & { version: number })[];
}

export interface GatePeer {
  acceptHalts(gate: string, list: HaltList): void;
  shards(): unknown[];
}

export interface RegistryPeer {
  enrol(gate: string): HaltList;
  recordJurisdiction(wanted: string): string;
}

export function gatePeer(env: Env, gate: string, timeoutMs?: number): Remote<GatePeer> {
  return reach(
    "the gate object",
    inHomeRegion(env, "GATES", gate),
    idempotent<GatePeer>("acceptHalts", "shards"),
    timeoutMs,
  );
}

export function registry<T extends RegistryPeer = RegistryPeer>(env: Env): Remote<T> {
  const retries = idempotent<T>("enrol", "recordJurisdiction", "halts" as keyof T & string);
  return reach("the registry", inHomeRegion(env, "GATES", REGISTRY), retries);
}
