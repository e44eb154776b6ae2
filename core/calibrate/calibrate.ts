import { MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import { seededRandom } from "../random.ts";
import { boundPer } from "./alpha-limit.ts";
import { type Census, refuseFailures, takeCensus } from "./census.ts";
import { curveOf } from "./curve.ts";
import { fitPool } from "./fit.ts";
import { episodesNeeded, firstPartSize } from "./floor.ts";
import { type Episodes, type LoadOptions, loadPools } from "./load.ts";
import type { Pool } from "./pool.ts";
import { plainStages } from "./stage.ts";
import { byName, type Stratum } from "./stratum.ts";
import { summarise } from "./summary.ts";
import { warningsAboutInput, warningsAboutResult } from "./warnings.ts";

export interface CalibrateOptions extends LoadOptions {
  /** Of the split. Default 0. Trying seeds and keeping the best result voids the guarantee. */
  seed?: number;
}

export interface CalibrationResult {
  /** By doer; in agnostic mode there is only "*". */
  strata: Record<string, Stratum>;
  seed: number;
  episodes: number;
  /** What failed, if anything did. It holds exception text, so it stays out of the artefact. */
  failures: { stratum: string; error: string; episodes: number }[];
}

export function checkSeed(seed = 0): number {
  if (Number.isSafeInteger(seed)) return seed;
  throw new MargingateError("InvalidArgument", `the seed must be a whole number, not ${seed}`);
}

function calibratePool(gate: Gate, pool: Pool, seed: number): { stratum: Stratum; census: Census } {
  // Each stratum has its own stream, so that another doer's episodes change nothing in it.
  const random = seededRandom(seed);
  const stages = plainStages(gate);
  const fit = fitPool(gate, pool, stages, random);
  const census = takeCensus(pool, stages, fit?.thresholds ?? {});
  const { counts } = census;
  const have = pool.units;
  const need = episodesNeeded(gate);
  const sizes = { n: have - firstPartSize(gate, have), have, need, counts };
  const warnings = warningsAboutInput(counts);
  if (!fit) {
    const why =
      have < need
        ? `alpha = ${gate.risk.alpha} needs ${need} ${pool.grouped ? "groups" : "episodes"}, and there are ${have}`
        : "no episode got as far as a score";
    const closed = {
      tau: Infinity,
      tauOod: Infinity,
      lambda: Infinity,
      probing: false,
      per: boundPer(gate.risk, pool),
    };
    return { stratum: { feasible: false, why, ...closed, ...sizes, warnings }, census };
  }
  const { summary, reference, unsafeExempt } = summarise(gate, fit, stages, random);
  const { thresholds } = fit;
  const theta = gate.kind === "score" ? Math.max(thresholds.theta, 0) : thresholds.theta;
  const stratum = {
    ...thresholds,
    feasible: true as const,
    theta,
    ...sizes,
    warnings,
    summary,
    curve: curveOf(fit),
    reference,
  };
  warnings.push(...warningsAboutResult(gate, stratum, unsafeExempt));
  return { stratum, census };
}

/** Finds each stratum's thresholds by conformal risk control. A stratum with too few episodes is infeasible. */
export async function calibrate(
  gate: Gate,
  episodes: Episodes,
  options: CalibrateOptions = {},
): Promise<CalibrationResult> {
  const seed = checkSeed(options.seed);
  const result: CalibrationResult = { strata: byName([]), seed, episodes: 0, failures: [] };
  const pools = await loadPools(gate, episodes, options);
  for (const [name, pool] of pools) {
    const { stratum, census } = calibratePool(gate, pool, seed);
    // A stratum that is too small signs nothing, and must not spoil the others.
    if (!options.allowFailures && stratum.have >= stratum.need) refuseFailures(name, census);
    result.strata[name] = stratum;
    result.episodes += pool.size;
    result.failures.push(...census.causes.map((cause) => ({ stratum: name, ...cause })));
  }
  return result;
}
