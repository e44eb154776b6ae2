import { MeanTest } from "../../drift/mean-test.ts";
import type { Gate } from "../../gate/types.ts";
import { cached } from "../cached.ts";
import type { ScoredEpisode } from "../scored-episode.ts";
import type { Table } from "../table.ts";
import { boundPer } from "./losses.ts";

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

/** A kind of task is taken to have had its chance to show at a threshold once it would be missed this seldom by luck. */
const MISSED_BY_LUCK = 0.01;

/**
 * A table's tasks, as evidence on the unsafe share of what a threshold certifies. An episode that `isSure` denies
 * counts when it is a loss, and not when it is safe.
 */
export function certifiedCounts({ risk }: Gate, table: Table, isSure: (of: ScoredEpisode) => boolean) {
  const { pool } = table;
  const per = boundPer(risk, pool);
  const isByCall = per === "decision" && pool.size > pool.units;
  const sure = new Uint8Array(pool.size).map((_, call) => Number(isSure(pool.episode(call))));
  /** How many calls each task could lose, the most first. */
  const mostLost = new Uint32Array(isByCall ? pool.units : 0);
  if (isByCall) {
    const critical = table.criticalScores();
    pool.forEachUnit((start, end, unit) => {
      mostLost[unit] = critical.subarray(start, end).filter((score) => score > -Infinity).length;
    });
    mostLost.sort().reverse();
  }
  const known = new Map<number, { tasks: Tasks[]; byScore: number }>();

  /** The tasks of which `lambda` certifies anything, and how many calls reach it. No label has a say in that count. */
  function at(lambda: number): { tasks: Tasks[]; byScore: number } {
    return cached(known, lambda, () => {
      const [safe, lost] = [0, 1].map((unsafe) => ({ size: 1, certified: 1, unsafe, count: 0 })) as [Tasks, Tasks];
      const longer = new Map<string, Tasks>();
      let reached = 0;
      pool.forEachUnit((start, end) => {
        let certified = 0;
        let unsafe = 0;
        for (let call = start; call < end; call++) {
          const { byScore, loss } = table.resultAt(call, lambda);
          if (byScore) reached++;
          if (loss) unsafe++;
          if (loss || (byScore && sure[call])) certified++;
        }
        const size = end - start;
        if (certified === 0) return;
        if (size === 1 || per === "task") (unsafe > 0 ? lost : safe).count++;
        else cached(longer, `${size} ${certified} ${unsafe}`, () => ({ size, certified, unsafe, count: 0 })).count++;
      });
      return { tasks: [safe, lost, ...longer.values()], byScore: reached };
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
   * How many unsafe calls one more task might have certified. It is as many as the worst of `tasks` has. If the tasks with
   * the most to lose are so few that they might have missed the threshold by luck, it is nearly all that they have.
   */
  function worstTask(tasks: Tasks[]): number {
    const reached = tasks.reduce((sum, { count }) => sum + count, 0) / pool.units;
    const enough = Math.ceil(Math.log(MISSED_BY_LUCK) / Math.log1p(-reached));
    const unseen = (mostLost[0] as number) - (mostLost[enough] ?? 0);
    return tasks.reduce((most, { unsafe }) => Math.max(most, unsafe), unseen);
  }

  /**
   * The log of a p-value for "more than `limit` of what `lambda` certifies is unsafe", had there been `growth` times as
   * many tasks like these. A limit by call must pass the test over tasks too.
   */
  function logP(lambda: number, limit: number, growth = 1): number {
    const { tasks } = at(lambda);
    const [byTask, byCall] = [new MeanTest(), new MeanTest()];
    for (const { size, certified, unsafe, count } of tasks) {
      byTask.add((unsafe - limit * certified) / size, growth * count);
      byCall.add(unsafe - limit * certified, growth * count);
    }
    return Math.max(byTask.logP(1 - limit), isByCall ? byCall.logP((1 - limit) * worstTask(tasks)) : -Infinity);
  }

  return { totalsAt, logP, countAt: (lambda: number) => at(lambda).byScore };
}
