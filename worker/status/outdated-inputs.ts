import { needsContext, turnedInvalid } from "../../core/episodes/stored-inputs.ts";
import type { Gate } from "../../core/gate/types.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import type { Env } from "../env.ts";
import { pageDecisions } from "../ledger/reader.ts";
import type { GateReport } from "../objects/gate/object.ts";
import type { ServedGate } from "../served-gate.ts";
import { HOUR, iso, isRecent } from "../time.ts";

const READ_AT_EACH_END = 20;

const lastRead = new WeakMap<ServedGate, { at: number; share: number }>();

function isOutdated(gate: Gate, { request, valid }: DecisionRecord): boolean {
  if (!request || !valid?.includes(true)) return false;
  return (request.context === undefined && needsContext(gate)) || turnedInvalid(gate, request, valid);
}

/**
 * The share of the calls before an edit whose inputs the gate no longer accepts, estimated from the oldest and newest.
 * Returns 0 if they cannot be read, so that the status request still succeeds.
 */
export async function outdatedShare(env: Env, served: ServedGate, { lastCalibratedAt }: GateReport): Promise<number> {
  if (!lastCalibratedAt || served.artefact?.fingerprint.hash === served.fingerprint.hash) return 0;
  const last = lastRead.get(served);
  if (last && isRecent(last.at, HOUR)) return last.share;
  try {
    const query = { until: iso(lastCalibratedAt + 1), limit: READ_AT_EACH_END, transcripts: false };
    const pages = await Promise.all(
      (["oldest", "newest"] as const).map((order) => pageDecisions(env, served.name, { ...query, order }, {})),
    );
    const records = pages.flatMap(({ decisions }) => decisions);
    const share = records.filter((record) => isOutdated(served.gate as Gate, record)).length / (records.length || 1);
    lastRead.set(served, { at: Date.now(), share });
    return share;
  } catch {
    return 0;
  }
}
