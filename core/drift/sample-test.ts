import { ALARM_LEVEL } from "./betting.ts";
import { evidenceAgainst, type Promised, type TaskHarm } from "./harm.ts";

/**
 * The first of a run of a doer's samples, ending with its `ordinal`-th, that shows harm above the promise. It tests that sample alone, then with the
 * one before, then the last four, and so on. `tasksFrom` gives the calls of those from some ordinal on. The levels of all
 * the tests that there will ever be, for each of `doers` who share a calibration, sum to 1/`ALARM_LEVEL`.
 */
export function findExcess(
  promised: Promised,
  ordinal: number,
  doers: number,
  tasksFrom: (first: number) => TaskHarm[],
): number | undefined {
  const firsts = new Set<number>();
  for (let span = 1; span < 2 * ordinal; span *= 2) firsts.add(Math.max(ordinal - span + 1, 1));
  const level = 1 / (ALARM_LEVEL * ordinal * (ordinal + 1) * firsts.size * doers);
  return [...firsts].find((first) => evidenceAgainst(promised, tasksFrom(first)) <= Math.log(level));
}
