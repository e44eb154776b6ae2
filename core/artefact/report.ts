import type { FeasibleStratum, Stratum } from "../calibrate/stratum.ts";
import type { Gate, Rule } from "../gate/types.ts";
import { type Importance, importances } from "../learned/model.ts";
import { type GateIdentity, staleness } from "./calibration-for.ts";
import type { Artefact } from "./format.ts";
import type { VerifiedArtefact } from "./verify.ts";

const FEATURES_SHOWN = 10;

export type CalibratedDoer = { name: string; weighted: boolean; features?: Importance[] } & Omit<
  FeasibleStratum,
  "reference" | "weights" | "calibratedFor" | "learned"
>;
export type InfeasibleDoer = { name: string } & Exclude<Stratum, FeasibleStratum>;
export type ReportedDoer = CalibratedDoer | InfeasibleDoer;

/** Facts from the gate's source that the artefact does not contain. */
export interface Definition {
  kind: Gate["kind"];
  onDrift: Gate["onDrift"];
  rules: Omit<Rule, "fires">[];
  readOnly: string[];
  contracted: string[];
  probes: string[];
}

/** Everything that a calibration report shows. */
export interface Report {
  gate: string;
  writtenAt: string;
  /** Why the artefact could not serve the gate when this was written; null if it could. */
  stale: string | null;
  artefact: Omit<Artefact, "strata" | "signature">;
  /** Null if today's source is not what was calibrated. */
  definition: Definition | null;
  /** Calibrated doers first, then infeasible ones, each by descending number of episodes. */
  doers: ReportedDoer[];
}

function definitionOf(gate: Gate): Definition {
  const actions = [...(gate.actions ?? [])];
  return {
    kind: gate.kind,
    onDrift: gate.onDrift,
    rules: gate.rules.map(({ name, verdict, message }) => ({ name, verdict, message })),
    readOnly: actions.filter(([, { readOnly }]) => readOnly).map(([name]) => name),
    contracted: actions.filter(([, { contract }]) => contract).map(([name]) => name),
    probes: gate.probes.map(({ name }) => name),
  };
}

function reportedDoer([name, stratum]: [string, Stratum]): ReportedDoer {
  if (!stratum.feasible) return { name, ...stratum };
  const { reference: _, calibratedFor: __, weights, learned, ...shown } = stratum;
  const features = learned && importances(learned).slice(0, FEATURES_SHOWN);
  return { name, weighted: weights !== undefined, features, ...shown };
}

export function reportOn(verified: VerifiedArtefact, current: GateIdentity & { gate: Gate }, now: Date): Report {
  const { strata, signature: _, ...artefact } = verified;
  const isSameSource = artefact.fingerprint.hash === current.fingerprint.hash;
  return {
    gate: current.name,
    writtenAt: now.toISOString(),
    stale: staleness(verified, current, now),
    artefact,
    definition: isSameSource ? definitionOf(current.gate) : null,
    doers: Object.entries(strata)
      .map(reportedDoer)
      .sort((a, b) => Number(b.feasible) - Number(a.feasible) || b.counts.episodes - a.counts.episodes),
  };
}
