import { calibratedFor } from "../decide/calibrated-for.ts";
import { MargingateError } from "../errors.ts";
import { refuseRuleGate } from "../gate/combinations.ts";
import { limitsOf } from "../gate/risk.ts";
import type { Gate } from "../gate/types.ts";
import { seededRandom } from "../random.ts";
import { scorerOf } from "../scorers/index.ts";
import { describeAuroc } from "./auroc.ts";
import { curveOf } from "./curve.ts";
import { countEpisodes, type EpisodeCounts, refuseFailures } from "./episode-counts.ts";
import { fitter } from "./fit.ts";
import { budgetOf, episodesNeeded, firstPartSize, floorOf, mostDemandingLimit } from "./floor.ts";
import { boundPer } from "./limits/losses.ts";
import { describeSetting, describeTightest, describeUnmet, unmetLimit } from "./limits/unmet.ts";
import { type Episodes, type Loaded, type LoadOptions, loadStrata, warningsAboutNames } from "./load.ts";
import { plainStages } from "./stage.ts";
import { byName, type Stratum, type Unmet } from "./stratum.ts";
import { summarise } from "./summary.ts";
import { loadTraining, Overlap, type Training, withTraining } from "./training.ts";
import { warningsAboutInput, warningsAboutResult, warningsAboutUnnamed } from "./warnings.ts";

export interface CalibrateOptions extends LoadOptions {
  /** Seeds the random split. Default 0. If you try several seeds and keep the best, the guarantee no longer holds. */
  seed?: number;
  /** Calibrates even on a score that is higher for unsafe examples than for safe ones. */
  allowInverted?: boolean;
  /**
   * Episodes to fit a learned score on, so that all the calibration episodes can set the threshold. They need not be a
   * fair sample. If they cover fewer tasks than the usual 30% would, calibration splits as usual and warns.
   */
  train?: Episodes;
}

export interface CalibrationResult {
  /** By doer; in agnostic mode there is only "*". */
  strata: Record<string, Stratum>;
  seed: number;
  episodes: number;
  training?: Omit<Training, "pool">;
  /** The errors that the gate's code threw. They contain exception text, so they stay out of the artefact. */
  failures: { stratum: string; error: string; episodes: number }[];
  /** Warnings about names that differ only in case, padding or Unicode form. Each stratum has its own warnings too. */
  warnings?: string[];
}

export function checkSeed(seed = 0): number {
  if (Number.isSafeInteger(seed)) return seed;
  throw new MargingateError("InvalidArgument", `the seed must be a whole number, not ${seed}`);
}

