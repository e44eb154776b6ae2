import { ALARM_LEVEL } from "./betting.ts";
import { evidenceAgainst, type Promised, type TaskHarm } from "./harm.ts";

/** More calls than this would slow each label down, and show nothing that matters. */
const MOST_POOLED_CALLS = 2500;

/**
 * The tasks of a run of samples, ending with the `ordinal`-th, that shows harm above the promise. It tests that sample
 * alone, then with the one before, then the last four, and so on. `tasksFrom` gives the calls of those from some ordinal on.
 * The levels of all the tests that there will ever be sum to 1/`ALARM_LEVEL`.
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
