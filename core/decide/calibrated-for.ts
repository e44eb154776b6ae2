import type { Gate, Risk } from "../gate/types.ts";
import { fromWire } from "../json.ts";
import { PART_NAMES, partOf } from "./parts.ts";
import type { CalibratedFor, Thresholds } from "./types.ts";

// In process there is no signature to lean on. So a stratum says what it was calibrated for, and `decide` states a
// bound only while that is still so.

function summaryOf({ lambda, tau, tauOod, probing, per, weights, actions }: Thresholds): CalibratedFor["thresholds"] {
  return {
    ...{ lambda, tau: tau ?? Infinity, tauOod: tauOod ?? Infinity, probing: probing ?? true, per: per ?? "decision" },
    totalWeight: weights?.total ?? null,
    actions: actions?.length ?? null,
  };
}

export function calibratedFor(gate: Gate, doer: string, thresholds: Thresholds): CalibratedFor {
  const versions: CalibratedFor["versions"] = {};
  for (const name of PART_NAMES) {
    const part = partOf(gate, name);
    if (part) versions[name] = part.version;
  }
  return { doer, risk: { ...gate.risk }, versions, thresholds: summaryOf(thresholds) };
}

/** The first setting of `risk` that differs, in words. */
export function changedRisk(then: Risk, now: Risk): string | undefined {
  for (const risk of [then, now]) {
    for (const key in risk) {
      const field = key as keyof Risk;
      if (then[field] !== now[field]) return `risk.${field} was ${then[field]} at calibration, and is ${now[field]}`;
    }
  }
  return undefined;
}

/** The first part whose version differs, in words. */
export function changedPart({ versions }: CalibratedFor, gate: Gate): string | undefined {
  const name = PART_NAMES.find((part) => versions?.[part] !== partOf(gate, part)?.version);
  return name && `the version of the gate's ${name} is not the calibrated one`;
}

/** A check that names no doer is taken to be of the one whose stratum the caller chose. */
export function isCalibratedFor(
  stated: CalibratedFor,
  gate: Gate,
  doer: string | undefined,
  thresholds: Thresholds,
): boolean {
  const { risk, thresholds: then } = stated;
  if (!risk || !then || changedRisk(risk, gate.risk) || changedPart(stated, gate)) return false;
  if (doer !== undefined && risk.mode === "policy" && doer !== stated.doer) return false;
  const now = summaryOf(thresholds);
  return (
    (["lambda", "tau", "tauOod"] as const).every((cutoff) => fromWire(then[cutoff]) === now[cutoff]) &&
    (["probing", "per", "totalWeight", "actions"] as const).every((setting) => then[setting] === now[setting]) &&
    (now.totalWeight !== null) === (gate.weight !== undefined)
  );
}
