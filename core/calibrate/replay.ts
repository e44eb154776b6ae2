import type { Bound } from "../decide/types.ts";
import { MargingateError } from "../errors.ts";
import { refuseRuleGate } from "../gate/combinations.ts";
import { type LimitName, limitValue } from "../gate/risk.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { type Random, seededRandom } from "../random.ts";
import { ActionTally } from "./action-tally.ts";
import { checkSeed } from "./calibrate.ts";
import { refuseFailures, takeCensus } from "./census.ts";
import { type Estimate, type Estimates, estimate, estimateCost } from "./estimate.ts";
import { Fitter } from "./fit.ts";
import { checkAlpha, episodesNeeded } from "./floor.ts";
import { boundPer } from "./limits/losses.ts";
import { type Episodes, type LoadOptions, loadStrata, warningsAboutNames } from "./load.ts";
import type { Pool } from "./pool.ts";
import { cachedStages, plainStages, Stage, type Stages } from "./stage.ts";
import { type ActionShares, byName } from "./stratum.ts";
import { sweepOf, sweptLimit } from "./sweep.ts";
import { Tally } from "./tally.ts";
import { hasProbes, runTrial, type Trial, withLearnedScore } from "./trial.ts";
import { warningsAboutGaps } from "./warnings.ts";

export interface ReplayOptions extends LoadOptions {
  /** Default 50. */
  splits?: number;
  seed?: number;
  /** The share of episodes, or of groups, that each split holds out. Default 0.3. */
  heldOut?: number;
  /** The sweep, to which the gate's own α is added. By default the gate's first limit varies: a share from 0.01 to 0.2. */
  alphas?: readonly number[];
  /** Whether to try a learned score beside a margin gate's own. Default true. */
  learned?: boolean;
  onSplit?: (done: number, splits: number) => void;
}

export interface CalibratedEstimates extends Estimates {
  /** With `risk.cost`: the mean loss that it bounds. */
  cost?: Estimate;
  /** The same with every decision weighing alike. */
  costPerDecision?: Estimate;
}

/** Held-out results, for one stratum or for all together. */
export interface Comparison {
  episodes: number;
  /** 0 if no episode has a `group`. */
  groups: number;
  /** Episodes or groups in each split's two sides, and how many calibration needs for each stratum. */
  calibratedOn: number;
  heldOut: number;
  need: number;
  /** Whether every split gave thresholds. Where one did not, the gate is VOID and asks. */
  feasible: boolean;
  per: Bound["per"];
  /** The agent's first candidate always runs. */
  ungated: Estimates;
  /** The same rules, then any margin of 0 or more under the best-fitting hypothesis. Null for a score gate. */
  likeliest: Estimates | null;
  gated: CalibratedEstimates;
  /** This gate, calibrated with its probes taken away. Null if it has none. */
  withoutProbing: CalibratedEstimates | null;
  /** This gate with a learned score, over the first 20 splits. Null unless it is a margin gate that has none. */
  learned: CalibratedEstimates | null;
  /** This gate at each `limit`, ascending: the value of the one that is swept. */
  sweep: (CalibratedEstimates & { alpha: number; limit: number; feasible: boolean })[];
  /** This gate, pooled over the splits. */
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
  /** Names that differ only in spelling, and what rules read and the episodes lack. Absent if there is nothing. */
  warnings?: string[];
}

const DEFAULT_ALPHAS = [0.01, 0.02, 0.05, 0.1, 0.2];
/** Each costs several fits, and the comparison is only a pointer. */
const LEARNED_SPLITS = 20;
/** Above this, keeping every step function would take more memory than the episodes do. */
const MOST_CACHED_EPISODES = 100_000;

function checkOptions(gate: Gate, { splits = 50, heldOut = 0.3, alphas, seed }: ReplayOptions) {
  if (!Number.isInteger(splits) || splits < 1) {
    throw new MargingateError("InvalidArgument", `splits must be a whole number from 1, not ${splits}`);
  }
  if (!(heldOut > 0 && heldOut < 1)) {
    throw new MargingateError("InvalidArgument", `heldOut must be a share between 0 and 1, not ${heldOut}`);
  }
  const swept = alphas?.length ? "alpha" : sweptLimit(gate.risk);
  const risks =
    alphas?.length === 0 ? [gate.risk] : sweepOf(gate.risk, swept, alphas?.map(checkAlpha) ?? DEFAULT_ALPHAS);
  return { splits, heldOut, swept, risks, seed: checkSeed(seed) };
}

interface Replayed {
  pool: Pool;
  heldOut: number;
  random: Random;
  /** By split. */
  trials: Trial[];
}

