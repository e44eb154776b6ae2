import { MeanTest } from "../../drift/mean-test.ts";
import { type Budget, firstThat, withinBudget } from "../floor.ts";
import type { Losses } from "./losses.ts";

/** The task `task` loses `amount` more at every threshold up to `upTo`. */
export interface Rise {
  upTo: number;
  amount: number;
  task: number;
}

/**
 * The losses of calls that come in tasks. A task's calls may go wrong together, so the threshold must pass the test
 * over tasks. Long tasks may be the riskier ones, so it must also meet the limit by call, with room for one more task as
 * bad as the worst that was seen.
 */
export class CallLosses implements Losses {
  private readonly byTask: Losses;
  /** By task: how many of its calls the limit is a share of, and what it would lose with no threshold. */
  private readonly sizes: number[];
  private readonly most: Float64Array;
  private readonly calls: number;
  /** The highest `upTo` first. */
  private readonly rises: Rise[];
  private readonly cumulative: number[];

  constructor(byTask: Losses, sizes: number[], rises: Rise[]) {
    this.byTask = byTask;
    this.sizes = sizes;
    this.calls = sizes.reduce((sum, size) => sum + size, 0);
    this.rises = rises.sort((a, b) => b.upTo - a.upTo || 0);
    let sum = 0;
    this.cumulative = rises.map(({ amount }) => (sum += amount));
    this.most = this.lostByTask(rises.length);
  }

  get units(): number {
    return this.byTask.units;
  }

  riskAt(lambda: number): number {
    return (this.cumulative[this.countAt(lambda) - 1] ?? 0) / (this.calls || 1);
  }

  theta(budget: Budget): number | null {
    const ofTasks = this.byTask.theta(budget);
    const meets = this.test(budget, 1);
    if (ofTasks === null || !meets(0)) return null;
    return Math.max(ofTasks, this.rises[firstThat((at) => !meets(at + 1), this.rises.length)]?.upTo ?? -Infinity);
  }

  wouldMeet(lambda: number, budget: Budget, growth: number): boolean {
    return this.byTask.wouldMeet(lambda, budget, growth) && this.test(budget, growth)(this.countAt(lambda));
  }

  private countAt(lambda: number): number {
    return firstThat((at) => (this.rises[at] as Rise).upTo < lambda || lambda === Infinity, this.rises.length);
  }

  private lostByTask(count: number): Float64Array {
    const lost = new Float64Array(this.sizes.length);
    for (let at = 0; at < count; at++) {
      const { task, amount } = this.rises[at] as Rise;
      lost[task] = (lost[task] as number) + amount;
    }
    return lost;
  }

  /** Gives a function that says whether the first `count` rises are within the budget. */
  private test(budget: Budget, growth: number): (count: number) => boolean {
    const { alpha, guarantee, confidence } = budget;
    const excess = (lost: number, size: number) => lost - alpha * size;
    let worst = { lost: 1, size: 1 };
    this.most.forEach((lost, task) => {
      // A loss with no label is of no known size, and a task cannot really lose more than it has.
      const size = Math.max(this.sizes[task] as number, lost);
      if (excess(lost, size) > excess(worst.lost, worst.size)) worst = { lost, size };
    });
    if (guarantee === "expectation") {
      // The budget's own test adds one call that is lost.
      return (count) =>
        withinBudget(
          growth * (this.cumulative[count - 1] ?? 0) + worst.lost - 1,
          growth * this.calls + worst.size - 1,
          budget,
        );
    }
    return (count) => {
      const test = new MeanTest();
      this.lostByTask(count).forEach((lost, task) => {
        test.add(excess(lost, this.sizes[task] as number), growth);
      });
      return test.logP(excess(worst.lost, worst.size)) <= Math.log1p(-confidence);
    };
  }
}
