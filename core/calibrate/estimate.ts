import { clopperPearsonLower, clopperPearsonUpper } from "../drift/binomial.ts";
import type { Shares, Tally } from "./tally.ts";

const TAIL = 0.025;

export interface Estimate {
  /** The mean over the splits. A share of the certified calls is pooled over all splits instead. */
  mean: number;
  /** The middle 95% of the splits, widened to the exact binomial 95% interval for one held-out side if that is wider. */
  low: number;
  high: number;
  /**
   * The standard error of `mean` due to the choice of splits. The splits share episodes, so it omits sampling error.
   */
  standardError: number;
}

export type Estimates = Record<keyof Shares, Estimate>;
type Cost = "cost" | "costPerDecision";

/** A weighted mean over the splits. A split with no weight is left out. */
function estimateOf(splits: { value: number; weight: number }[], trials: number): Estimate {
  const counted = splits.filter(({ weight }) => weight > 0);
  const { length } = counted;
  if (length === 0) return { mean: 0, low: 0, high: 1, standardError: 0 };
  const total = counted.reduce((sum, { weight }) => sum + weight, 0);
  const mean = Math.min(counted.reduce((sum, { value, weight }) => sum + weight * value, 0) / total, 1);
  const squares = counted.reduce((sum, { value, weight }) => sum + ((weight / total) * (value - mean)) ** 2, 0);
  const sorted = counted.map(({ value }) => value).sort((a, b) => a - b);
  const outside = Math.floor(length * TAIL);
  return {
    mean,
    low: Math.min(sorted[outside] as number, clopperPearsonLower(mean * trials, trials, TAIL)),
    high: Math.max(sorted[length - 1 - outside] as number, clopperPearsonUpper(mean * trials, trials, TAIL)),
    standardError: Math.sqrt((squares * length) / Math.max(length - 1, 1)),
  };
}

/** Estimates each share from one tally per split. `units` is the number of held-out episodes or groups in a split. */
export function estimate(bySplit: Tally[], units: number): Estimates {
  const of = (key: keyof Shares, weightOf: (tally: Tally) => number = () => 1) => {
    const splits = bySplit.map((tally) => ({ value: tally.shares()[key], weight: weightOf(tally) }));
    return estimateOf(splits, (units * splits.reduce((sum, { weight }) => sum + weight, 0)) / bySplit.length);
  };
  return {
    certified: of("certified"),
    rejected: of("rejected"),
    asked: of("asked"),
    probed: of("probed"),
    unsafe: of("unsafe"),
    // Pooled: a split that certifies nothing says nothing of how safe certified actions are.
    unsafeOfCertified: of("unsafeOfCertified", ({ byScore }) => byScore),
    unsafeExempt: of("unsafeExempt"),
    risk: of("risk"),
    riskOfCertified: of("riskOfCertified", ({ exposed }) => exposed),
    riskOfUnsafe: of("riskOfUnsafe", ({ harmful }) => harmful),
  };
}

/** Estimates the mean loss. The interval is conservative: it is as wide as if every loss were either 0 or `max`. */
export function estimateCosts(bySplit: Tally[], units: number, max: number): Record<Cost, Estimate> {
  const of = (key: Cost) => {
    const shares = bySplit.map((tally) => ({ value: tally[key] / max, weight: 1 }));
    const { mean, low, high, standardError } = estimateOf(shares, units);
    return { mean: max * mean, low: max * low, high: max * high, standardError: max * standardError };
  };
  return { cost: of("cost"), costPerDecision: of("costPerDecision") };
}
