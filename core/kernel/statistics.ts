import type { WeightTable } from "../decide/types.ts";
import { MargingateError } from "../errors.ts";
import { Workspace, workspace } from "./workspace.ts";

function refuseNaN(result: number, cause: string): number {
  if (Number.isNaN(result)) throw new MargingateError("InvalidArgument", cause);
  return result;
}

/** Uses quickselect, in linear time. `k` counts from 0. */
export function kthLargest(values: ArrayLike<number>, k: number): number {
  if (!Number.isInteger(k) || k < 0 || k >= values.length) {
    throw new MargingateError("InvalidArgument", `there is no rank ${k} among ${values.length} scores`);
  }
  const space = workspace(values.length);
  return refuseNaN(space.kernels.kthLargest(space.put(values) * 8, values.length, k), "a score is NaN");
}

/** The two-sample Kolmogorov–Smirnov statistic. */
export function ksStatistic(a: ArrayLike<number>, b: ArrayLike<number>): number {
  const space = workspace(a.length + b.length);
  const putSorted = (sample: ArrayLike<number>) => {
    const place = space.put(sample);
    space.doubles.subarray(place, place + sample.length).sort();
    return place * 8;
  };
  const statistic = space.kernels.ksStatistic(putSorted(a), a.length, putSorted(b), b.length);
  return refuseNaN(statistic, "the KS statistic needs two non-empty samples with no NaN");
}

// Each table keeps its own workspace, so that a check needs only a binary search and copies nothing.
const searches = new WeakMap<WeightTable, (weight: number, alpha: number) => number>();

/** The score that a check of this weight must exceed: −∞ if any will do, +∞ if none will. */
export function weightedTheta(table: WeightTable, weight: number, alpha: number): number {
  let search = searches.get(table);
  if (!search) {
    const { length } = table.scores;
    if (table.cumulative.length !== length) {
      throw new MargingateError("InvalidArgument", "a weight table needs one cumulative weight for each score");
    }
    const space = new Workspace();
    const scores = space.put(table.scores) * 8;
    const cumulative = space.put(table.cumulative) * 8;
    search = (own, level) => space.kernels.weightedTheta(scores, cumulative, length, table.total, own, level);
    searches.set(table, search);
  }
  return search(weight, alpha);
}

const double = new Float64Array(1);
const bits = new BigInt64Array(double.buffer);

/** The next double above, so that `s >= nextUp(x)` and `s > x` are one test. */
export function nextUp(value: number): number {
  if (!(value < Infinity)) return value;
  if (value === 0) return Number.MIN_VALUE;
  double[0] = value;
  bits[0] = (bits[0] as bigint) + (value > 0 ? 1n : -1n);
  return double[0];
}

export function nextDown(value: number): number {
  return 0 - nextUp(-value);
}
