import { extremes, get, greatest, least, offset, set } from "./doubles";

const NONE = -1;
const INVALID = -2;

export function firstCertified(scores: usize, count: i32, lambda: f64): i32 {
  if (lambda === Infinity) return NONE;
  for (let row = 0; row < count; row++) {
    const score = get(scores, row);
    if (score >= lambda && score > -Infinity) return row;
  }
  return NONE;
}

/**
 * Scores each row of margins by its minimum, and finds the first of the `eligible` leading rows that reaches `lambda`.
 * A row's ceiling is its best margin in the `ordinary` leading columns. A ceiling below zero means that the action is
 * unsafe under every hypothesis.
 */
export function rank(
  margins: usize,
  rows: i32,
  columns: i32,
  ordinary: i32,
  eligible: i32,
  lambda: f64,
  scores: usize,
  ceilings: usize,
): i32 {
  for (let row = 0; row < rows; row++) {
    const own = offset(margins, row * columns);
    const range = extremes(own, ordinary);
    let worst = least(range);
    if (ordinary < columns) worst = min(worst, least(extremes(offset(own, ordinary), columns - ordinary)));
    if (isNaN(worst)) return INVALID;
    set(scores, row, greatest(range) < 0 ? -Infinity : worst);
    set(ceilings, row, greatest(range));
  }
  return firstCertified(scores, eligible, lambda);
}
