import { calibratedLambda } from "../decide/ending.ts";
import type { Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";
import { scorerOf } from "../scorers/index.ts";
import { firstThat } from "./floor.ts";
import { isNeverCertified } from "./known-actions.ts";
import type { Pool } from "./pool.ts";
import { ASKED, codeOf, RESULTS, type Result } from "./result.ts";
import type { Scoring } from "./scorecard.ts";
import type { Interval, Stages } from "./stage.ts";
import { stepFunction } from "./step-function.ts";
import type { Rates } from "./stratum.ts";

type Sums = Record<Result["verdict"] | "probed" | "byScore" | "unsafe", number>;

const noSums = (): Sums => ({ CERTIFY: 0, REJECT: 0, ASK: 0, probed: 0, byScore: 0, unsafe: 0 });

function add(sums: Sums, { verdict, probed, byScore, unsafe }: Result, weight: number): void {
  sums[verdict] += weight;
  if (probed) sums.probed += weight;
  if (byScore) sums.byScore += weight;
  if (unsafe) sums.unsafe += weight;
}

function grown<List extends Float64Array | Uint8Array>(list: List, length: number): List {
  const longer = new (list.constructor as new (length: number) => List)(length);
  longer.set(list);
  return longer;
}

/**
 * An action that gets ASK because its name is new does no harm, so it must not raise the threshold for other actions.
 */
function askingInstead(interval: Interval): Interval {
  return interval.byScore && !interval.probed ? { ...interval, ...ASKED } : interval;
}

/**
 * Every episode's result as a step function of the threshold, in packed arrays. Each limit picks its threshold from
 * this.
 */
export class Table {
  readonly pool: Pool;
  /** By episode: the first stage's best score. */
  readonly best: Float64Array;
  /** By episode: 1 if its name keeps its first stage from being certified at any score. */
  readonly alwaysAsks: Uint8Array;
  /** By episode; null unless the gate has a `weight`. */
  readonly weights: Float64Array | null;
  /** The lowest finite first-stage score; +∞ if there is none. */
  lowest = Infinity;
  /** How many episodes reached the hypotheses or the validator without a failure. */
  assessed = 0;
  /** Every first-stage score, kept only if scores lie from 0 to 1. They are sorted on the first search. */
  private scores: Float64Array;
  private scoreCount = 0;
  private isSorted = false;
  /** Where each episode's intervals begin, and where the last one's end. */
  private readonly starts: Uint32Array;
  private upTo: Float64Array;
  private codes: Uint8Array;
  /** Null unless the gate has a `stake`. */
  private costs: Float64Array | null;
  /** By episode: the result's code when no score is certified. */
  private readonly closed: Uint8Array;
  private readonly totalWeight: number;

  /** `known` lists the action names that may be certified. Omit it if any name may. */
  constructor(gate: Gate, pool: Pool, stages: Stages, scoring: Scoring, probing: boolean, known?: ReadonlySet<string>) {
    const { size } = pool;
    const keepsScores = scorerOf(gate).isBounded;
    this.pool = pool;
    this.best = new Float64Array(size);
    this.weights = gate.weight ? new Float64Array(size) : null;
    this.starts = new Uint32Array(size + 1);
    // Generous sizes are free, since unwritten pages use no memory, whereas growing an array leaves a copy behind.
    this.scores = new Float64Array(keepsScores ? 4 * size : 0);
    this.upTo = new Float64Array(4 * size);
    this.codes = new Uint8Array(4 * size);
    this.costs = gate.stake ? new Float64Array(4 * size) : null;
    this.alwaysAsks = new Uint8Array(size);
    this.closed = new Uint8Array(size);
    pool.forEach((episode, at) => {
      const first = stages(episode, scoring);
      const intervals = stepFunction(gate, stages, episode, first, scoring, probing);
      this.alwaysAsks[at] = Number(isNeverCertified(gate, episode, known));
      this.append(at, this.alwaysAsks[at] ? intervals.map(askingInstead) : intervals);
      this.closed[at] = codeOf(first.closed);
      this.best[at] = first.monitored ?? -Infinity;
      if (this.weights) this.weights[at] = episode.weight;
      if (first.monitored !== null) this.assessed++;
      for (const score of first.scores) if (score > -Infinity && score < this.lowest) this.lowest = score;
      if (keepsScores) this.keep(first.scores);
    });
    this.totalWeight = this.weights?.reduce((sum, weight) => sum + weight, 0) ?? size;
  }

  /** The least first-stage score above `below`, where scores lie from 0 to 1; 1 if there is none. */
  scoreAbove(below: number): number {
    if (!this.isSorted) this.scores = this.scores.subarray(0, this.scoreCount).sort();
    this.isSorted = true;
    const { scores } = this;
    return scores[firstThat((at) => (scores[at] as number) > below, scores.length)] ?? 1;
  }

  /** By episode: the highest threshold at which it has a loss; −∞ if there is none. */
  criticalScores(): Float64Array {
    const { starts, upTo } = this;
    return this.best.map((_, at) => {
      let place = (starts[at + 1] as number) - 1;
      while (place >= (starts[at] as number) && !this.result(place).loss) place--;
      return place < (starts[at] as number) ? -Infinity : (upTo[place] as number);
    });
  }

  /** Visits each interval of an episode in which it loses a stake. */
  forEachCost(at: number, visit: (upTo: number, cost: number) => void): void {
    for (let place = this.starts[at] as number; place < (this.starts[at + 1] as number); place++) {
      const cost = this.costs?.[place];
      if (cost) visit(this.upTo[place] as number, cost);
    }
  }

  resultAt(at: number, lambda: number): Result {
    return lambda === Infinity ? (RESULTS[this.closed[at] as number] as Result) : this.result(this.placeAt(at, lambda));
  }

  /** The highest threshold that still certifies every episode that a finite `lambda` certifies safely; +∞ if there is none. */
  lowestSafeFrom(lambda: number): number {
    let lowest = Infinity;
    for (let at = 0; at < this.pool.size; at++) {
      const place = this.placeAt(at, lambda);
      const { byScore, loss } = this.result(place);
      if (byScore && !loss) lowest = Math.min(lowest, this.upTo[place] as number);
    }
    return lowest;
  }

  /** Whether a lower threshold only adds episodes to the certified, and never changes what one of them does. */
  get isNested(): boolean {
    for (let at = 0; at < this.pool.size; at++) {
      for (let place = (this.starts[at] as number) + 1; place < (this.starts[at + 1] as number); place++) {
        const { byScore, loss } = this.result(place);
        if (byScore || loss) return false;
      }
    }
    return true;
  }

  /** How the decisions end after both stages, at each of some ascending, finite thresholds. */
  ratesAt(lambdas: number[]): Rates[] {
    const { starts, upTo, weights } = this;
    // One pass covers all thresholds: an interval is added where it begins and subtracted where it ends.
    const changes = Array.from({ length: lambdas.length + 1 }, noSums);
    for (let at = 0; at < this.pool.size; at++) {
      const weight = weights?.[at] ?? 1;
      for (let place = starts[at] as number, from = 0; place < (starts[at + 1] as number); place++) {
        const to = firstThat((which) => (lambdas[which] as number) > (upTo[place] as number), lambdas.length);
        add(changes[from] as Sums, this.result(place), weight);
        add(changes[to] as Sums, this.result(place), -weight);
        from = to;
      }
    }
    const sums = noSums();
    return changes.slice(0, -1).map((change) => {
      for (const key of Object.keys(sums) as (keyof Sums)[]) sums[key] += change[key];
      return this.ratesOf(sums);
    });
  }

  /** Like `ratesAt`, but under a calibration, in which each episode's weight may give it its own threshold. */
  ratesUnder(gate: Gate, thresholds: Thresholds): Rates & { unsafeOfCertified: number } {
    const sums = noSums();
    for (let at = 0; at < this.pool.size; at++) {
      const weight = this.weights?.[at] ?? 1;
      add(sums, this.resultAt(at, calibratedLambda(gate, thresholds, weight)), weight);
    }
    return { ...this.ratesOf(sums), unsafeOfCertified: sums.byScore > 0 ? Math.min(sums.unsafe / sums.byScore, 1) : 0 };
  }

  /** Whether any episode is certified by its score. */
  certifiesAt(lambda: number): boolean {
    return this.closed.some((_, at) => this.resultAt(at, lambda).byScore);
  }

  private ratesOf({ REJECT, ASK, probed }: Sums): Rates {
    const share = (sum: number) => Math.max(sum, 0) / (this.totalWeight || 1);
    const certified = share(this.totalWeight - REJECT - ASK);
    return { certified, rejected: share(REJECT), asked: share(ASK), probed: share(probed) };
  }

  private placeAt(at: number, lambda: number): number {
    let place = this.starts[at] as number;
    while ((this.upTo[place] as number) < lambda) place++;
    return place;
  }

  private result(place: number): Result {
    return RESULTS[this.codes[place] as number] as Result;
  }

  private keep(scores: number[]): void {
    const end = this.scoreCount + scores.length;
    if (end > this.scores.length) this.scores = grown(this.scores, Math.ceil(1.5 * end));
    this.scores.set(scores, this.scoreCount);
    this.scoreCount = end;
  }

  /** Adjacent intervals with the same result are merged. */
  private append(at: number, intervals: Interval[]): void {
    const start = this.starts[at] as number;
    if (start + intervals.length > this.codes.length) {
      const length = Math.ceil(1.5 * (start + intervals.length));
      this.upTo = grown(this.upTo, length);
      this.codes = grown(this.codes, length);
      this.costs &&= grown(this.costs, length);
    }
    const { codes, costs } = this;
    let end = start;
    for (const interval of intervals) {
      const code = codeOf(interval);
      if (end === start || codes[end - 1] !== code || (costs && costs[end - 1] !== interval.cost)) codes[end++] = code;
      this.upTo[end - 1] = interval.upTo;
      if (costs) costs[end - 1] = interval.cost;
    }
    this.starts[at + 1] = end;
  }
}
