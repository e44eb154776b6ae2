import type { Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";
import { kthLargest } from "../kernel/statistics.ts";
import type { Random } from "../random.ts";
import { AlphaLimit, boundPer } from "./alpha-limit.ts";
import { allowedLosses, firstPartSize, inExpectation } from "./floor.ts";
import { knownActions } from "./known-actions.ts";
import type { Pool } from "./pool.ts";
import type { Stages } from "./stage.ts";
import { Table } from "./table.ts";

const AUTO_DELTAS = [0.02, 0.05, 0.075, 0.1, 0.125, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5];
const FALLBACK_DELTA = 0.05;
const OUT_OF_DISTRIBUTION_DELTA = 0.01;
/** Tuning has no bearing on validity, and more episodes than this would hardly change its choice. */
const MOST_TUNING_EPISODES = 20_000;

/** What the first part settles. */
interface Settings {
  /** Null for a gate with no hypotheses. */
  delta: number | null;
  tau: number;
  tauOod: number;
  probing: boolean;
}

export interface Fit {
  thresholds: Settings & Thresholds & { theta: number; per: NonNullable<Thresholds["per"]> };
  /** Of the second part. */
  table: Table;
  limit: AlphaLimit;
}

/** The value that a further one exceeds with probability at most `delta`. */
function conformalQuantile(values: Float64Array, delta: number): number {
  const above = allowedLosses(values.length, inExpectation(delta));
  return above < 0 ? Infinity : kthLargest(values, above);
}

function certifiedShare(gate: Gate, pool: Pool, stages: Stages, settings: Settings): number {
  const table = new Table(gate, pool, stages, settings, settings.probing);
  const threshold = new AlphaLimit(gate, table).threshold(gate.risk.alpha);
  return threshold && threshold.lambda < Infinity ? table.ratesUnder(gate, threshold).certified : 0;
}

function tune(gate: Gate, first: Pool, stages: Stages, random: Random, mayProbe: boolean): Settings {
  if (gate.kind === "score" || !gate.hypotheses)
    return { delta: null, tau: Infinity, tauOod: Infinity, probing: false };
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
  const distinct = (delta === "auto" ? AUTO_DELTAS.map(at) : [fallback]).filter(
    ({ tau }, position, all) => tau !== all[position - 1]?.tau,
  );
  const options = distinct.flatMap((settings) => (canProbe ? [settings, { ...settings, probing: true }] : [settings]));
  if (delta !== "auto" && !canProbe) return fallback;

  const share = Math.min(1, MOST_TUNING_EPISODES / Math.max(first.size, 1));
  const [trial] = first.split(Math.ceil(first.units * share), random);
  const shares = options.map((settings) => certifiedShare(gate, trial, stages, settings));
  const most = Math.max(...shares);
  return most > 0 ? (options[shares.indexOf(most)] as Settings) : fallback;
}

/** Calibrates one stratum. Null if it has too few units, or none that got as far as a score. */
export function fitPool(gate: Gate, pool: Pool, stages: Stages, random: Random, mayProbe = true): Fit | null {
  const [first, second] = pool.split(firstPartSize(gate, pool.units), random);
  const settings = tune(gate, first, stages, random, mayProbe);
  const table = new Table(gate, second, stages, settings, settings.probing);
  const limit = new AlphaLimit(gate, table);
  const threshold = table.assessed > 0 && limit.threshold(gate.risk.alpha);
  if (!threshold) return null;
  const actions = knownActions(gate, pool);
  const thresholds = { ...settings, ...threshold, per: boundPer(gate.risk, pool), ...(actions && { actions }) };
  return { thresholds, table, limit };
}
