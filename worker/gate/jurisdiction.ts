import { readSetting } from "../../core/worker-settings.ts";
import type { Env } from "../env.ts";
import type { Database } from "../storage/database.ts";
import { unrestrictedGateObject } from "../storage/reach.ts";
import { readShards } from "./shard-heads.ts";

// Each jurisdiction has objects of its own, so a change would silently drop every halt, latch and budget. A gate's
// object outside any jurisdiction remembers which one the gate began in, and the gate serves in no other.

const KEY = "jurisdiction-1";
const NONE = "none";

/** In the object outside any jurisdiction. Gives the one that the gate is in, which is `wanted` if it is new. */
export function claimJurisdiction(db: Database, wanted: string): string {
  const known = db.get<string>(KEY) ?? (readShards(db).length > 0 ? NONE : undefined);
  if (known === undefined) db.put(KEY, wanted);
  return known ?? wanted;
}

export async function checkJurisdiction(env: Env, db: Database, gate: string): Promise<void> {
  const wanted = readSetting(env, "MARGINGATE_JURISDICTION");
  let known = db.get<string>(KEY);
  if (wanted !== undefined && known === undefined) {
    known = await unrestrictedGateObject(env, gate).claimJurisdiction(wanted);
    if (known === wanted) db.put(KEY, known);
  }
  if (known === wanted) return;
  const remedy = "set MARGINGATE_JURISDICTION back, or start afresh as a worker of another name";
  throw new Error(`the gate's state is in the jurisdiction "${known}", not "${wanted ?? NONE}": ${remedy}`);
}
