import type { WholeEpisode } from "../calibrate/episode.ts";
import { GapTracker } from "../calibrate/gaps.ts";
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
import { containsRedacted, parseStored, transformsRedacted } from "./redacted-transforms.ts";

// Detects whether the gate gives a different result for an entry's redacted copy than for the original check.

export type Inputs = NonNullable<DecisionRecord["request"]>;

/** Which parts of the gate's code read a redacted value. */
export interface Reads {
  /** A rule, a contract or the world read one. Their effect shows in the candidates' standings. */
  screening: boolean;
  /** The names of the rules that read one. Set only if no contract or world did. */
  rules?: string[];
  scoring: boolean;
  /** A learned score, a stake or a weight read one. Nothing is stored that its result could be compared with. */
  unverifiable: boolean;
  /** The findings of the tracked run, if they equal those of an ordinary check and so can be reused. */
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
  const gaps = new GapTracker(local, inputs as WholeEpisode);
  const { rules, actions, budgets, world, ...parts } = gaps.gate;
  const [screening, scoring] = [new RedactedReads({ actions, world }), new RedactedReads(parts)];
  const byRule = rules.map((rule) => new RedactedReads(rule));
  const { context, candidates, hypotheses } = inputs;
  const isDerived = transformsRedacted(gate.context, context);
  const tracked = { ...gate, ...screening.code, ...scoring.code, rules: byRule.map(({ code }) => code) } as Gate;
  const findings = await evaluateRecord(tracked, inputs, stage, env);
  // We cannot track which values a remote part reads.
  const isSent =
    hasRemotePart(gate) &&
    scorerOf(gate).isFitted &&
    findings.hypotheses !== null &&
    containsRedacted([gate.context ? parseStored(gate.context, context)?.data : context, candidates, hypotheses]);
  const scores = isDerived || isSent || scoring.seen;
  const readers = byRule.flatMap(({ code, seen }) => (seen ? code.name : []));
  return {
    screening: isDerived || screening.seen || readers.length > 0,
    rules: isDerived || screening.seen ? undefined : readers,
    scoring: scores,
    unverifiable:
      (scores && (scorerOf(gate).isFitted || gate.stake !== undefined)) ||
      (isDerived ? gate.weight !== undefined : weighsRedacted(gate, context)),
    run: local === gate && !gaps.possiblyStopped ? { inputs, findings } : undefined,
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

/** The τ under which the same hypotheses are plausible as in the stored decision. */
function storedTau({ hypotheses }: Findings, plausible: string[]): number {
  const kept = hypotheses?.filter(({ name, advisory }) => !advisory && plausible.includes(name)) ?? [];
  return Math.max(...kept.map(({ score }) => score));
}

/** Whether these rules fire as they did. If so, any changed standing comes from an edit, and not from redaction. */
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
 * edited gate is compared only in the parts that read a redacted value.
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
  // A remote part may be noisy, so the difference counts only if a second run gives the same scores as the first.
  const fresh = (position: number) => now.ranking?.scores[plan.scored.indexOf(position)];
  return now.failure === null && haveSameScores(await evaluate(), fresh);
}
