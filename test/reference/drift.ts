// The drift tests by their definitions: a sum over every step at which the change might have begun, with no recursion.

const ODDS = [1.3, 2, 4, 12];
const stake = (step) => 1 / Math.log(step + Math.E) - 1 / Math.log(step + 1 + Math.E);
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** For a whole k and a small n, which may be fractional. */
export function binomialCdf(k, n, p) {
  let total = 0;
  for (let hits = 0, ways = 1; hits <= k; ways *= (n - hits) / (hits + 1), hits++) {
    total += ways * p ** hits * (1 - p) ** (n - hits);
  }
  return total;
}

function upperBound(hits, trials, level) {
  let bound = 0;
  for (let step = 0.5; step > 1e-15; step /= 2) if (binomialCdf(hits, trials, bound + step) > level) bound += step;
  return bound;
}

/** The evidence after the last of `steps`, each `{trials, hits}` of single calls. */
export function level(limit, steps) {
  const ratio = (odds, from) => {
    const p0 = odds < 4 ? 1.5 * limit : Math.max(limit, 1.5 * limit - 0.25);
    return steps
      .slice(from)
      .reduce((product, { trials, hits }) => (product * odds ** hits) / (1 - p0 + odds * p0) ** trials, 1);
  };
  const weights = { 1.01: 0.05, 1.05: 0.1, 1.3: 0.1, 2: 0.1, 4: 0.4, 12: 0.25 };
  return sum(
    Object.entries(weights).map(
      ([odds, weight]) => weight * sum(steps.map((_, from) => stake(from) * ratio(Number(odds), from))),
    ),
  );
}

/** Φ, by Simpson's rule. */
export function normalCdf(z) {
  const weight = (at) => (at % 400 === 0 ? 1 : at % 2 ? 4 : 2);
  const heights = Array.from({ length: 401 }, (_, at) => weight(at) * Math.exp(-(((z * at) / 400) ** 2) / 2));
  return 0.5 + (sum(heights) * z) / 1200 / Math.sqrt(2 * Math.PI);
}

function shifted(share, tolerance) {
  if (tolerance === 0) return share;
  let z = -8;
  for (let step = 8; step > 1e-12; step /= 2) if (normalCdf(z + step) < share) z += step;
  return normalCdf(z + tolerance);
}

function blockLevel(p0, shares) {
  const ratio = (odds, from) =>
    shares.slice(from).reduce((product, x) => (product * (1 - x + odds * x)) / (1 - p0 + odds * p0), 1);
  return sum(ODDS.map((odds) => sum(shares.map((_, from) => stake(from) * ratio(odds, from))))) / ODDS.length;
}

/** Reference and live entries are `{score, key}`. One is beyond the r-th most extreme if fewer than r are as extreme. */
export function scoreLevel(reference, live, { block = 1, tolerance = 0 } = {}) {
  const below = (a, b) => a.score < b.score || (a.score === b.score && a.key < b.key);
  const levels = [below, (a, b) => below(b, a)].flatMap((moreExtreme) =>
    [0.02, 0.1, 0.25, 0.5].map((share) => {
      const rank = Math.max(1, Math.round(share * reference.length));
      const isBeyond = (entry) => reference.filter((other) => !moreExtreme(entry, other)).length < rank;
      const shares = Array.from(
        { length: Math.floor(live.length / block) },
        (_, at) => live.slice(at * block, (at + 1) * block).filter(isBeyond).length / block,
      );
      return blockLevel(
        shifted(upperBound(rank - 1, reference.length, 0.005 / (tolerance > 0 ? 10 : 8)), tolerance),
        shares,
      );
    }),
  );
  return sum(levels) / levels.length;
}