interface Sweep {
  swept: LimitName;
  risks: Risk[];
  splits: number;
  learnedSplits: number;
}

function compare(gate: Gate, strata: Replayed[], { swept, risks, splits, learnedSplits }: Sweep): Comparison {
  const sum = (count: (stratum: Replayed) => number) => strata.reduce((total, stratum) => total + count(stratum), 0);
  const heldOut = sum((stratum) => stratum.heldOut);
  const grouped = strata.find(({ pool }) => pool.grouped);
  const bySplit = (pick: (trial: Trial) => Tally, length = splits) =>
    Array.from({ length }, (_, split) =>
      strata.reduce((total, { trials }) => total.absorb(pick(trials[split] as Trial)), new Tally("decision")),
    );
  const pooled = (pick: (trial: Trial) => Tally) => estimate(bySplit(pick), heldOut);
  const calibrated = (pick: (trial: Trial) => Tally, length?: number): CalibratedEstimates => {
    const [tallies, { cost }] = [bySplit(pick, length), gate.risk];
    if (!cost) return estimate(tallies, heldOut);
    const lost = (key: "cost" | "costPerDecision") =>
      estimateCost(
        tallies.map((tally) => tally[key]),
        heldOut,
        cost.max,
      );
    return { ...estimate(tallies, heldOut), cost: lost("cost"), costPerDecision: lost("costPerDecision") };
  };
  const sweep = risks.map((risk, at) => ({
    alpha: risk.alpha,
    limit: limitValue(risk, swept) ?? 1,
    feasible: strata.every(({ trials }) => trials.every((trial) => trial.sweep[at]?.feasible)),
    ...calibrated((trial) => trial.sweep[at]?.tally as Tally),
  }));
  const { alpha: _, limit: __, feasible, ...gated } = sweep[risks.indexOf(gate.risk)] as (typeof sweep)[number];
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
    ungated: pooled((trial) => trial.ungated),
    likeliest: gate.kind === "margin" ? pooled((trial) => trial.likeliest) : null,
    gated,
    withoutProbing: hasProbes(gate) ? calibrated((trial) => trial.withoutProbing) : null,
    learned: learnedSplits > 0 ? calibrated((trial) => trial.learned, learnedSplits) : null,
    sweep,
    byAction: byAction.shares(),
  };
}

/** Calibrates on one side of many random splits and measures on the other. The gate's code runs once an episode. */
export async function replay(gate: Gate, episodes: Episodes, options: ReplayOptions = {}): Promise<ReplayResult> {
  refuseRuleGate("replay", gate);
  const { splits, heldOut, swept, risks, seed } = checkOptions(gate, options);
  const learned = options.learned === false ? null : withLearnedScore(gate);
  const learnedSplits = learned ? Math.min(splits, LEARNED_SPLITS) : 0;
  const loaded = [...(await loadStrata(gate, episodes, options))];
  const count = loaded.reduce((total, [, { pool }]) => total + pool.size, 0);
  if (count === 0) throw new MargingateError("InvalidArgument", "there are no episodes to replay");

  const keep = (given: Stages) => (count > MOST_CACHED_EPISODES ? given : cachedStages(given));
  const stages = keep(plainStages(gate));
  const likeliestStages = keep((episode) => new Stage(gate, episode, "likeliest"));
  const strata: [string, Replayed][] = [];
  for (const [name, { pool, trial }] of loaded.filter(([, { pool }]) => pool.size > 0)) {
    if (pool.units >= episodesNeeded(gate)) {
      const { settings, thresholds } = new Fitter(gate, pool, stages, seededRandom(seed)).fit();
      if (!options.allowFailures) refuseFailures(name, takeCensus(pool, stages, settings));
      if (thresholds) await trial.run(thresholds);
    }
    const held = Math.max(Math.round(pool.units * heldOut), 1);
    strata.push([name, { pool, heldOut: held, random: seededRandom(seed), trials: [] }]);
  }
  for (let split = 1; split <= splits; split++) {
    const plan = { risks, stages, likeliestStages, learned: split <= learnedSplits ? learned : null };
    for (const [, { pool, heldOut: held, random, trials }] of strata) {
      trials.push(runTrial(gate, pool.split(held, random), plan, Math.floor(random() * 2 ** 32)));
    }
    options.onSplit?.(split, splits);
  }
  const sweep = { swept, risks, splits, learnedSplits };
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
    overall: compare(gate, all, sweep),
    strata: byName(strata.map(([name, stratum]) => [name, compare(gate, [stratum], sweep)])),
  };
}
