import type { Gate, Risk } from "../gate/types.ts";
import { kthLargest } from "../kernel/statistics.ts";
import type { LearnedModel } from "../learned/model.ts";
import type { Random } from "../random.ts";
import { scorerOf } from "../scorers/index.ts";
import { cached } from "./cached.ts";
import { allowedLosses, inExpectation } from "./floor.ts";
import { type Learning, learn } from "./learning.ts";
import { type Limits, limitsOn } from "./limits/limits.ts";
import { certifiedLimit } from "./limits/of-certified.ts";
import type { Pool } from "./pool.ts";
import type { Stages } from "./stage.ts";
import { Table } from "./table.ts";

const AUTO_DELTAS = [0.02, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5];
/** Fewer values, because each costs a fit and a learned score depends far less on the plausible set. */
const LEARNED_DELTAS = [0.02, 0.05, 0.15];
const FALLBACK_DELTA = 0.05;
const OUT_OF_DISTRIBUTION_DELTA = 0.01;
/** Tuning and learning do not affect the guarantee, and more episodes than this would hardly change their results. */
const MOST_TUNING_EPISODES = 20_000;

/** The settings that are tuned on the first part of the episodes. */
export interface Settings {
  /** Null for a gate with no hypotheses. */
  delta: number | null;
  tau: number;
  tauOod: number;
  probing: boolean;
  learned?: LearnedModel;
}

/** What to remove from the gate, so that replay can measure its contribution. */
export interface Variant {
  mayProbe?: boolean;
  /** A feature's name. */
  without?: string;
}

/** The conformal quantile: a new value exceeds it with probability at most `delta`. */
function conformalQuantile(values: Float64Array, delta: number): number {
  const above = allowedLosses(values.length, inExpectation(delta));
  return above < 0 ? Infinity : kthLargest(values, above);
}

/** The settings to choose between, and the fallback if none of them certifies anything. */
function optionsOf(gate: Gate, first: Pool, mayProbe: boolean): { options: Settings[]; fallback: Settings } {
  if (!gate.hypotheses) {
    return { options: [], fallback: { delta: null, tau: Infinity, tauOod: Infinity, probing: false } };
  }
  const trueScores = new Float64Array(first.size);
  const bestScores = new Float64Array(first.size);
  let labelled = 0;
  let proposed = 0;
  let canProbe = false;
  first.forEach(({ trueScore, bestScore, extras }) => {
    if (trueScore !== null) trueScores[labelled++] = trueScore;
    if (bestScore !== null) bestScores[proposed++] = bestScore;
    if (extras?.afterProbe) canProbe = mayProbe;
  });
  const tauOod = conformalQuantile(bestScores.subarray(0, proposed), OUT_OF_DISTRIBUTION_DELTA);
  const at = (delta: number): Settings => ({
    delta,
    tau: conformalQuantile(trueScores.subarray(0, labelled), delta),
    tauOod,
    probing: false,
  });

  const { delta } = gate.risk;
  const fallback = at(delta === "auto" ? FALLBACK_DELTA : delta);
  if (delta !== "auto" && !canProbe) return { options: [], fallback };
  const distinct = (
    delta === "auto" ? (scorerOf(gate).isFitted ? LEARNED_DELTAS : AUTO_DELTAS).map(at) : [fallback]
  ).filter(({ tau }, position, all) => tau !== all[position - 1]?.tau);
  const options = distinct.flatMap((settings) => (canProbe ? [settings, { ...settings, probing: true }] : [settings]));
  return { options, fallback };
}

/**
 * Tunes the gate on the first part of the episodes, and returns a function that picks the settings for a given `risk`.
 *
 * τ is the conformal quantile of the true families' scores at miss rate δ. τ_ood is the conformal quantile of each
 * episode's best score at 1%. With `risk.delta: "auto"`, each δ from 0.02 to 0.5 is tried with and without probing, and
 * the combination that certifies most wins. Work that does not depend on the limits' values is cached.
 */
export function tuning(gate: Gate, first: Pool, stages: Stages, random: Random, { mayProbe = true, without }: Variant) {
  const { options, fallback } = optionsOf(gate, first, mayProbe);
  const isRead = options.length > 0 || scorerOf(gate).isFitted;
  const share = Math.min(1, MOST_TUNING_EPISODES / Math.max(first.size, 1));
  const pool = isRead ? first.split(Math.ceil(first.units * share), random)[0] : first;
  const limitsBySettings = new Map<Settings, Limits>();
  /** By τ. */
  const learnings = new Map<number, Learning>();

  /** The settings that certify most of the first part under `risk`. The same choice gives the same object. */
  function choose(risk: Risk): Settings {
    const shares = options.map((settings) => {
      const limits = limitsUnder(settings);
      const { threshold } = limits.choose(risk, true);
      return threshold && threshold.lambda < Infinity
        ? limits.table.ratesUnder({ ...gate, risk }, threshold).certified
        : 0;
    });
    const most = Math.max(...shares);
    const chosen = most > 0 ? (options[shares.indexOf(most)] as Settings) : fallback;
    if (scorerOf(gate).isFitted) chosen.learned ??= learningOf(chosen).model;
    return chosen;
  }

  /** The limits on the first part under `settings`. A learned score is evaluated out of fold. */
  function limitsUnder(settings: Settings): Limits {
    return cached(limitsBySettings, settings, () => {
      const scored = scorerOf(gate).isFitted ? learningOf(settings).outOfFold : stages;
      const table = new Table(gate, pool, scored, settings, settings.probing);
      const certified = gate.risk.ofCertified === undefined ? null : certifiedLimit(gate, table, null);
      return limitsOn(gate, table, certified);
    });
  }

  function learningOf({ tau, tauOod }: Settings): Learning {
    return cached(learnings, tau, () =>
      learn(gate, pool, { tau, tauOod }, [...learnings.values()][0]?.penalty, without),
    );
  }

  return choose;
}
