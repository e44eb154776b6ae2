import { MargingateError } from "../errors.ts";
import { ksStatistic } from "../kernel/statistics.ts";
import { checkLevel } from "./binomial.ts";

/** The KS statistic that samples of n and m from one distribution exceed with chance about `level`; less with ties. */
export function ksCritical(n: number, m: number, level = 0.05): number {
  if (!(n > 0 && m > 0)) {
    throw new MargingateError("InvalidArgument", `the KS test needs two non-empty samples, not sizes ${n} and ${m}`);
  }
  checkLevel(level);
  return Math.sqrt((-Math.log(level / 2) / 2) * (1 / n + 1 / m));
}

/**
 * One two-sample Kolmogorov–Smirnov test. Repeating it eventually gives a false alarm, so use `driftMonitor` for a
 * stream.
 */
export function isDrifted(live: ArrayLike<number>, reference: ArrayLike<number>, level = 0.05): boolean {
  return ksStatistic(live, reference) > ksCritical(live.length, reference.length, level);
}
