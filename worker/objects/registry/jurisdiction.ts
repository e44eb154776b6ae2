import { readSetting } from "../../../core/worker-settings.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { HALT_REGISTER, unrestrictedGateObject } from "../../storage/reach.ts";

// Each jurisdiction has objects of its own, so a change would silently drop every halt, latch and budget. One object
// outside them all remembers which one the worker began in, and a gate begins in no other.

const KEY = "jurisdiction-1";
const CHECKED = "jurisdiction-checked-1";
const NONE = "none";

/** In that object. Gives the worker's jurisdiction, which is `wanted` if this is the first claim. */
export function claimJurisdiction(db: Database, wanted: string): string {
  if (db.get(KEY) === undefined) db.put(KEY, wanted);
  return db.get(KEY) as string;
}

/** In the object of one of `gates`, or in the list of halts. Once it has passed, it makes no more calls. */
export async function checkJurisdiction(env: Env, db: Database, gates: string[]): Promise<void> {
  if (db.get(CHECKED)) return;
  const wanted = readSetting(env, "MARGINGATE_JURISDICTION") ?? NONE;
  // An older margingate claimed nothing, so its gates are known by their shards.
  const beganOutside = async () =>
    (await Promise.all(gates.map((gate) => unrestrictedGateObject(env, gate).shards()))).flat().length > 0;
  const claim = () => unrestrictedGateObject(env, HALT_REGISTER).claimJurisdiction(wanted);
  const known = wanted !== NONE && (await beganOutside()) ? NONE : await claim();
  if (known === wanted || (wanted === NONE && (await beganOutside()))) return db.put(CHECKED, true);
  const remedy = "set MARGINGATE_JURISDICTION back, or start afresh as a worker of another name";
  throw new Error(`the worker's state is in the jurisdiction "${known}", not "${wanted}": ${remedy}`);
}