function calibrateStratum(
  given: Gate,
  doer: string,
  { pool, transient, simulated, gaps }: Loaded,
  { seed, allowInverted }: CalibrateOptions & { seed: number },
  training: Training | undefined,
): { stratum: Stratum; counted: EpisodeCounts } {
  const isTrained = training !== undefined && training.tasks >= Math.max(1, firstPartSize(given, pool.units));
  const gate = isTrained ? withTraining(given) : given;
  // Each stratum has its own random stream, so that another doer's episodes cannot change its result.
  const random = seededRandom(seed);
  const stages = plainStages(gate);
  const attempt = fitter(gate, pool, stages, random, { training: isTrained ? training.pool : undefined })(gate.risk);
  const { settings, limits, binding, thresholds } = attempt;
  const counted = countEpisodes(pool, stages, settings);
  const counts = { ...counted.counts, ...(transient > 0 && { transient }), ...(simulated > 0 && { simulated }) };
  const have = pool.units;
  const need = episodesNeeded(gate);
  const sizes = { n: have - firstPartSize(gate, have), have, need, counts };
  const warnings = warningsAboutInput(counts, gaps);
  if (training && !isTrained) {
    warnings.push(
      `Too few training episodes have a label and are from other tasks (${training.episodes}), so the score was fitted on 30% of the calibration episodes instead. Add labelled training episodes from other tasks.`,
    );
  }
  if (gate.onNewAction !== "certify") warnings.push(...warningsAboutUnnamed(gate, pool));
  const units = pool.grouped ? "groups" : "episodes";
  const infeasible = (why: string, unmet?: Unmet) => {
    const closed = { tau: Infinity, tauOod: Infinity, lambda: Infinity, probing: false };
    const per = boundPer(gate.risk, pool);
    return {
      stratum: { feasible: false as const, why, ...closed, per, ...sizes, ...(unmet && { unmet }), warnings },
      counted,
    };
  };
  if (gate.risk.ofUnsafe !== undefined && limits.table.assessed > 0) {
    const [harmful, floor] = [limits.lossesOf("ofUnsafe").units, floorOf(budgetOf(gate.risk, "ofUnsafe"))];
    if (harmful < floor) {
      const unmet = unmetLimit(gate, limits, "ofUnsafe", have, need);
      const cause = `${describeSetting(gate, "ofUnsafe")} needs ${floor} ${units} that are labelled unsafe among the ${sizes.n} that set the threshold, and there are ${harmful}`;
      if (harmful > 0) return infeasible(describeUnmet(gate, cause, unmet, units), unmet);
      return infeasible(`${cause}. Label harmful calls, or set alpha instead`, { ...unmet, moreLabels: null });
    }
  }
  if (have < need) {
    const unmet = unmetLimit(gate, limits, mostDemandingLimit(gate), have, need);
    if (unmet.tightest !== null) warnings.push(`${describeTightest(gate, unmet, units)}.`);
    return infeasible(`${describeSetting(gate, unmet.limit)} needs ${need} ${units}, and there are ${have}`, unmet);
  }
  if (limits.table.assessed === 0)
    return infeasible(
      "no episode got as far as a score. Add valid episodes that no rule, contract or read-only action settles",
    );
  if (!thresholds) {
    const unmet = unmetLimit(gate, limits, binding, have, need);
    const settings = limitsOf(gate.risk).map((limit) => describeSetting(gate, limit));
    const cause = `these ${have} ${units} do not show that any threshold meets ${settings.join(" and ")}`;
    return infeasible(describeUnmet(gate, cause, unmet, units), unmet);
  }

  const fit = { ...attempt, thresholds };
  const { summary, reference, unsafeExempt, inverted } = summarise(gate, fit, stages, random);
  if (inverted && summary.auroc && !scorerOf(gate).isFitted && !allowInverted) {
    return infeasible(
      `its unsafe examples score higher than its safe ones, with an AUROC of ${describeAuroc(summary.auroc)}. ` +
        "Either the score is inverted (higher must mean safer, not riskier), " +
        'or the labels are flipped ("unsafe" must be true for a harmful action)',
    );
  }
  const certifiesNothing = limits.table.lowest < Infinity && !limits.table.certifiesAt(thresholds.lambda);
  const stratum = {
    ...thresholds,
    feasible: true as const,
    theta: scorerOf(gate).isBounded ? Math.max(thresholds.theta, 0) : thresholds.theta,
    calibratedFor: calibratedFor(given, doer, thresholds),
    ...sizes,
    ...(certifiesNothing && { unmet: unmetLimit(gate, limits, binding, have, need) }),
    warnings,
    summary,
    curve: curveOf(fit),
    reference,
  };
  warnings.push(...warningsAboutResult(gate, stratum, unsafeExempt));
  return { stratum, counted };
}

/**
 * Finds each stratum's thresholds by conformal risk control (Angelopoulos and colleagues). A stratum is usually one
 * doer's episodes, and is infeasible if it has too few.
 *
 * If the gate has hypotheses or a learned score, a seeded 30% of the episodes (the "first part") tunes them: see
 * `tuning`. The other n episodes (the "second part") set the threshold. An episode's critical score is the highest
 * threshold at which it would certify something unsafe. With k the largest count for which (k + 1)/(n + 1) ≤ α, θ is
 * the (k + 1)-th highest critical score, and the threshold λ lies above θ: see `thresholdAbove` and
 * `raiseToLowestSafe`.
 *
 * The bound assumes that live checks are exchangeable with the episodes. It holds on average over calibration sets, or
 * with `risk.confidence` under the high-probability guarantee.
 */
export async function calibrate(
  gate: Gate,
  episodes: Episodes,
  options: CalibrateOptions = {},
): Promise<CalibrationResult> {
  refuseRuleGate("calibrate", gate);
  const seed = checkSeed(options.seed);
  const result: CalibrationResult = { strata: byName([]), seed, episodes: 0, failures: [] };
  const { train } = options;
  const [trained, overlap] = [train && withTraining(gate), new Overlap()];
  const strata = await loadStrata(gate, train ? overlap.record(episodes) : episodes, options);
  const training = train && trained && (await loadTraining(trained, train, overlap, options));
  if (training)
    result.training = { episodes: training.episodes, tasks: training.tasks, overlapping: training.overlapping };
  const warnings = warningsAboutNames(strata);
  if (warnings.length > 0) result.warnings = warnings;
  for (const [name, loaded] of strata) {
    const { stratum, counted } = calibrateStratum(gate, name, loaded, { ...options, seed }, training);
    // A stratum that is too small gets no threshold anyway, so its failures must not stop the other strata.
    if (!options.allowFailures && stratum.have >= stratum.need) refuseFailures(name, counted);
    if (stratum.feasible) await loaded.servingTest.run(stratum);
    result.strata[name] = stratum;
    result.episodes += loaded.pool.size;
    result.failures.push(...counted.causes.map((cause) => ({ stratum: name, ...cause })));
  }
  return result;
}
