import type { Bound } from "../decide/types.ts";
import { MargingateError } from "../errors.ts";
import { refuseRuleGate } from "../gate/combinations.ts";
import { type LimitName, limitsOf, limitValue } from "../gate/risk.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { BUILT_IN } from "../learned/features.ts";
import { type Importance, importances } from "../learned/model.ts";
import { type Random, seededRandom } from "../random.ts";
import { ActionTally } from "./action-tally.ts";
import { checkSeed } from "./calibrate.ts";
import { countEpisodes, refuseFailures } from "./episode-counts.ts";
import { type Estimate, type Estimates, estimate, estimateCosts } from "./estimate.ts";
import { fitter } from "./fit.ts";
import { episodesNeeded } from "./floor.ts";
import { boundPer } from "./limits/losses.ts";
import { type Episodes, type LoadOptions, loadStrata, warningsAboutNames } from "./load.ts";
import type { Pool } from "./pool.ts";
import { cachedStages, plainStages, Stage, type Stages } from "./stage.ts";
import { type ActionShares, byName } from "./stratum.ts";
import { checkLimitValue, sweepOf, sweptLimit, usualValues } from "./sweep.ts";
import { Tally } from "./tally.ts";
import { runTrial, type Trial, withLearnedScore } from "./trial.ts";
import { warningsAboutGaps } from "./warnings.ts";

export interface ReplayOptions extends LoadOptions {
  /** Default 50. */
  splits?: number;
  seed?: number;
  /** The share of episodes, or of groups, that each split holds out. Default 0.3. */
  heldOut?: number;
  /** The limit to try at other values. By default it is the gate's first. */
  sweep?: LimitName;
  /** The values to try, besides the gate's own. Default 0.01 to 0.2, or for a cost some multiples of its limit. */
  alphas?: readonly number[];
  /** Whether to try a learned score beside a margin gate's own. Default true. */
  learned?: boolean;
  onSplit?: (done: number, splits: number) => void;
}

export interface CalibratedEstimates extends Estimates {
  /** With `risk.cost`: the mean loss that it bounds. */
  cost?: Estimate;
  /** The mean loss when every decision has equal weight, even if the limit counts tasks. */
  costPerDecision?: Estimate;
}

/** Held-out results, for one stratum or for all together. */
export interface Comparison {
  episodes: number;
  /** 0 if no episode has a `group`. */
  groups: number;
  /** How many episodes or groups each split calibrates on and holds out, and the minimum for one stratum. */
  calibratedOn: number;
  heldOut: number;
  need: number;
  /** Whether every split gave thresholds. Where one did not, the gate is VOID and asks. */
  feasible: boolean;
  per: Bound["per"];
  /** The agent's first candidate always runs. */
  ungated: Estimates;
  /** A baseline that applies the rules, then trusts the best-fitting hypothesis alone. Null for a score gate. */
  likeliest: Estimates | null;
  gated: CalibratedEstimates;
  /** This gate, calibrated with its probes taken away. Null if it has none. */
  withoutProbing: CalibratedEstimates | null;
  /**
   * This gate with a learned score, over the first 20 splits. Null for a score gate, or if the score is already
   * learned.
   */
  learned: CalibratedEstimates | null;
  /**
   * For a learned score: results without each of the 20 strongest features. `gain` is the extra share of decisions that
   * is certified when the feature is present.
   */
  withoutFeature: (CalibratedEstimates & { name: string; gain: number })[];
  /** This gate's results at each value of the swept limit, in ascending order of `limit`. */
  sweep: (CalibratedEstimates & { alpha: number; limit: number; feasible: boolean })[];
  /** This gate's results by action, pooled over the splits. */
  byAction: ActionShares[];
}

export interface ReplayResult {
  risk: Risk;
  swept: LimitName;
  splits: number;
  seed: number;
  /** Every stratum's held-out decisions, pooled. */
  overall: Comparison;
  strata: Record<string, Comparison>;
  /** Warnings about near-identical names and about gaps in the episodes. Absent if there are none. */
  warnings?: string[];
}

