import { logBinomialCdf } from "../../drift/binomial.ts";
import { cached } from "../cached.ts";

/** Above this many expected unsafe labels, the level has nearly converged, so the counts are scaled down for speed. */
const MOST_EXPECTED = 300;
/** Scaled-down counts are coarser and give a slightly too generous level, so the level is reduced by this factor. */
const ROOM_WHEN_SCALED = 0.8;
const HALVINGS = 10;
const NEGLIGIBLE = 1e-12;
const MOST_KEPT = 1000;

/** The chances of 0, 1, 2… hits in `trials`, as far as they matter. */
function binomialMass(trials: number, rate: number): number[] {
  const mass: number[] = [];
  for (let hits = 0, log = trials * Math.log1p(-rate); hits <= trials; hits++) {
    if (hits > trials * rate && log < Math.log(NEGLIGIBLE)) break;
    mass.push(Math.exp(log));
    log += Math.log(((trials - hits) / (hits + 1)) * (rate / (1 - rate)));
  }
  return mass;
}

/** Convolves the distribution `open`, from index `least` up, with `mass`. Mass beyond the array's end is dropped. */
function convolve(open: Float64Array, least: number, mass: number[]): void {
  // From the top down, so that no chance is moved twice.
  for (let from = open.length - 1; from >= least; from--) {
    const chance = open[from] as number;
    open[from] = 0;
    if (chance < NEGLIGIBLE) continue;
    const end = Math.min(from + mass.length, open.length);
    for (let to = from; to < end; to++) open[to] = (open[to] as number) + chance * (mass[to - from] as number);
  }
}

function search(counts: number[], rate: number, error: number): number {
  const steps = counts.map((count, at) => binomialMass(count - (counts[at - 1] ?? 0), rate));
  const all = counts.at(-1) ?? 0;
  // A sequence with more unsafe labels than are expected in all can pass no test at a level below a half.
  const most = error < 0.5 ? Math.ceil(rate * all) : all;
  /** By count of unsafe labels: the chance of it, with no test passed yet. */
  const open = new Float64Array(most + 1);
  // Cached, because every level that is tried needs mostly the same tail probabilities.
  const tails = counts.map(() => new Map<number, number>());
  const logTail = (at: number, unsafe: number) =>
    cached(tails[at] as Map<number, number>, unsafe, () => logBinomialCdf(unsafe, counts[at] as number, rate));
  const passesAnywhere = (level: number) => {
    open.fill(0)[0] = 1;
    let allowed = -1;
    let passed = 0;
    for (const [at, step] of steps.entries()) {
      convolve(open, allowed + 1, step);
      for (; logTail(at, allowed + 1) <= Math.log(level); allowed++) passed += open[allowed + 1] ?? 0;
    }
    return passed;
  };
  if (passesAnywhere(error) <= error) return error;
  // The union bound makes `low` safe from the start.
  let [low, high] = [error / counts.length, error];
  for (let halving = 0; halving < HALVINGS; halving++) {
    const middle = Math.sqrt(low * high);
    if (passesAnywhere(middle) <= error) low = middle;
    else high = middle;
  }
  return low;
}

/** Cached, because replay needs the same few levels in every split. */
const known = new Map<string, number>();

/**
 * The significance level for testing nested thresholds, which certify the ascending `counts` of episodes. The worst
 * case is labels that are unsafe at exactly the rate `limit`. At this level, such labels pass any test with probability
 * at most `error`.
 */
export function sharedLevel(counts: number[], limit: number, error: number): number {
  if (known.size >= MOST_KEPT) known.clear();
  const scale = Math.min(1, MOST_EXPECTED / (limit * (counts.at(-1) ?? 0)));
  return cached(known, `${limit} ${error} ${counts}`, () => {
    const scaled = counts.map((count) => Math.ceil(scale * count));
    return search(scaled, limit, error) * (scale < 1 ? ROOM_WHEN_SCALED : 1);
  });
}
