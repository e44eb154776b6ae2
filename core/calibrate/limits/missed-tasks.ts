/**
 * For limits with confidence: no allowance is made for tasks whose chance of all missing the threshold is below this.
 */
const MISSED_BY_LUCK = 0.02;

/**
 * A sample may contain only a few very harmful tasks, and by luck none of them may reach the threshold. Some such tasks
 * will reach it in production. This class estimates how much extra loss to allow for them.
 */
export class MissedTasks {
  /** The tasks with any loss, the worst first. */
  private readonly worst: { task: number; lost: number }[];

  /** `mostLost` is, by task, what it would lose with no threshold. */
  constructor(mostLost: ArrayLike<number>) {
    const all = Array.from(mostLost, (lost, task) => ({ task, lost }));
    this.worst = all.filter(({ lost }) => lost > 0).sort((a, b) => b.lost - a.lost);
  }

  /** The worst task's loss, which is also a lower bound on its number of calls. */
  get greatest(): number {
    return this.worst[0]?.lost ?? 0;
  }

  /**
   * The expected loss of the missed tasks and one more, if they scored like the other tasks. It is discounted when
   * missing them all by luck is unlikely.
   */
  onAverage(reached: ArrayLike<number>, share: number): number {
    return this.sum(reached, (count) => Math.max((count + 1) * share, 1) * Math.min(2 * (1 - share) ** count, 1));
  }

  /** The most that one more such task could lose. */
  atWorst(reached: ArrayLike<number>, share: number): number {
    return this.sum(reached, (count) => Number((1 - share) ** count > MISSED_BY_LUCK));
  }

  /** Walks down from the worst task until one is `reached`, summing each task's weighted excess over the next. */
  private sum(reached: ArrayLike<number>, weightOf: (count: number) => number): number {
    let sum = 0;
    for (const [at, { task, lost }] of this.worst.entries()) {
      if ((reached[task] as number) > 0) break;
      sum += weightOf(at + 1) * (lost - (this.worst[at + 1]?.lost ?? 0));
    }
    return sum;
  }
}
