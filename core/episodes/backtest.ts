import { firstThat } from "../calibrate/floor.ts";
import { stratumName } from "../calibrate/load.ts";
import { evaluateRecord } from "../calibrate/scoring.ts";
import { byName, type FeasibleStratum, type Stratum } from "../calibrate/stratum.ts";
import { bestCertifiable } from "../decide/evaluate.ts";
import {
  type Direction,
  freshEvidence,
  observeScore,
  planScoreTest,
  strongestCut,
  tieKey,
} from "../drift/score-test.ts";
import { type DriftSettings, MOST_TOLERANCE } from "../drift/settings.ts";
import { fromWire } from "../json.ts";
import { callOf, SAYS, saysOfCall, taskOf } from "../ledger/identity.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { isFirstStage } from "./calls.ts";
import { type Ledger, type Range, within } from "./selection.ts";
import { inputsOf, isOfOtherVersion, type Today } from "./usability.ts";

/** The newest ones. More would take long to read, and say little more of the traffic to come. */
const DECISIONS_PLAYED = 50_000;
const TOLERANCES_IN_ONE = 20;
const SALT = "backtest";

export interface Backtest {
  /** How many were played. */
  scores: number;
  /** Null if the alarm would have stayed quiet. */
  latched: { at: string; after: number; direction: Direction } | null;
  /** If it would have latched: the least tolerance, in steps of 0.05, at which it would not. */
  tolerance: number | null;
}

interface Point {
  at: string;
  unit: string;
  score: number;
  tie: number;
}

/** What the monitor would see of a decision under today's gate and this stratum; null if nothing. */
async function scoreOf(
  { gate, fingerprint, env }: Today,
  stratum: FeasibleStratum,
  record: DecisionRecord,
): Promise<number | null> {
  const { request, evaluation, reached } = record;
  const isAsRecorded = record.fingerprint === fingerprint.hash && (gate.kind === "score" || !gate.hypotheses);
  if (isAsRecorded && reached) {
    const scores = evaluation.candidates.flatMap(({ standing, score }) =>
      standing === "eligible" ? fromWire(score) : [],
    );
    return scores.reduce<number | null>((best, score) => (score >= (best ?? -Infinity) ? score : best), null);
  }
  if (!request) return null;
  return bestCertifiable(await evaluateRecord(gate, inputsOf(record, request), 1, env, stratum));
}

function play({ reference }: FeasibleStratum, points: Point[], settings: DriftSettings): Backtest["latched"] {
  const test = planScoreTest(reference, SALT, settings);
  const evidence = freshEvidence();
  const last = points.find(({ score, tie }) => observeScore(test, evidence, score, tie));
  return last ? { at: last.at, after: evidence.observed, direction: strongestCut(test, evidence).direction } : null;
}

function backtestOf(stratum: FeasibleStratum, newestFirst: Point[], { block, tolerance }: DriftSettings): Backtest {
  const seen = new Set<string>();
  const points = newestFirst.reverse().filter(({ unit }) => !seen.has(unit) && seen.add(unit));
  const latched = play(stratum, points, { block, tolerance });
  const steps = MOST_TOLERANCE * TOLERANCES_IN_ONE + 1;
  // A higher tolerance lowers every bet, so the alarm goes quiet once and for all.
  const isQuiet = (step: number) => !play(stratum, points, { block, tolerance: step / TOLERANCES_IN_ONE });
  const least = latched ? firstThat(isQuiet, steps) : steps;
  return { scores: points.length, latched, tolerance: least < steps ? least / TOLERANCES_IN_ONE : null };
}

/**
 * Plays the scores of the ledger's decisions in `ranges`, labelled or not and in time order, past the score alarm that
 * each feasible stratum would have.
 */
export async function backtest(
  ledger: Ledger,
  today: Today,
  strata: Record<string, Stratum>,
  ranges: Range[],
): Promise<Record<string, Backtest>> {
  const { gate } = today;
  const feasible = Object.entries(strata).filter(([, stratum]) => stratum.feasible);
  const points = new Map(feasible.map(([name]): [string, Point[]] => [name, []]));
  let read = 0;
  for await (const record of ledger.newestFirst(spanOf(ranges))) {
    if (++read > DECISIONS_PLAYED) break;
    const name = stratumName(gate.risk, record.doer);
    const stratum = strata[name];
    if (!stratum?.feasible || !isFirstStage(record) || saysOfCall(record) === SAYS.nothing) continue;
    if (!ranges.some((range) => within(range, record)) || isOfOtherVersion(gate, record)) continue;
    const score = await scoreOf(today, stratum, record);
    const unit = (stratum.reference.grouped ? taskOf(record) : callOf(record)) ?? record.id;
    if (score !== null) points.get(name)?.push({ at: record.at, unit, score, tie: tieKey(SALT, record.id) });
  }
  return byName([...points].map(([name, own]) => [name, backtestOf(strata[name] as FeasibleStratum, own, gate.drift)]));
}

/** The least range that holds them all. */
function spanOf(ranges: Range[]): Range {
  const end = (times: (string | undefined)[], pick: (...values: number[]) => number) =>
    times.includes(undefined)
      ? undefined
      : new Date(pick(...times.map((time) => Date.parse(time as string)))).toISOString();
  const doers = new Set(ranges.map(({ doer }) => doer));
  return {
    since: end(
      ranges.map(({ since }) => since),
      Math.min,
    ),
    until: end(
      ranges.map(({ until }) => until),
      Math.max,
    ),
    doer: doers.size === 1 ? ranges[0]?.doer : undefined,
  };
}
