import type { Gate, Risk } from "../gate/types.ts";
import { fromWire, isRecord } from "../json.ts";
import { scorerOf } from "../learned/model.ts";
import { PART_NAMES, partOf } from "./parts.ts";
import type { CalibratedFor, Thresholds } from "./types.ts";

// In process there is no signature to lean on. So a stratum says what it was calibrated for, and `decide` states a
// bound only while that is still so.

const SETTINGS = ["probing", "per", "totalWeight", "actions", "byAction", "learned"] as const;

function summaryOf(thresholds: Thresholds): CalibratedFor["thresholds"] {
  const { lambda, tau, tauOod, probing, per, weights, actions, byAction, learned } = thresholds;
  const summary: CalibratedFor["thresholds"] = {
    ...{ lambda, tau: tau ?? Infinity, tauOod: tauOod ?? Infinity, probing: probing ?? true, per: per ?? "decision" },
    totalWeight: weights?.total ?? null,
    actions: actions?.length ?? null,
  };
  if (byAction)
    summary.byAction = JSON.stringify(byAction.map((own) => [own.name, `${own.lambda}`, !own.firstStageOnly]));
  if (learned) summary.learned = scorerOf(learned).digest;
  return summary;
}

export function calibratedFor(gate: Gate, doer: string, thresholds: Thresholds): CalibratedFor {
  const versions: CalibratedFor["versions"] = {};
  for (const name of PART_NAMES) {
    const part = partOf(gate, name);
    if (part) versions[name] = part.version;
  }
  return { doer, risk: structuredClone(gate.risk), versions, thresholds: summaryOf(thresholds) };
}

function firstChange(then: unknown, now: unknown, path: string): string | undefined {
  if (!isRecord(then) && !isRecord(now)) return `${path} was ${then} at calibration, and is ${now}`;
  const [before, after] = [isRecord(then) ? then : {}, isRecord(now) ? now : {}];
  for (const settings of [before, after]) {
    for (const key in settings) {
      const change = before[key] !== after[key] && firstChange(before[key], after[key], `${path}.${key}`);
      if (change) return change;
    }
  }
  return undefined;
}

/** The first setting of `risk` that differs, in words. */
export function changedRisk(then: Risk, now: Risk): string | undefined {
  return firstChange(then, now, "risk");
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
    SETTINGS.every((setting) => then[setting] === now[setting]) &&
    (now.totalWeight !== null) === (gate.weight !== undefined)
  );
}
