import { stratumName } from "../calibrate/load.ts";
import type { Calibration } from "../decide/types.ts";
import type { DriftReference } from "../drift/reference.ts";
import type { Gate, Risk } from "../gate/types.ts";
import type { Fingerprint } from "./deployment.ts";
import { SCORING_VERSION } from "./format.ts";
import type { VerifiedArtefact } from "./verify.ts";

/** A gate as it is now. */
export interface GateIdentity {
  name: string;
  gate: Pick<Gate, "risk">;
  fingerprint: Fingerprint;
}

function describeChanges(then: Fingerprint, now: Fingerprint): string {
  const before = new Map(Object.entries(then.files));
  const after = new Map(Object.entries(now.files));
  return [...new Set([...before.keys(), ...after.keys()])]
    .filter((path) => before.get(path) !== after.get(path))
    .sort()
    .map((path) => `${path} ${!before.has(path) ? "was added" : after.has(path) ? "changed" : "was removed"}`)
    .join(", ");
}

/** Why the artefact cannot serve this gate; null if it can. `now` is a date, or milliseconds since 1970. */
export function staleness(
  artefact: VerifiedArtefact,
  { name, gate: { risk }, fingerprint }: GateIdentity,
  now: number | Date,
): string | null {
  const { gate, scoringVersion, expiresAt } = artefact;
  if (gate !== name) return `the artefact is for the gate "${gate}", not "${name}"`;
  if (scoringVersion !== SCORING_VERSION) {
    return `the artefact has scoring version ${scoringVersion}, and this margingate has ${SCORING_VERSION}`;
  }
  if (artefact.fingerprint.hash !== fingerprint.hash) {
    const changes = describeChanges(artefact.fingerprint, fingerprint);
    return `the gate's fingerprint differs from the calibrated one${changes && `: ${changes}`}`;
  }
  // The fingerprint cannot see a value that the source reads from its environment, and a check states these as its bound.
  const fields = Object.keys({ ...artefact.risk, ...risk }) as (keyof Risk)[];
  const changed = fields.find((field) => artefact.risk[field] !== risk[field]);
  if (changed) return `risk.${changed} was ${artefact.risk[changed]} at calibration, and is ${risk[changed]}`;
  if (expiresAt !== null && !(Number(now) < Date.parse(expiresAt))) return `the artefact expired at ${expiresAt}`;
  return null;
}

export interface AppliedCalibration {
  calibration: Calibration;
  /** Null if there are no thresholds. */
  stratum: { name: string; reference: DriftReference } | null;
}

/** The thresholds for one doer's checks, or why there are none. */
export function calibrationFor(
  artefact: VerifiedArtefact,
  gate: GateIdentity,
  doer: string | undefined,
  now: number | Date,
): AppliedCalibration {
  const voided = (voided: Calibration["voided"]): AppliedCalibration => ({
    calibration: { thresholds: null, artefact: artefact.id, voided },
    stratum: null,
  });
  const why = staleness(artefact, gate, now);
  if (why) return voided({ readiness: "STALE", why });
  const name = stratumName(artefact.risk, doer);
  const stratum = artefact.strata[name];
  if (stratum?.feasible) {
    return {
      calibration: { thresholds: stratum, vouched: true, artefact: artefact.id },
      stratum: { name, reference: stratum.reference },
    };
  }
  const labels = { have: stratum?.have ?? 0, need: artefact.episodesNeeded };
  return voided({
    readiness: labels.have > 0 ? "SHADOW" : "INSUFFICIENT_SAMPLES",
    why: stratum?.why ?? `there is no calibration for the doer "${name}"`,
    labels,
  });
}
