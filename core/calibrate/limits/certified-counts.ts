import { MeanTest } from "../../drift/mean-test.ts";
import type { Gate } from "../../gate/types.ts";
import { cached } from "../cached.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Table } from "../table.ts";
import { boundPer } from "./losses.ts";
import { MissedTasks } from "./missed-tasks.ts";

export interface Counts {
  /** A loss that certified nothing, such as a harmful probe, counts in both. */
  certified: number;
  unsafe: number;
}

/** `count` tasks of `size` calls, that a threshold treats alike. */
interface Tasks extends Counts {
  size: number;
  count: number;
}

/** What one threshold certifies. */
interface Certified {
  /** The tasks with at least one certified call. */
  tasks: Tasks[];
  /** How many calls reach the threshold. This does not depend on the labels. */
  byScore: number;
  /** How many unsafe calls one more task might have certified. */
  worst: number;
}

/**
 * Counts a table's tasks, to test the unsafe share of what a threshold certifies. An episode for which `isSure` is
 * false counts if it is a loss, but earns no credit if it is safe.
 */
export function certifiedCounts({ risk }: Gate, table: Table, isSure: (of: ScoredEpisode) => boolean) {
  const { pool } = table;
  const per = boundPer(risk, pool);
  const isByCall = per === "decision" && pool.size > pool.units;
  const sure = new Uint8Array(pool.size).map((_, call) => Number(isSure(pool.episode(call))));
  const mostLost = new Uint32Array(isByCall ? pool.units : 0);
  if (isByCall) {
    const critical = table.criticalScores();
    pool.forEachUnit((start, end, unit) => {
      mostLost[unit] = critical.subarray(start, end).filter((score) => score > -Infinity).length;
    });
  }
  const missed = new MissedTasks(mostLost);
  const known = new Map<number, Certified>();
  const isReached = new Uint8Array(pool.units);

  function at(lambda: number): Certified {
    return cached(known, lambda, () => {
      const [safe, lost] = [0, 1].map((unsafe) => ({ size: 1, certified: 1, unsafe, count: 0 })) as [Tasks, Tasks];
      const longer = new Map<string, Tasks>();
      let [calls, reached, worst] = [0, 0, 1];
      pool.forEachUnit((start, end, unit) => {
        let certified = 0;
        let unsafe = 0;
        for (let call = start; call < end; call++) {
          const { byScore, loss } = table.resultAt(call, lambda);
          if (byScore) calls++;
          if (loss) unsafe++;
          if (loss || (byScore && sure[call])) certified++;
        }
        const size = end - start;
        isReached[unit] = Math.sign(certified);
        if (certified === 0) return;
        reached++;
        worst = Math.max(worst, unsafe);
        if (size === 1 || per === "task") (unsafe > 0 ? lost : safe).count++;
        else cached(longer, `${size} ${certified} ${unsafe}`, () => ({ size, certified, unsafe, count: 0 })).count++;
      });
      worst = Math.max(worst, missed.atWorst(isReached, reached / pool.units));
      return { tasks: [safe, lost, ...longer.values()], byScore: calls, worst };
    });
  }

  function totalsAt(lambda: number): Counts {
    const totals = { certified: 0, unsafe: 0 };
    for (const { size, certified, unsafe, count } of at(lambda).tasks) {
      const weight = per === "task-average" ? count / size : count;
      totals.certified += weight * certified;
      totals.unsafe += weight * unsafe;
    }
    return totals;
  }

  /**
   * The log p-value for the null hypothesis "more than `limit` of what `lambda` certifies is unsafe", if there were
   * `growth` times as many tasks like these.
   *
   * A limit on calls has two more conditions, each tested at the full level, because a whole task can go wrong in a way
   * that the sample does not show. The test over tasks must pass. The certified calls must also have a large enough
   * effective sample size (Kish), assuming that each task's calls are perfectly correlated.
   */
  function logP(lambda: number, limit: number, growth = 1): number {
    const { tasks, worst } = at(lambda);
    const [byTask, byCall] = [new MeanTest(), new MeanTest()];
    let [calls, squares] = [0, 0];
    for (const { size, certified, unsafe, count } of tasks) {
      byTask.add((unsafe - limit * certified) / size, growth * count);
      byCall.add(unsafe - limit * certified, growth * count);
      calls += count * certified;
      squares += count * certified ** 2;
    }
    if (!isByCall) return byTask.logP(1 - limit);
    const noneUnsafe = ((growth * calls ** 2) / squares) * Math.log1p(-limit);
    const hasEnoughTasks = Math.max(byTask.logP(1 - limit), noneUnsafe) <= Math.log1p(-risk.confidence);
    return hasEnoughTasks ? byCall.logP((1 - limit) * worst) : 0;
  }

  return { totalsAt, logP, countAt: (lambda: number) => at(lambda).byScore };
}
