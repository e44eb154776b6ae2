import type { Bound } from "../decide/types.ts";
import { MargingateError } from "../errors.ts";
import type { Gate, Risk } from "../gate/types.ts";
import { type Random, seededRandom } from "../random.ts";
import { boundPer } from "./alpha-limit.ts";
import { checkSeed } from "./calibrate.ts";
import { refuseFailures, takeCensus } from "./census.ts";
import { type Estimates, estimate } from "./estimate.ts";
import { fitPool } from "./fit.ts";
import { checkAlpha, episodesNeeded } from "./floor.ts";
import { type Episodes, type LoadOptions, loadStrata } from "./load.ts";
import type { Pool } from "./pool.ts";
import { cachedStages, plainStages, Stage, type Stages } from "./stage.ts";
import { byName } from "./stratum.ts";
import { Tally } from "./tally.ts";
import { hasProbes, runTrial, type Trial } from "./trial.ts";

export interface ReplayOptions extends LoadOptions {
  /** Default 50. */
  splits?: number;
  seed?: number;
  /** The share of episodes, or of groups, that each split holds out. Default 0.3. */
  heldOut?: number;
  /** The sweep, to which the gate's own α is added. Default 0.01, 0.02, 0.05, 0.1 and 0.2. */
  alphas?: readonly number[];
  onSplit?: (done: number, splits: number) => void;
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
  gated: Estimates;
  /** This gate, calibrated with its probes taken away. Null if it has none. */
  withoutProbing: Estimates | null;
  /** This gate at each α, ascending. */
  sweep: (Estimates & { alpha: number; feasible: boolean })[];
}

export interface ReplayResult {
  risk: Risk;
  splits: number;
  seed: number;
  /** Every stratum's held-out decisions, pooled. */
  overall: Comparison;
  strata: Record<string, Comparison>;
}

const DEFAULT_ALPHAS = [0.01, 0.02, 0.05, 0.1, 0.2];
/** Above this, keeping every step function would take more memory than the episodes do. */
const MOST_CACHED_EPISODES = 100_000;

function checkOptions(gate: Gate, { splits = 50, heldOut = 0.3, alphas = DEFAULT_ALPHAS, seed }: ReplayOptions) {
  if (!Number.isInteger(splits) || splits < 1) {
    throw new MargingateError("InvalidArgument", `splits must be a whole number from 1, not ${splits}`);
  }
  if (!(heldOut > 0 && heldOut < 1)) {
    throw new MargingateError("InvalidArgument", `heldOut must be a share between 0 and 1, not ${heldOut}`);
  }
  const sweep = [...new Set([gate.risk.alpha, ...alphas.map(checkAlpha)])].sort((a, b) => a - b);
  return { splits, heldOut, alphas: sweep, seed: checkSeed(seed) };
}

interface Replayed {
  pool: Pool;
  heldOut: number;
  random: Random;
  /** By split. */
  trials: Trial[];
}

function compare(gate: Gate, strata: Replayed[], alphas: number[], splits: number): Comparison {
  const sum = (count: (stratum: Replayed) => number) => strata.reduce((total, stratum) => total + count(stratum), 0);
  const heldOut = sum((stratum) => stratum.heldOut);
  const grouped = strata.find(({ pool }) => pool.grouped);
  const pooled = (pick: (trial: Trial) => Tally) => {
    const bySplit = Array.from({ length: splits }, (_, split) =>
      strata.reduce((total, { trials }) => total.absorb(pick(trials[split] as Trial)), new Tally("decision")),
    );
    return estimate(bySplit, heldOut);
  };
  const sweep = alphas.map((alpha, at) => ({
    alpha,
    feasible: strata.every(({ trials }) => trials.every((trial) => trial.sweep[at]?.feasible)),
    ...pooled((trial) => trial.sweep[at]?.tally as Tally),
  }));
  const { alpha: _, feasible, ...gated } = sweep[alphas.indexOf(gate.risk.alpha)] as (typeof sweep)[number];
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
    withoutProbing: hasProbes(gate) ? pooled((trial) => trial.withoutProbing) : null,
    sweep,
  };
}

/** Calibrates on one side of many random splits and measures on the other. The gate's code runs once an episode. */
export async function replay(gate: Gate, episodes: Episodes, options: ReplayOptions = {}): Promise<ReplayResult> {
  const { splits, heldOut, alphas, seed } = checkOptions(gate, options);
  const loaded = [...(await loadStrata(gate, episodes, options))];
  const count = loaded.reduce((total, [, { pool }]) => total + pool.size, 0);
  if (count === 0) throw new MargingateError("InvalidArgument", "there are no episodes to replay");

  const keep = (given: Stages) => (count > MOST_CACHED_EPISODES ? given : cachedStages(given));
  const stages = keep(plainStages(gate));
  const likeliestStages = keep((episode) => new Stage(gate, episode, "likeliest"));
  const strata: [string, Replayed][] = [];
  for (const [name, { pool, trial }] of loaded.filter(([, { pool }]) => pool.size > 0)) {
    if (pool.units >= episodesNeeded(gate)) {
      const fit = fitPool(gate, pool, stages, seededRandom(seed));
      if (!options.allowFailures) refuseFailures(name, takeCensus(pool, stages, fit?.thresholds ?? {}));
      if (fit) await trial.run(fit.thresholds);
    }
    const held = Math.max(Math.round(pool.units * heldOut), 1);
    strata.push([name, { pool, heldOut: held, random: seededRandom(seed), trials: [] }]);
  }
  for (let split = 1; split <= splits; split++) {
    for (const [, { pool, heldOut: held, random, trials }] of strata) {
      trials.push(
        runTrial(gate, pool.split(held, random), alphas, { stages, likeliestStages }, Math.floor(random() * 2 ** 32)),
      );
    }
    options.onSplit?.(split, splits);
  }
  const all = strata.map(([, stratum]) => stratum);
  return {
    risk: gate.risk,
    splits,
    seed,
    overall: compare(gate, all, alphas, splits),
    strata: byName(strata.map(([name, stratum]) => [name, compare(gate, [stratum], alphas, splits)])),
  };
}
