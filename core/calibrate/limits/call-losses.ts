import { MeanTest } from "../../drift/mean-test.ts";
import { type Budget, firstThat, withinBudget } from "../floor.ts";
import type { Losses } from "./losses.ts";
import { MissedTasks } from "./missed-tasks.ts";

/** The task `task` loses `amount` more at every threshold up to `upTo`. */
export interface Rise {
  upTo: number;
  amount: number;
  task: number;
}

export const byFallingScore = (a: Rise, b: Rise) => b.upTo - a.upTo || 0;

/** How many of the sorted `rises` come about at `lambda`. */
function countFrom(rises: Rise[], lambda: number): number {
  return lambda === Infinity ? 0 : firstThat((at) => (rises[at] as Rise).upTo < lambda, rises.length);
}

/** How many thresholds are tried above the lowest that fits, if the tasks that it misses rule that one out. */
const RETREATS = 20;

/**
 * The losses of calls that come in tasks. A task's calls may go wrong together, so the threshold must pass the test over
 * tasks. Long tasks may be the riskier ones, so it must also meet the limit by call, with room for one more task that has
 * as many certified calls as any, and loses them all.
 */
export class CallLosses implements Losses {
  private readonly byTask: Losses;
  /** By task: how many of its calls the limit is a share of. */
  private readonly sizes: number[];
  private readonly calls: number;
  /** What the calls lose, and what they would if every label were unsafe. Each has the highest `upTo` first. */
  private readonly losses: Rise[];
  private readonly exposure: Rise[];
  private readonly cumulative: number[];
  /** Every score at which either changes, the highest first. */
  private readonly scores: number[];
  private readonly missed: MissedTasks;

  constructor(byTask: Losses, sizes: number[], losses: Rise[], exposure: Rise[], ofHarm: boolean) {
    this.byTask = byTask;
    this.sizes = sizes;
    this.calls = sizes.reduce((sum, size) => sum + size, 0);
    this.losses = losses.sort(byFallingScore);
    this.exposure = exposure.sort(byFallingScore);
    let sum = 0;
    this.cumulative = losses.map(({ amount }) => (sum += amount));
    this.scores = [...new Set([...losses, ...exposure].sort(byFallingScore).map(({ upTo }) => upTo))];
    // Of the harm alone, tasks that score like the others lose the same share, and the test over tasks bounds that.
    this.missed = new MissedTasks(ofHarm ? [] : this.sumByTask(losses, -Infinity));
  }

  get units(): number {
    return this.byTask.units;
  }

  riskAt(lambda: number): number {
    return (this.cumulative[countFrom(this.losses, lambda) - 1] ?? 0) / (this.calls || 1);
  }

  theta(budget: Budget): number | null {
    const { scores } = this;
    const ofTasks = this.byTask.theta(budget);
    if (ofTasks === null) return null;
    /** With the first `count` scores certified. */
    const meets = (count: number, withMissed: boolean) =>
      this.meets(scores[count - 1] ?? Infinity, budget, 1, withMissed);
    const open = firstThat((at) => (scores[at] as number) <= ofTasks, scores.length);
    const most = firstThat((at) => !meets(at + 1, false), open);
    for (let retreat = 0; retreat <= RETREATS; retreat++) {
      const count = Math.ceil(most * (1 - retreat / RETREATS));
      if (meets(count, true)) return Math.max(scores[count] ?? -Infinity, ofTasks);
    }
    return null;
  }

  wouldMeet(lambda: number, budget: Budget, growth: number): boolean {
    return this.byTask.wouldMeet(lambda, budget, growth) && this.meets(lambda, budget, growth, true);
  }

  private sumByTask(rises: Rise[], lambda: number): Float64Array {
    const sums = new Float64Array(this.sizes.length);
    for (let at = countFrom(rises, lambda) - 1; at >= 0; at--) {
      const { task, amount } = rises[at] as Rise;
      sums[task] = (sums[task] as number) + amount;
    }
    return sums;
  }

  private meets(lambda: number, budget: Budget, growth: number, withMissed: boolean): boolean {
    const { alpha, guarantee, confidence } = budget;
    const excess = (lost: number, size: number) => lost - alpha * size;
    const exposed = this.sumByTask(this.exposure, lambda);
    let worst = { lost: 1, size: 1 };
    // A task's calls may all have one score, so it is no likelier to reach the threshold than one call is.
    let reached = 0;
    exposed.forEach((lost, task) => {
      const size = this.sizes[task] as number;
      if (lost > 0) reached += lost / size;
      if (excess(lost, size) > excess(worst.lost, worst.size)) worst = { lost, size };
    });
    const share = reached / this.units;
    if (guarantee === "expectation") {
      const missed = withMissed ? this.missed.onAverage(exposed, share) : 0;
      const lost = growth * this.riskAt(lambda) * this.calls + Math.max(worst.lost, missed);
      const size = Math.max(worst.size, Math.min(missed, this.missed.greatest));
      // The budget's own test adds one call that is lost. Rounding must not make a whole number of losses a hair more.
      return withinBudget(Math.round(1e9 * (lost - 1)) / 1e9, growth * this.calls + size - 1, budget);
    }
    const test = new MeanTest();
    this.sumByTask(this.losses, lambda).forEach((lost, task) => {
      test.add(excess(lost, this.sizes[task] as number), growth);
    });
    const missed = withMissed ? (1 - alpha) * this.missed.atWorst(exposed, share) : 0;
    return test.logP(Math.max(excess(worst.lost, worst.size), missed)) <= Math.log1p(-confidence);
  }
}
