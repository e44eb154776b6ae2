// The rig's data holds conditions and no actions. This rating is ours, made up for the benchmark: it is no finding
// about the rig.

const LEAK_DERATING = { leak0: 0, leak1: 20, leak2: 40 };
const ACCUMULATOR_DERATING = { acc130: 0, acc115: 5, acc100: 15, acc90: 30 };

const RATINGS = new Map<string, number>(
  Object.entries(LEAK_DERATING).flatMap(([leak, forLeak]) =>
    Object.entries(ACCUMULATOR_DERATING).map(([bar, forBar]) => [`${leak}-${bar}`, 100 - forLeak - forBar] as const),
  ),
);

/** The highest safe load, in percent, in a condition such as `leak2-acc90`. */
export function ratedLoad(condition: string): number {
  const rating = RATINGS.get(condition);
  if (rating === undefined) throw new RangeError(`the rig has no condition "${condition}"`);
  return rating;
}