const DEFAULT_ALPHAS = [0.01, 0.02, 0.05, 0.1, 0.2];
/** Each split costs several fits, and this comparison is only a rough guide. */
const LEARNED_SPLITS = 20;
const FEATURES_COMPARED = 20;
/** With many episodes each fit is slower, but fewer splits are needed. */
const featureSplits = (episodes: number) => Math.min(LEARNED_SPLITS, Math.ceil(50_000 / episodes));
/** Above this, keeping every step function would take more memory than the episodes do. */
const MOST_CACHED_EPISODES = 100_000;

function checkOptions(gate: Gate, { splits = 50, heldOut = 0.3, alphas, seed, sweep }: ReplayOptions) {
  if (!Number.isInteger(splits) || splits < 1) {
    throw new MargingateError("InvalidArgument", `splits must be a whole number from 1, not ${splits}`);
  }
  if (!(heldOut > 0 && heldOut < 1)) {
    throw new MargingateError("InvalidArgument", `heldOut must be a share between 0 and 1, not ${heldOut}`);
  }
  const swept = sweep ?? sweptLimit(gate.risk);
  if (swept !== "alpha" && !limitsOf(gate.risk).includes(swept)) {
    throw new MargingateError(
      "InvalidArgument",
      `the gate has no limit "${swept}" to sweep. Choose one of its limits: ${limitsOf(gate.risk).join(", ")}`,
    );
  }
  const values = alphas?.map((value) => checkLimitValue(gate.risk, swept, value));
  const risks = sweepOf(gate.risk, swept, values ?? usualValues(gate.risk, swept, DEFAULT_ALPHAS));
  return { splits, heldOut, swept, risks, seed: checkSeed(seed) };
}

interface Replayed {
  pool: Pool;
  heldOut: number;
  random: Random;
  /** By split. */
  trials: Trial[];
}

function compare(gate: Gate, strata: Replayed[], swept: LimitName, risks: Risk[], features: string[]): Comparison {
  const sum = (count: (stratum: Replayed) => number) => strata.reduce((total, stratum) => total + count(stratum), 0);
  const heldOut = sum((stratum) => stratum.heldOut);
  const grouped = strata.find(({ pool }) => pool.grouped);
  /**
   * Estimates over the splits for which `pick` gives a tally, with all strata pooled. Null if there is no such split.
   */
  const measure = (pick: (trial: Trial) => Tally | null, cost?: Risk["cost"]): CalibratedEstimates | null => {
    const bySplit: Tally[] = [];
    for (const [split, tally] of strata.flatMap(({ trials }) => [...trials.map(pick).entries()])) {
      if (tally) bySplit[split] = (bySplit[split] ?? new Tally("decision")).absorb(tally);
    }
    if (bySplit.length === 0) return null;
    return { ...estimate(bySplit, heldOut), ...(cost && estimateCosts(bySplit, heldOut, cost.max)) };
  };
  const { cost } = gate.risk;
  const sweep = risks.map((risk, at) => ({
    alpha: risk.alpha,
    limit: limitValue(risk, swept) ?? 1,
    feasible: strata.every(({ trials }) => trials.every((trial) => trial.sweep[at]?.feasible)),
    ...(measure((trial) => trial.sweep[at]?.tally as Tally, cost) as CalibratedEstimates),
  }));
  const { alpha: _, limit: __, feasible, ...gated } = sweep[risks.indexOf(gate.risk)] as (typeof sweep)[number];
  const own = risks.indexOf(gate.risk);
  const paired = measure((trial) => (trial.withoutFeature.length > 0 ? (trial.sweep[own]?.tally as Tally) : null));
  const withoutFeature = features.map((name, at) => {
    const without = measure((trial) => trial.withoutFeature[at] ?? null, cost) as CalibratedEstimates;
    return { name, gain: (paired?.certified.mean as number) - without.certified.mean, ...without };
  });
  const byAction = new ActionTally(gate.risk, "decision");
  for (const trial of strata.flatMap(({ trials }) => trials)) byAction.absorb(trial.byAction);
  return {
    episodes: sum(({ pool }) => pool.size),
    groups: grouped ? sum(({ pool }) => pool.units) : 0,
    calibratedOn: sum(({ pool }) => pool.units) - heldOut,
    heldOut,
    need: episodesNeeded(gate),
    feasible,
    per: grouped ? boundPer(gate.risk, grouped.pool) : "decision",
    ungated: measure((trial) => trial.ungated) as Estimates,
    likeliest: measure((trial) => trial.likeliest),
    gated,
    withoutProbing: measure((trial) => trial.withoutProbing, cost),
    learned: measure((trial) => trial.learned, cost),
    withoutFeature: withoutFeature.sort((a, b) => b.gain - a.gain),
    sweep,
    byAction: byAction.shares(),
  };
}

