import { stratumName } from "../calibrate/load.ts";
import type { FeasibleStratum } from "../calibrate/stratum.ts";
import { changedRisk } from "../decide/calibrated-for.ts";
import type { Calibration } from "../decide/types.ts";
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

type Source = NonNullable<FeasibleStratum["source"]>;

export function sourceOf({ id, expiresAt }: VerifiedArtefact, { source }: FeasibleStratum): Source {
  return source ?? { artefact: id, expiresAt };
}

export function hasExpired({ expiresAt }: Pick<Source, "expiresAt">, now: number | Date): boolean {
  return expiresAt !== null && !(Number(now) < Date.parse(expiresAt));
}

/** Why the artefact cannot serve a gate with this `risk`, whatever its source; null if it can. */
export function mismatch(artefact: VerifiedArtefact, risk: Risk, now: number | Date): string | null {
  const { scoringVersion, expiresAt } = artefact;
  if (scoringVersion !== SCORING_VERSION) {
    return `the artefact has scoring version ${scoringVersion}, and this margingate has ${SCORING_VERSION}`;
  }
  // `risk` is compared too, because it may come from the environment, which the fingerprint does not cover.
  return (
    changedRisk(artefact.risk, risk, artefact.formatVersion) ??
    (hasExpired(artefact, now) ? `the artefact expired at ${expiresAt}` : null)
  );
}

/** Why the artefact cannot serve this gate; null if it can. `now` is a date, or milliseconds since 1970. */
export function staleness(
  artefact: VerifiedArtefact,
  { name, gate: { risk }, fingerprint }: GateIdentity,
  now: number | Date,
): string | null {
  if (artefact.gate !== name) return `the artefact is for the gate "${artefact.gate}", not "${name}"`;
  if (artefact.fingerprint.hash === fingerprint.hash) return mismatch(artefact, risk, now);
  const changes = describeChanges(artefact.fingerprint, fingerprint);
  return `the gate's fingerprint differs from the calibrated one${changes && `: ${changes}`}`;
}

/** The calibration against which a stratum's drift is monitored. */
export interface MonitoredStratum {
  name: string;
  artefact: string;
  calibrated: FeasibleStratum;
}

export interface AppliedCalibration {
  calibration: Calibration;
  /** Null if there are no thresholds. */
  stratum: MonitoredStratum | null;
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
    const source = sourceOf(artefact, stratum);
    if (hasExpired(source, now)) {
      return voided({ readiness: "STALE", why: `the calibration of "${name}" expired at ${source.expiresAt}` });
    }
    return {
      calibration: { thresholds: stratum, isVerified: true, artefact: artefact.id },
      stratum: { name, artefact: source.artefact, calibrated: stratum },
    };
  }
  const labels = { have: stratum?.have ?? 0, need: artefact.episodesNeeded };
  return voided({
    readiness: labels.have > 0 ? "SHADOW" : "INSUFFICIENT_SAMPLES",
    why: stratum?.why ?? `there is no calibration for the doer "${name}"`,
    labels,
  });
}
