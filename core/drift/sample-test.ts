import { ALARM_LEVEL } from "./betting.ts";
import { evidenceAgainst, type Promised, type TaskHarm } from "./harm.ts";

/** More calls than this would slow each label down, and show nothing that matters. */
const MOST_POOLED_CALLS = 2500;

/**
 * Tests whether the samples up to the `ordinal`-th show more harm than was promised, and if so returns their tasks. It
 * tests the newest sample alone, then the last 2, the last 4, and so on. `tasksFrom` gives the tasks from a given
 * sample onwards. The levels shrink as samples accumulate, so that the levels of all tests ever made sum to
 * 1/`ALARM_LEVEL`.
 */
export function findExcess<Task extends TaskHarm>(
  promised: Promised,
  ordinal: number,
  tasksFrom: (first: number) => Task[],
): Task[] | undefined {
  const firsts = new Set<number>();
  for (let span = 1; span < 2 * ordinal; span *= 2) firsts.add(Math.max(ordinal - span + 1, 1));
  const level = 1 / (ALARM_LEVEL * ordinal * (ordinal + 1) * firsts.size);
  for (const first of firsts) {
    const tasks = tasksFrom(first);
    if (evidenceAgainst(promised, tasks) <= Math.log(level)) return tasks;
    if (tasks.reduce((sum, { calls }) => sum + calls, 0) > MOST_POOLED_CALLS) break;
  }
  return undefined;
}
