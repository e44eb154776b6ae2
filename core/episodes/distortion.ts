import type { WholeEpisode } from "../calibrate/episode.ts";
import { GapWatch } from "../calibrate/gaps.ts";
import { evaluateRecord } from "../calibrate/scoring.ts";
import { copyOf } from "../decide/copies.ts";
import type { Findings } from "../decide/evaluate.ts";
import { hasRemotePart } from "../decide/parts.ts";
import type { CandidateEvaluation } from "../decide/types.ts";
import { remote } from "../gate/parts.ts";
import type { Gate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import { fromWire } from "../json.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { RedactedReads } from "../reads/redacted.ts";
import { scorerOf } from "../scorers/index.ts";
import { holdsRedacted, parseStored, transformsRedacted } from "./redacted-transforms.ts";

// Whether the gate makes something else of an entry's redacted copy than it would of the check.

export type Inputs = NonNullable<DecisionRecord["request"]>;

/** Which of the gate's code went by a redacted value. */
export interface Reads {
  /** The rules, contracts or world, whose work shows in the standings. */
  screening: boolean;
  /** The rules that did, if nothing else among those did. */
  rules?: string[];
  scoring: boolean;
  /** No stored score or standing shows what it did: a learned score, a stake or a weight. */
  unverifiable: boolean;
  /** Set if the run that showed this is also what a check with those inputs would have found. */
  run?: { inputs: Inputs; findings: Findings };
}

const UNCALLED = remote({ version: "", url: () => undefined });

/** No local code reads anything new after a remote model or validator, and a call may cost money. */
function withoutRemoteScores(gate: Gate): Gate {
  if (gate.kind === "score") return gate.validator.kind === "remote" ? { ...gate, validator: UNCALLED } : gate;
  return gate.model.kind === "remote" ? { ...gate, model: UNCALLED } : gate;
}

function weighsRedacted({ weight, context }: Gate, sent: unknown): boolean {
  if (!weight) return false;
  const reads = new RedactedReads({ weight });
  try {
    reads.code.weight(context ? parseStored(context, sent)?.data : copyOf(sent));
  } catch {
    // Calibration meets the same failure, and reports it.
  }
  return reads.seen;
}

export async function redactedReads(gate: Gate, inputs: Inputs, stage: 1 | 2, env: Environment): Promise<Reads> {
  const local = withoutRemoteScores(gate);
  const gaps = new GapWatch(local, inputs as WholeEpisode);
  const { rules, actions, budgets, world, ...parts } = gaps.gate;
  const [screening, scoring] = [new RedactedReads({ actions, world }), new RedactedReads(parts)];
  const byRule = rules.map((rule) => new RedactedReads(rule));
  const { context, candidates, hypotheses } = inputs;
  const isDerived = transformsRedacted(gate.context, context);
  const watched = { ...gate, ...screening.code, ...scoring.code, rules: byRule.map(({ code }) => code) } as Gate;
  const findings = await evaluateRecord(watched, inputs, stage, env);
  // What a remote part does with the copy that it is sent cannot be watched.
  const isSent =
    hasRemotePart(gate) &&
    scorerOf(gate).isFitted &&
    findings.hypotheses !== null &&
    holdsRedacted([gate.context ? parseStored(gate.context, context)?.data : context, candidates, hypotheses]);
  const scores = isDerived || isSent || scoring.seen;
  const readers = byRule.flatMap(({ code, seen }) => (seen ? code.name : []));
  return {
    screening: isDerived || screening.seen || readers.length > 0,
    rules: isDerived || screening.seen ? undefined : readers,
    scoring: scores,
    unverifiable:
      (scores && (scorerOf(gate).isFitted || gate.stake !== undefined)) ||
      (isDerived ? gate.weight !== undefined : weighsRedacted(gate, context)),
    run: local === gate && !gaps.doubted ? { inputs, findings } : undefined,
  };
}

/** Math.exp and its like may differ in the last digit between workerd and Node. */
function haveSameScores({ plan, ranking, failure }: Findings, scoreOf: (position: number) => unknown): boolean {
  const agrees = (now: number, row: number) => {
    const then = fromWire(scoreOf(plan?.scored[row] as number));
    return then === now || Math.abs(then - now) <= 1e-9;
  };
  return failure === null && (ranking?.scores.slice(0, plan?.eligible).every(agrees) ?? true);
}

/** The τ that leaves the hypotheses that were plausible. */
function storedTau({ hypotheses }: Findings, plausible: string[]): number {
  const kept = hypotheses?.filter(({ name, advisory }) => !advisory && plausible.includes(name)) ?? [];
  return Math.max(...kept.map(({ score }) => score));
}

/** If so, a standing has moved only for an edit to what reads nothing redacted. */
function fireAsStored(rules: string[] | undefined, then: CandidateEvaluation[], now: Findings): boolean {
  const fired = ({ objections }: Pick<CandidateEvaluation, "objections">, rule: string) =>
    objections.some(({ name, reasonCode }) => name === rule && reasonCode.startsWith("RULE_"));
  const agrees = (stored: CandidateEvaluation, at: number) => {
    const candidate = now.candidates[at];
    return (
      candidate &&
      stored.standing !== "invalid" &&
      rules?.every((rule) => fired(stored, rule) === fired(candidate, rule))
    );
  };
  return then.length > 0 && then.every(agrees);
}

/**
 * Whether the redacted copy gives other standings or scores than the check did. An edit may change those too, so an
 * edited gate is held to them only where it reads a redacted value.
 */
export async function differsFromStored(
  gate: Gate,
  record: DecisionRecord,
  request: Inputs,
  env: Environment,
  { isEdited, reads }: { isEdited: boolean; reads: Reads },
): Promise<boolean> {
  const { candidates: then, plausible, error } = record.evaluation;
  const isUnchanged = !isEdited && error === undefined && then.length > 0;
  if (!isUnchanged && !reads.screening && !reads.scoring) return false;
  const evaluate = (tau?: number) => evaluateRecord(gate, request, record.stage, env, { tau });
  const now = reads.run?.inputs === request ? reads.run.findings : await evaluate();
  const { plan } = now;
  const isMoved = request.candidates.some((_, at) => then[at]?.standing !== plan?.standings[at]);
  // An entry that ended before the rules has no standings, and one that stays eligible hides no loss.
  const isOpen = then.length === 0 && plan?.standings.every((standing) => standing === "eligible");
  if (isMoved && !isOpen && (isUnchanged || (reads.screening && !fireAsStored(reads.rules, then, now)))) return true;
  if (scorerOf(gate).isFitted || !plan || plan.settled) return false;

  const stored = (position: number) => then[position]?.score;
  const isNarrowed = gate.hypotheses !== undefined && record.status !== "VOID";
  if (reads.scoring) {
    // With none plausible, nothing is left to compare.
    if (isNarrowed && plausible.length === 0) return true;
    return !haveSameScores(isNarrowed ? await evaluate(storedTau(now, plausible)) : now, stored);
  }
  if (!isUnchanged || isNarrowed || haveSameScores(now, stored)) return false;
  if (!hasRemotePart(gate)) return true;
  // A remote part need not repeat itself, and then a difference shows nothing.
  const fresh = (position: number) => now.ranking?.scores[plan.scored.indexOf(position)];
  return now.failure === null && haveSameScores(await evaluate(), fresh);
}
