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

/** How many of the sorted `rises` apply at the threshold `lambda`. */
function countFrom(rises: Rise[], lambda: number): number {
  return lambda === Infinity ? 0 : firstThat((at) => (rises[at] as Rise).upTo < lambda, rises.length);
}

/** How many higher thresholds to try if the lowest one fails once `MissedTasks` is allowed for. */
const BACKOFF_STEPS = 20;

/**
 * Losses for a limit on calls, when the calls come in tasks. The threshold must pass two tests.
 *
 * A task's calls may go wrong together, so the first test gives each task equal weight. Long tasks may be the riskier
 * ones, so the second test counts calls. It leaves room for one more task that has as many certified calls as any and
 * loses them all, and for bad tasks that missed the threshold by luck (`MissedTasks`). The second test is an estimate,
 * since no sample can rule out a far longer and worse task.
 */
export class CallLosses implements Losses {
  private readonly byTask: Losses;
  /** By task: how many of its calls the limit is a share of. */
  private readonly sizes: number[];
  private readonly calls: number;
  /** The actual losses, and the losses if every label were unsafe. Both are sorted by descending `upTo`. */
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
    // For `ofUnsafe`, missed tasks need no allowance: tasks that score like the others lose the same share, which the
    // test over tasks already bounds.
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
    /** Whether the limit is met when the highest `count` scores are certified. */
    const meets = (count: number, withMissed: boolean) =>
      this.meets(scores[count - 1] ?? Infinity, budget, 1, withMissed);
    const open = firstThat((at) => (scores[at] as number) <= ofTasks, scores.length);
    const most = firstThat((at) => !meets(at + 1, false), open);
    for (let step = 0; step <= BACKOFF_STEPS; step++) {
      const count = Math.ceil(most * (1 - step / BACKOFF_STEPS));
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
      // `withinBudget` adds one lost call itself. Rounding stops floating-point error from inflating a whole number.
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
