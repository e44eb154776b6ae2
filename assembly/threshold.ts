import { emptyOrNaN, get, offset, set } from "./doubles";

let pivotState: u32 = 0x2545f491;

function randomValue(values: usize, length: i32): f64 {
  pivotState ^= pivotState << 13;
  pivotState ^= pivotState >>> 17;
  pivotState ^= pivotState << 5;
  return get(values, <i32>(pivotState % <u32>length));
}

/** Counts the values above the pivot (lane 0), and the values at or above it (lane 1). */
function countFrom(values: usize, length: i32, pivot: f64): v128 {
  const pivots = f64x2.splat(pivot);
  let above = i64x2.splat(0);
  let reaching = i64x2.splat(0);
  for (let at = values, end = offset(values, length & ~1); at < end; at += 16) {
    const pair = v128.load(at);
    // A true comparison is −1.
    above = i64x2.sub(above, f64x2.gt(pair, pivots));
    reaching = i64x2.sub(reaching, f64x2.ge(pair, pivots));
  }
  const odd = length & 1 ? get(values, length - 1) : NaN;
  return i64x2(
    i64x2.extract_lane(above, 0) + i64x2.extract_lane(above, 1) + i64(odd > pivot),
    i64x2.extract_lane(reaching, 0) + i64x2.extract_lane(reaching, 1) + i64(odd >= pivot),
  );
}

/** Moves the values on one side of the pivot to the front, with no branch to mispredict. */
function keepSide(values: usize, length: i32, pivot: f64, sign: f64): i32 {
  const cut = sign * pivot;
  let kept = 0;
  for (let index = 0; index < length; index++) {
    const value = get(values, index);
    set(values, kept, value);
    kept += i32(sign * value > cut);
  }
  return kept;
}

/** Quickselect, which overwrites `values`; `k` counts from 0. NaN if any value is NaN or there are too few. */
export function kthLargest(values: usize, length: i32, k: i32): f64 {
  if (k < 0 || k >= length || emptyOrNaN(values, length)) return NaN;
  while (true) {
    const a = randomValue(values, length);
    const b = randomValue(values, length);
    const pivot = max(min(a, b), min(max(a, b), randomValue(values, length)));
    const counts = countFrom(values, length, pivot);
    const reaching = <i32>i64x2.extract_lane(counts, 1);
    if (k < <i32>i64x2.extract_lane(counts, 0)) {
      length = keepSide(values, length, pivot, 1);
    } else if (k < reaching) {
      return pivot;
    } else {
      length = keepSide(values, length, pivot, -1);
      k -= reaching;
    }
  }
}

/**
 * The highest of the descending `scores` that must be kept out for the weighted risk to stay within `alpha`:
 * −∞ if none must, +∞ if the check's own weight is already too much.
 */
export function weightedTheta(scores: usize, cumulative: usize, length: i32, total: f64, weight: f64, alpha: f64): f64 {
  const whole = total + weight;
  if (!(weight / whole <= alpha)) return Infinity;
  let allowed = 0;
  for (let refused = length; allowed < refused; ) {
    const middle = (allowed + refused) >>> 1;
    if ((get(cumulative, middle) + weight) / whole <= alpha) allowed = middle + 1;
    else refused = middle;
  }
  return allowed < length ? get(scores, allowed) : -Infinity;
}
