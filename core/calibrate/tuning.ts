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
/** Each costs a fit, and a learned score depends on the plausible set far less. */
const LEARNED_DELTAS = [0.02, 0.05, 0.15];
const FALLBACK_DELTA = 0.05;
const OUT_OF_DISTRIBUTION_DELTA = 0.01;
/** Tuning and learning have no bearing on validity, and more episodes than this would hardly change what they find. */
const MOST_TUNING_EPISODES = 20_000;

/** What the first part settles. */
export interface Settings {
  /** Null for a gate with no hypotheses. */
  delta: number | null;
  tau: number;
  tauOod: number;
  probing: boolean;
  learned?: LearnedModel;
}

/** What to take away from the gate, to see what it is worth. */
export interface Variant {
  mayProbe?: boolean;
  /** A feature's name. */
  without?: string;
}

/** The value that a further one exceeds with probability at most `delta`. */
function conformalQuantile(values: Float64Array, delta: number): number {
  const above = allowedLosses(values.length, inExpectation(delta));
  return above < 0 ? Infinity : kthLargest(values, above);
}

/** What there is to choose between, and what to take if nothing certifies. */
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

/** All that is done with the first part. What does not depend on the limits' values is worked out once. */
export function tuning(gate: Gate, first: Pool, stages: Stages, random: Random, { mayProbe = true, without }: Variant) {
  const { options, fallback } = optionsOf(gate, first, mayProbe);
  const isRead = options.length > 0 || scorerOf(gate).isFitted;
  const share = Math.min(1, MOST_TUNING_EPISODES / Math.max(first.size, 1));
  const pool = isRead ? first.split(Math.ceil(first.units * share), random)[0] : first;
  const trials = new Map<Settings, Limits>();
  /** By τ. */
  const learnings = new Map<number, Learning>();

  /** The settings that certify most of the first part under `risk`. The same choice gives the same object. */
  function choose(risk: Risk): Settings {
    const shares = options.map((settings) => {
      const limits = trialOf(settings);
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

  /** The first part under `settings`. A learned score is out of fold. */
  function trialOf(settings: Settings): Limits {
    return cached(trials, settings, () => {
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
