export function get(array: usize, index: i32): f64 {
  return load<f64>(array + ((<usize>index) << 3));
}

export function set(array: usize, index: i32, value: f64): void {
  store<f64>(array + ((<usize>index) << 3), value);
}

export function offset(array: usize, index: i32): usize {
  return array + ((<usize>index) << 3);
}

function holdsNaN(array: usize, length: i32): bool {
  for (let index = 0; index < length; index++) if (isNaN(get(array, index))) return true;
  return false;
}

/**
 * Returns the minimum in lane 0 and the maximum in lane 1. Both are NaN if the array is empty or contains NaN. A lane
 * that was not requested is undefined. `pmin` and `pmax` are fast but drop NaN, so a running sum detects NaN instead,
 * at half the cost of a mask.
 */
export function extremes(array: usize, length: i32, wantsLeast: bool = true, wantsGreatest: bool = true): v128 {
  if (length <= 0) return f64x2.splat(NaN);
  const last = f64x2.splat(get(array, length - 1));
  let low = last;
  let high = last;
  let sum = last;
  let at = array;
  for (const end = offset(array, length & ~7); at < end; at += 64) {
    const a = v128.load(at);
    const b = v128.load(at, 16);
    const c = v128.load(at, 32);
    const d = v128.load(at, 48);
    if (wantsLeast) low = f64x2.pmin(low, f64x2.pmin(f64x2.pmin(a, b), f64x2.pmin(c, d)));
    if (wantsGreatest) high = f64x2.pmax(high, f64x2.pmax(f64x2.pmax(a, b), f64x2.pmax(c, d)));
    sum = f64x2.add(sum, f64x2.add(f64x2.add(a, b), f64x2.add(c, d)));
  }
  for (const end = offset(array, length & ~1); at < end; at += 16) {
    const pair = v128.load(at);
    low = f64x2.pmin(low, pair);
    high = f64x2.pmax(high, pair);
    sum = f64x2.add(sum, pair);
  }
  // Infinities of both signs also sum to NaN.
  if (v128.any_true(f64x2.ne(sum, sum)) && holdsNaN(array, length)) return f64x2.splat(NaN);
  // Unlike `min` and `max`, these do not branch on the data.
  if (wantsLeast) low = f64x2.pmin(low, v128.shuffle<f64>(low, low, 1, 0));
  if (wantsGreatest) high = f64x2.pmax(high, v128.shuffle<f64>(high, high, 1, 0));
  return v128.shuffle<f64>(low, high, 0, 2);
}

export function least(range: v128): f64 {
  return f64x2.extract_lane(range, 0);
}

export function greatest(range: v128): f64 {
  return f64x2.extract_lane(range, 1);
}

export function emptyOrNaN(array: usize, length: i32): bool {
  return isNaN(least(extremes(array, length)));
}
