import { calibratedLambda } from "../decide/ending.ts";
import type { Cutoffs } from "../decide/hypotheses.ts";
import type { Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";
import { firstThat } from "./floor.ts";
import type { Pool } from "./pool.ts";
import { codeOf, RESULTS, type Result } from "./result.ts";
import type { Interval, Stages } from "./stage.ts";
import { stepFunction } from "./step-function.ts";
import type { Rates } from "./stratum.ts";

type Sums = Record<Result["verdict"] | "probed", number>;

const noSums = (): Sums => ({ CERTIFY: 0, REJECT: 0, ASK: 0, probed: 0 });

function add(sums: Sums, { verdict, probed }: Result, weight: number): void {
  sums[verdict] += weight;
  if (probed) sums.probed += weight;
}

/** Every episode's step function under one plausible set, packed. A limit picks its threshold from this. */
export class Table {
  readonly pool: Pool;
  /** By episode: the first stage's best score. */
  readonly best: Float64Array;
  /** By episode; null unless the gate has a `weight`. */
  readonly weights: Float64Array | null;
  /** Every first-stage score, for a score gate; else empty. */
  readonly scores: number[] = [];
  /** The lowest finite first-stage score; +∞ if there is none. */
  lowest = Infinity;
  /** How many episodes reached the hypotheses or the validator without a failure. */
  assessed = 0;
  /** Where each episode's intervals begin, and where the last one's end. */
  private readonly starts: Uint32Array;
  private upTo: Float64Array;
  private codes: Uint8Array;
  /** By episode: the result's code when no score is certified. */
  private readonly closed: Uint8Array;
  private readonly totalWeight: number;

  constructor(gate: Gate, pool: Pool, stages: Stages, cutoffs: Cutoffs, probing: boolean) {
    const { size } = pool;
    this.pool = pool;
    this.best = new Float64Array(size);
    this.weights = gate.weight ? new Float64Array(size) : null;
    this.starts = new Uint32Array(size + 1);
    // Room that is never written takes no memory, and growing leaves a copy behind.
    this.upTo = new Float64Array(4 * size);
    this.codes = new Uint8Array(4 * size);
    this.closed = new Uint8Array(size);
    pool.forEach((episode, at) => {
      const first = stages(episode, cutoffs);
      this.append(at, stepFunction(stages, episode, first, cutoffs, probing));
      this.closed[at] = codeOf(first.closed);
      this.best[at] = first.monitored ?? -Infinity;
      if (this.weights) this.weights[at] = episode.weight;
      if (first.monitored !== null) this.assessed++;
      for (const score of first.scores) if (score > -Infinity && score < this.lowest) this.lowest = score;
      if (gate.kind === "score") this.scores.push(...first.scores);
    });
    this.totalWeight = this.weights?.reduce((sum, weight) => sum + weight, 0) ?? size;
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

  /** How the decisions end after both stages, at each of some ascending, finite thresholds. */
  ratesAt(lambdas: number[]): Rates[] {
    const { starts, upTo, weights } = this;
    // One pass serves them all: an interval is added where it begins and taken away where it ends.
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

  /** The same under a calibration, which may give each weight its own threshold. */
  ratesUnder(gate: Gate, thresholds: Thresholds): Rates {
    const { starts, upTo, weights } = this;
    const sums = noSums();
    for (let at = 0; at < this.pool.size; at++) {
      const weight = weights?.[at] ?? 1;
      const lambda = calibratedLambda(gate, thresholds, weight);
      let place = starts[at] as number;
      while (lambda < Infinity && (upTo[place] as number) < lambda) place++;
      add(sums, lambda < Infinity ? this.result(place) : (RESULTS[this.closed[at] as number] as Result), weight);
    }
    return this.ratesOf(sums);
  }

  private ratesOf({ REJECT, ASK, probed }: Sums): Rates {
    const share = (sum: number) => Math.max(sum, 0) / (this.totalWeight || 1);
    const certified = share(this.totalWeight - REJECT - ASK);
    return { certified, rejected: share(REJECT), asked: share(ASK), probed: share(probed) };
  }

  private result(place: number): Result {
    return RESULTS[this.codes[place] as number] as Result;
  }

  /** Neighbours with the same result become one. */
  private append(at: number, intervals: Interval[]): void {
    const start = this.starts[at] as number;
    if (start + intervals.length > this.codes.length) {
      const { upTo, codes } = this;
      this.upTo = new Float64Array(Math.ceil(1.5 * (start + intervals.length)));
      this.codes = new Uint8Array(this.upTo.length);
      this.upTo.set(upTo);
      this.codes.set(codes);
    }
    let end = start;
    for (const interval of intervals) {
      const code = codeOf(interval);
      if (end === start || this.codes[end - 1] !== code) this.codes[end++] = code;
      this.upTo[end - 1] = interval.upTo;
    }
    this.starts[at + 1] = end;
  }
}
