import { MargingateError } from "../errors.ts";

// Counts may be fractional throughout, as weighted counts and effective sample sizes are.

/** ln P(X ≤ k) for X ~ Binomial(n, p). It stays accurate where the probability itself underflows. */
export function logBinomialCdf(k: number, n: number, p: number): number {
  if (Number.isNaN(k) || !(n >= 0 && n < Infinity && p >= 0 && p <= 1)) {
    throw new MargingateError("InvalidArgument", `there is no binomial probability for ${k} of ${n} at rate ${p}`);
  }
  if (k < 0) return -Infinity;
  if (k >= n) return 0;
  if (k === 0) return n * Math.log1p(-p);
  return logBetaTails(p, k + 1, n - k).above;
}

/** The exact one-sided upper bound on a rate. It is too low with probability at most `level`, such as 0.05. */
export function clopperPearsonUpper(hits: number, trials: number, level: number): number {
  checkSample(hits, trials, level);
  if (hits === trials) return 1;
  return bisect((rate) => logBetaTails(rate, hits + 1, trials - hits).above > Math.log(level)).high;
}

/** The exact one-sided lower bound on a rate. It is too high with probability at most `level`. */
export function clopperPearsonLower(hits: number, trials: number, level: number): number {
  checkSample(hits, trials, level);
  if (hits === 0) return 0;
  return bisect((rate) => logBetaTails(rate, hits, trials - hits + 1).below < Math.log(level)).low;
}

function checkSample(hits: number, trials: number, level: number): void {
  if (!(hits >= 0 && hits <= trials && trials < Infinity)) {
    throw new MargingateError("InvalidArgument", `${hits} hits in ${trials} trials is not a possible count`);
  }
  checkLevel(level);
}

export function checkLevel(level: number): void {
  if (!(level > 0 && level < 1)) {
    throw new MargingateError("InvalidArgument", `a significance level lies between 0 and 1, and ${level} does not`);
  }
}

/** The neighbouring doubles in [0, 1] between which `isTooLow` turns false. */
export function bisect(isTooLow: (rate: number) => boolean): { low: number; high: number } {
  let low = 0;
  let high = 1;
  for (let middle = 0.5; low < middle && middle < high; middle = (low + high) / 2) {
    if (isTooLow(middle)) low = middle;
    else high = middle;
  }
  return { low, high };
}

/** The logs of Beta(a, b)'s mass on each side of x. The fraction converges fast only for the side away from the mean. */
function logBetaTails(x: number, a: number, b: number): { below: number; above: number } {
  const logFront = a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b);
  const logTail = (at: number, near: number, far: number) =>
    Math.min(0, logFront - Math.log(near * betaFraction(at, near, far)));
  const logRest = (tail: number) => Math.log1p(-Math.exp(tail));
  if (x < (a + 1) / (a + b + 2)) {
    const below = logTail(x, a, b);
    return { below, above: logRest(below) };
  }
  const above = logTail(1 - x, b, a);
  return { below: logRest(above), above };
}

/** 1 + d₁/(1 + d₂/(1 + …)), the incomplete beta function's continued fraction, by Lentz's method. */
function betaFraction(x: number, a: number, b: number): number {
  const TINY = 1e-300;
  let value = 1;
  let numerators = 1;
  let denominators = Infinity;
  for (let m = 0, before = 0; Math.abs(value / before - 1) > 1e-14; m++) {
    before = value;
    const odd = (-(a + m) * (a + b + m) * x) / ((a + 2 * m) * (a + 2 * m + 1));
    const even = ((m + 1) * (b - m - 1) * x) / ((a + 2 * m + 1) * (a + 2 * m + 2));
    // A closure over these numbers would allocate at every step.
    for (let half = 0; half < 2; half++) {
      const term = half === 0 ? odd : even;
      numerators = 1 + term / numerators || TINY;
      denominators = 1 + term / denominators || TINY;
      value *= numerators / denominators;
    }
  }
  return value;
}

/** Stirling's series, after stepping up to where four terms give full precision. */
function logGamma(x: number): number {
  if (x < 20) return logGamma(x + 1) - Math.log(x);
  const square = x * x;
  const series = (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * square)) / square) / square) / x;
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series;
}
