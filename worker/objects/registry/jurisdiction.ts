import { readSetting } from "../../../core/worker-settings.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { gatePeer, registry } from "./peers.ts";

// Each jurisdiction has objects of its own, so a change would silently drop every halt, latch and budget. The registry
// outside them all remembers which one the worker began in, and a gate begins in no other.

const CHECKED = "jurisdiction-checked-1";
const NONE = "none";

/** In the object of one of `gates`, or in the registry. Once it has passed, it makes no more calls. */
export async function checkJurisdiction(env: Env, db: Database, gates: string[]): Promise<void> {
  if (db.get(CHECKED)) return;
  const wanted = readSetting(env, "MARGINGATE_JURISDICTION") ?? NONE;
  const outside = { ...env, MARGINGATE_JURISDICTION: undefined };
  // Earlier releases claimed nothing, so their gates are known by their shards.
  const beganOutside = async () =>
    (await Promise.all(gates.map((gate) => gatePeer(outside, gate).shards()))).flat().length > 0;
  const claim = () => registry(outside).claimJurisdiction(wanted);
  const known = wanted !== NONE && (await beganOutside()) ? NONE : await claim();
  if (known === wanted || (wanted === NONE && (await beganOutside()))) return db.put(CHECKED, true);
  const remedy = "set MARGINGATE_JURISDICTION back, or start afresh as a worker of another name";
  throw new Error(`the worker's state is in the jurisdiction "${known}", not "${wanted}": ${remedy}`);
}
