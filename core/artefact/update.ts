import { byName, type FeasibleStratum, type Stratum } from "../calibrate/stratum.ts";
import { changedRisk } from "../decide/calibrated-for.ts";
import { toJson } from "../json.ts";
import { type GateIdentity, hasExpired, sourceOf, staleness } from "./calibration-for.ts";
import type { ArtefactBody } from "./format.ts";
import type { VerifiedArtefact } from "./verify.ts";

// Compares a new artefact with the one that it replaces, and carries over what is still valid.

/** A drop below this fraction of the previous certified share is more often a mistake than a real change. */
const STEEPEST_DROP = 0.5;

export interface ArtefactUpdate {
  body: ArtefactBody;
  /** Doers whose thresholds were taken over as they were. */
  kept: string[];
  /** Doers that had thresholds, and now have none. */
  lost: string[];
  /** Doers whose share of certified decisions falls steeply, under the same `risk`. */
  drops: { doer: string; from: number; to: number }[];
}

/** Recognises a calibration on the same episodes, which must not clear a drift alarm. */
function isSameCalibration(a: FeasibleStratum, b: FeasibleStratum): boolean {
  const identityOf = ({ tau, theta, reference }: FeasibleStratum) => toJson([tau, theta, reference.scores]);
  return identityOf(a) === identityOf(b);
}

/** With `keepOthers`, a doer that `body` does not calibrate keeps its thresholds, if they still fit the gate. */
export function mergeWithPrevious(
  previous: VerifiedArtefact | null,
  body: ArtefactBody,
  gate: GateIdentity,
  keepOthers: boolean,
): ArtefactUpdate {
  const strata: Record<string, Stratum> = byName(Object.entries(body.strata));
  const update: ArtefactUpdate = { body: { ...body, strata }, kept: [], lost: [], drops: [] };
  if (!previous) return update;
  const now = Date.parse(body.createdAt);
  const isCurrent = staleness(previous, gate, now) === null;
  const isSameGate = previous.fingerprint.hash === body.fingerprint.hash;

  for (const [doer, before] of Object.entries(previous.strata)) {
    if (!before.feasible) continue;
    const source = sourceOf(previous, before);
    const after = strata[doer];
    if (after?.feasible) {
      const [from, to] = [before.summary.certified, after.summary.certified];
      if (to < STEEPEST_DROP * from && !changedRisk(previous.risk, body.risk)) update.drops.push({ doer, from, to });
      if (isSameGate && isSameCalibration(before, after)) {
        strata[doer] = { ...after, source: { artefact: source.artefact, expiresAt: body.expiresAt } };
      }
    } else if (keepOthers && isCurrent && !hasExpired(source, now)) {
      strata[doer] = { ...before, source };
      update.kept.push(doer);
    } else update.lost.push(doer);
  }
  return update;
}
