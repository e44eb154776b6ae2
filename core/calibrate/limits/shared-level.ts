import { logBinomialCdf } from "../../drift/binomial.ts";
import { cached } from "../cached.ts";

/** With more unsafe labels to expect than this, the counts are scaled down, as the level has all but settled. */
const MOST_EXPECTED = 300;
/** Smaller counts are coarser, which leaves them a little more room than the real ones have. */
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

function convolve(a: Float64Array, b: number[], most: number): Float64Array {
  const sum = new Float64Array(Math.min(a.length + b.length - 1, most + 1));
  a.forEach((mass, from) => {
    if (mass < NEGLIGIBLE) return;
    for (let more = 0; more < b.length && from + more <= most; more++) {
      sum[from + more] = (sum[from + more] as number) + mass * (b[more] as number);
    }
  });
  return sum;
}

function search(counts: number[], rate: number, error: number): number {
  const steps = counts.map((count, at) => binomialMass(count - (counts[at - 1] ?? 0), rate));
  // A sequence with more unsafe labels than are expected in all can pass no test at a level below a half.
  const most = error < 0.5 ? Math.ceil(rate * (counts.at(-1) ?? 0)) : Infinity;
  const passesAnywhere = (level: number) => {
    /** By count of unsafe labels: the chance of it, with no test passed yet. */
    let open: Float64Array = Float64Array.of(1);
    let allowed = -1;
    let passed = 0;
    counts.forEach((count, at) => {
      open = convolve(open, steps[at] as number[], most);
      while (logBinomialCdf(allowed + 1, count, rate) <= Math.log(level)) allowed++;
      passed += open.subarray(0, allowed + 1).reduce((sum, mass) => sum + mass, 0);
      open.fill(0, 0, allowed + 1);
    });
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

/** Replay asks for the same few in every split. */
const known = new Map<string, number>();

/**
 * The level at which to test each of some nested thresholds, which certify the ascending `counts` of episodes. Labels that
 * are unsafe at exactly the rate `limit`, which is the worst case, then pass any of the tests with chance `error` at most.
 */
export function sharedLevel(counts: number[], limit: number, error: number): number {
  if (known.size >= MOST_KEPT) known.clear();
  const scale = Math.min(1, MOST_EXPECTED / (limit * (counts.at(-1) ?? 0)));
  return cached(known, `${limit} ${error} ${counts}`, () => {
    const scaled = counts.map((count) => Math.ceil(scale * count));
    return search(scaled, limit, error) * (scale < 1 ? ROOM_WHEN_SCALED : 1);
  });
}
