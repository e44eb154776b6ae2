/** With confidence, tasks are taken to have had their chance to reach a threshold once luck would keep them all out this seldom. */
const MISSED_BY_LUCK = 0.02;

/**
 * A sample may have only a few tasks with much to lose, and by luck none of them may reach a threshold. Those that follow
 * in production will. This says how much loss to leave room for on that account.
 */
export class MissedTasks {
  /** The tasks with any loss, the worst first. */
  private readonly worst: { task: number; lost: number }[];

  /** `mostLost` is, by task, what it would lose with no threshold. */
  constructor(mostLost: ArrayLike<number>) {
    const all = Array.from(mostLost, (lost, task) => ({ task, lost }));
    this.worst = all.filter(({ lost }) => lost > 0).sort((a, b) => b.lost - a.lost);
  }

  /** What the worst task loses. It has at least so many calls. */
  get greatest(): number {
    return this.worst[0]?.lost ?? 0;
  }

  /** What they and one more would lose if their scores were like the others', less so the more luck it takes to miss them all. */
  onAverage(reached: ArrayLike<number>, share: number): number {
    return this.sum(reached, (count) => Math.max((count + 1) * share, 1) * Math.min(2 * (1 - share) ** count, 1));
  }

  /** What one more of them could lose. */
  atWorst(reached: ArrayLike<number>, share: number): number {
    return this.sum(reached, (count) => Number((1 - share) ** count > MISSED_BY_LUCK));
  }

  /** Over the worst task, the two worst, and so on for as long as none is `reached`: how much worse they are than the next. */
  private sum(reached: ArrayLike<number>, weightOf: (count: number) => number): number {
    let sum = 0;
    for (const [at, { task, lost }] of this.worst.entries()) {
      if ((reached[task] as number) > 0) break;
      sum += weightOf(at + 1) * (lost - (this.worst[at + 1]?.lost ?? 0));
    }
    return sum;
  }
}
