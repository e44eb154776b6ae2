import type { Direction } from "../api/replies/drift.ts";
import { firstThat } from "../calibrate/floor.ts";
import { stratumName } from "../calibrate/load.ts";
import { evaluateRecord } from "../calibrate/scoring.ts";
import { byName, type FeasibleStratum, type Stratum } from "../calibrate/stratum.ts";
import { bestCertifiable } from "../decide/evaluate.ts";
import { hasRemotePart } from "../decide/parts.ts";
import { freshEvidence, observeScore, planScoreTest, strongestCut, tieKey } from "../drift/score-test.ts";
import { type DriftSettings, MOST_TOLERANCE } from "../drift/settings.ts";
import { fromWire } from "../json.ts";
import { callOf, INFORMATIVENESS, informativenessOf, scoreSourceOf } from "../ledger/identity.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { scorerOf } from "../scorers/index.ts";
import { type Ledger, type Range, within } from "./selection.ts";
import { type CurrentGate, inputsOf, isOfOtherVersion } from "./usability.ts";

/**
 * Only this many of the newest decisions are read. Older ones would be slow to read and say little of future traffic.
 */
const DECISIONS_READ = 50_000;
/** The most decisions to score again when the recorded score is unusable. A remote part may charge for each. */
const SCORED_AGAIN = { local: 20_000, remote: 1000 };
const TOLERANCES_IN_ONE = 20;
const SALT = "backtest";

export interface Backtest {
  /** How many scores were replayed. */
  scores: number;
  /** The time of the first score. */
  from: string | null;
  /** Decisions that the gate failed on, or whose inputs were cut. */
  skipped: number;
  /** Whether the range also has older decisions, which were not replayed. */
  partial: boolean;
  /** Null if the alarm would have stayed quiet. */
  latched: { at: string; after: number; direction: Direction } | null;
  /** If it would have latched: the least tolerance, in steps of 0.05, at which it would not. */
  tolerance: number | null;
}

interface Point {
  at: string;
  unit: string;
  task: string | undefined;
  score: number;
  tie: number;
}

/** Whether today's gate would give the scores that the ledger has. A new τ or new weights would change them. */
function isAsRecorded({ gate, fingerprint }: CurrentGate, record: DecisionRecord): boolean {
  const isSame = record.fingerprint === fingerprint.hash && !gate.hypotheses;
  return isSame && !scorerOf(gate).isFitted && record.reached === true;
}

function recordedScore({ evaluation }: DecisionRecord): number | undefined {
  const eligible = evaluation.candidates.filter(({ standing, score }) => standing === "eligible" && score !== null);
  return eligible.length > 0 ? Math.max(...eligible.map(({ score }) => fromWire(score))) : undefined;
}

/** Null if the decision gives the drift monitor no score. Undefined if it cannot be scored. */
async function scoreAgain(
  { gate, env }: CurrentGate,
  stratum: FeasibleStratum,
  record: DecisionRecord,
): Promise<number | null | undefined> {
  const findings = record.request && (await evaluateRecord(gate, inputsOf(record, record.request), 1, env, stratum));
  return findings && !findings.failure ? bestCertifiable(findings) : undefined;
}

function play({ reference }: FeasibleStratum, points: Point[], settings: DriftSettings): Backtest["latched"] {
  const test = planScoreTest(reference, SALT, settings);
  const evidence = freshEvidence();
  const last = points.find(({ score, tie, task }) => observeScore(test, evidence, score, tie, task));
  return last ? { at: last.at, after: evidence.observed, direction: strongestCut(test, evidence).direction } : null;
}

function backtestOf(
  stratum: FeasibleStratum,
  newestFirst: Point[],
  { block, tolerance }: DriftSettings,
): Omit<Backtest, "skipped" | "partial"> {
  const seen = new Set<string>();
  const points = newestFirst.reverse().filter(({ unit }) => !seen.has(unit) && seen.add(unit));
  const latched = play(stratum, points, { block, tolerance });
  const steps = MOST_TOLERANCE * TOLERANCES_IN_ONE + 1;
  // A higher tolerance lowers every bet, so a binary search finds the lowest quiet one.
  const isQuiet = (step: number) => !play(stratum, points, { block, tolerance: step / TOLERANCES_IN_ONE });
  const least = latched ? firstThat(isQuiet, steps) : steps;
  return {
    scores: points.length,
    from: points[0]?.at ?? null,
    latched,
    tolerance: least < steps ? least / TOLERANCES_IN_ONE : null,
  };
}

/**
 * Replays the scores of all decisions in `ranges`, in time order, through the score alarm that each feasible stratum
 * would have. Unlabelled decisions are included.
 */
export async function backtest(
  ledger: Ledger,
  today: CurrentGate,
  strata: Record<string, Stratum>,
  ranges: Range[],
): Promise<Record<string, Backtest>> {
  const { gate } = today;
  const feasible = Object.entries(strata).filter(([, stratum]) => stratum.feasible);
  const found = new Map(feasible.map(([name]) => [name, { points: [] as Point[], skipped: 0 }]));
  const left = { reads: DECISIONS_READ, runs: SCORED_AGAIN[hasRemotePart(gate) ? "remote" : "local"] };
  let partial = false;
  for await (const record of ledger.newestFirst(spanOf(ranges))) {
    partial = left.reads-- <= 0 || left.runs <= 0;
    if (partial) break;
    const name = stratumName(gate.risk, record.doer);
    const [stratum, own] = [strata[name] as FeasibleStratum, found.get(name)];
    if (!own || record.stage !== 1 || record.resent || informativenessOf(record) === INFORMATIVENESS.nothing) continue;
    if (!ranges.some((range) => within(range, record)) || (record.request && isOfOtherVersion(gate, record))) continue;
    const isKnown = isAsRecorded(today, record);
    if (!isKnown) left.runs--;
    const score = isKnown ? recordedScore(record) : await scoreAgain(today, stratum, record);
    const [unit, task] = [callOf(record) ?? record.id, scoreSourceOf(record, Boolean(gate.world))];
    if (score === undefined) own.skipped++;
    else if (score !== null) own.points.push({ at: record.at, unit, task, score, tie: tieKey(SALT, record.id) });
  }
  return byName(
    [...found].map(([name, { points, skipped }]) => [
      name,
      { ...backtestOf(strata[name] as FeasibleStratum, points, gate.drift), skipped, partial },
    ]),
  );
}

/** The smallest range that covers them all. */
function spanOf(ranges: Range[]): Range {
  const end = (side: "since" | "until", pick: (...times: number[]) => number) =>
    ranges.some((range) => range[side] === undefined)
      ? undefined
      : new Date(pick(...ranges.map((range) => Date.parse(range[side] as string)))).toISOString();
  const doers = new Set(ranges.map(({ doer }) => doer));
  const doer = doers.size === 1 ? ranges[0]?.doer : undefined;
  return { since: end("since", Math.min), until: end("until", Math.max), doer };
}
