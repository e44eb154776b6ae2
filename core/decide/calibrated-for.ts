import type { CalibratedFor } from "../calibrate/stratum.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { sha256HexOfNumbers, sha256HexSync } from "../hash.ts";
import { fromWire, isRecord } from "../json.ts";
import { regressionOf } from "../learned/model.ts";
import { PART_NAMES, partOf } from "./parts.ts";
import type { Thresholds } from "./types.ts";

// `decide` gets its thresholds without a signature. So each stratum records what it was calibrated for, and `decide`
// gives a bound only if the gate and the thresholds still match that record.

const SETTINGS = ["probing", "per", "totalWeight", "actions", "lists", "byAction", "learned"] as const;

function digestOf(actions: Thresholds["actions"], weights: Thresholds["weights"]): string {
  // JSON turns infinities into text, and −0 into 0.
  const hashOf = (list?: readonly number[]) =>
    sha256HexOfNumbers(Float64Array.from(list ?? [], (value) => fromWire(value) + 0));
  return sha256HexSync(JSON.stringify([actions, hashOf(weights?.scores), hashOf(weights?.cumulative)])).slice(0, 32);
}

const digests = new WeakMap<object, { actions: Thresholds["actions"]; digest: string }>();

/** The lists may be long, so each is hashed only on its first check. Deciding also reads them only once. */
const cachedDigestOf: typeof digestOf = (actions, weights) => {
  const key = isRecord(weights) ? weights : actions;
  if (!key) return "";
  let kept = digests.get(key);
  if (!kept || kept.actions !== actions) {
    kept = { actions, digest: digestOf(actions, weights) };
    digests.set(key, kept);
  }
  return kept.digest;
};

function summaryOf(thresholds: Thresholds, digest: typeof digestOf): CalibratedFor["thresholds"] {
  const { lambda, tau, tauOod, probing, per, weights, actions, byAction, learned } = thresholds;
  const summary: CalibratedFor["thresholds"] = {
    ...{ lambda, tau: tau ?? Infinity, tauOod: tauOod ?? Infinity, probing: probing ?? true, per: per ?? "decision" },
    totalWeight: weights?.total ?? null,
    actions: actions?.length ?? null,
  };
  if (actions || weights) summary.lists = digest(actions, weights);
  if (byAction)
    summary.byAction = JSON.stringify(byAction.map((own) => [own.name, `${own.lambda}`, !own.firstStageOnly]));
  if (learned) summary.learned = regressionOf(learned).digest;
  return summary;
}

export function calibratedFor(gate: Gate, doer: string, thresholds: Thresholds): CalibratedFor {
  const versions: CalibratedFor["versions"] = {};
  for (const name of PART_NAMES) {
    const part = partOf(gate, name);
    if (part) versions[name] = part.version;
  }
  return { doer, risk: structuredClone(gate.risk), versions, thresholds: summaryOf(thresholds, digestOf) };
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

/** Describes the first setting of `risk` that differs. `format` is the artefact's format, if known. */
export function changedRisk(then: Risk, now: Risk, format = 1): string | undefined {
  // Artefacts up to format 2 wrote "mean" when the gate set no `groupLoss`. Their strata record the unit in `per`.
  const isOldDefault = format < 3 && then.groupLoss === "mean" && now.groupLoss === undefined;
  return firstChange(isOldDefault ? { ...then, groupLoss: undefined } : then, now, "risk");
}

/** Describes the first part whose version differs. */
export function changedPart({ versions }: CalibratedFor, gate: Gate): string | undefined {
  const name = PART_NAMES.find((part) => versions?.[part] !== partOf(gate, part)?.version);
  return name && `the version of the gate's ${name} has changed since calibration`;
}

/** If the check names no doer, it is assumed to come from the doer whose stratum the caller passed. */
export function isCalibratedFor(
  stated: CalibratedFor,
  gate: Gate,
  doer: string | undefined,
  thresholds: Thresholds,
): boolean {
  const { risk, thresholds: then } = stated;
  if (!risk || !then || changedRisk(risk, gate.risk) || changedPart(stated, gate)) return false;
  if (doer !== undefined && risk.mode === "policy" && doer !== stated.doer) return false;
  const now = summaryOf(thresholds, cachedDigestOf);
  return (
    (["lambda", "tau", "tauOod"] as const).every((cutoff) => fromWire(then[cutoff]) === now[cutoff]) &&
    SETTINGS.every((setting) => then[setting] === now[setting]) &&
    (now.totalWeight !== null) === (gate.weight !== undefined)
  );
}