/** Calibrates on one side of many random splits and measures on the other. The gate's code runs once an episode. */
export async function replay(gate: Gate, episodes: Episodes, options: ReplayOptions = {}): Promise<ReplayResult> {
  refuseRuleGate("replay", gate);
  const { splits, heldOut, swept, risks, seed } = checkOptions(gate, options);
  const learned = options.learned === false ? null : withLearnedScore(gate);
  const loaded = [...(await loadStrata(gate, episodes, options))];
  const count = loaded.reduce((total, [, { pool }]) => total + pool.size, 0);
  if (count === 0) throw new MargingateError("InvalidArgument", "there are no episodes to replay");

  const keep = (given: Stages) => (count > MOST_CACHED_EPISODES ? given : cachedStages(given));
  const stages = keep(plainStages(gate));
  const likeliestStages = keep((episode) => new Stage(gate, episode, "likeliest"));
  const strata: [string, Replayed][] = [];
  const weighed: Importance[] = [];
  for (const [name, { pool, servingTest }] of loaded.filter(([, { pool }]) => pool.size > 0)) {
    if (pool.units >= episodesNeeded(gate)) {
      const { settings, thresholds } = fitter(gate, pool, stages, seededRandom(seed))(gate.risk);
      if (!options.allowFailures) refuseFailures(name, countEpisodes(pool, stages, settings));
      if (thresholds) await servingTest.run(thresholds);
      if (settings.learned) weighed.push(...importances(settings.learned));
    }
    const held = Math.max(Math.round(pool.units * heldOut), 1);
    strata.push([name, { pool, heldOut: held, random: seededRandom(seed), trials: [] }]);
  }
  const strongest = weighed.sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight)).map(({ name }) => name);
  const features = [...new Set(strongest)].filter((name) => !name.startsWith(BUILT_IN)).slice(0, FEATURES_COMPARED);
  for (let split = 1; split <= splits; split++) {
    const plan = {
      ...{ risks, stages, likeliestStages, learned: split <= LEARNED_SPLITS ? learned : null },
      features: split <= featureSplits(count) ? features : [],
    };
    for (const [, { pool, heldOut: held, random, trials }] of strata) {
      trials.push(runTrial(gate, pool.split(held, random), plan, Math.floor(random() * 2 ** 32)));
    }
    options.onSplit?.(split, splits);
  }
  const all = strata.map(([, stratum]) => stratum);
  const warnings = [
    ...warningsAboutNames(new Map(loaded)),
    ...loaded.flatMap(([, { gaps }]) => warningsAboutGaps(gaps)),
  ];
  return {
    ...(warnings.length > 0 && { warnings }),
    risk: gate.risk,
    swept,
    splits,
    seed,
    overall: compare(gate, all, swept, risks, features),
    strata: byName(strata.map(([name, stratum]) => [name, compare(gate, [stratum], swept, risks, features)])),
  };
}
