import { readSetting } from "../../../core/worker-settings.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { gatePeer, registry } from "./peers.ts";

// Each jurisdiction has its own objects, so changing the setting would silently drop every halt, latch and budget. A
// registry outside all jurisdictions records the worker's first one, and gates refuse to start in any other.

const CHECKED = "jurisdiction-checked-1";
const NONE = "none";

/** Throws if the jurisdiction has changed. Runs in a gate object or the registry, and is skipped once it has passed. */
export async function checkJurisdiction(env: Env, db: Database, gates: string[]): Promise<void> {
  if (db.get(CHECKED)) return;
  const wanted = readSetting(env, "MARGINGATE_JURISDICTION") ?? NONE;
  const outside = { ...env, MARGINGATE_JURISDICTION: undefined };
  // Earlier releases recorded no jurisdiction, so detect their gates by their shards.
  const beganOutside = async () =>
    (await Promise.all(gates.map((gate) => gatePeer(outside, gate).shards()))).flat().length > 0;
  const record = () => registry(outside).recordJurisdiction(wanted);
  const known = wanted !== NONE && (await beganOutside()) ? NONE : await record();
  if (known === wanted || (wanted === NONE && (await beganOutside()))) return db.put(CHECKED, true);
  const remedy = "set MARGINGATE_JURISDICTION back, or start afresh as a worker of another name";
  throw new Error(`the worker's state is in the jurisdiction "${known}", not "${wanted}": ${remedy}`);
}
