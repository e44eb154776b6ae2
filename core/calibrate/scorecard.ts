import type { Scorecard } from "../decide/ending.ts";
import { type Grid, shapeOf } from "../decide/grid.ts";
import { type PlausibleSet, plausibleSet } from "../decide/hypotheses.ts";
import type { Plan } from "../decide/plan.ts";
import { chooseProbe } from "../decide/probes.ts";
import { rankingOf } from "../decide/ranking.ts";
import type { ReasonCode } from "../decide/steps.ts";
import type { Thresholds } from "../decide/types.ts";
import { messageOf } from "../errors.ts";
import type { Gate, MarginGate } from "../gate/types.ts";
import { type GridShape, INVALID_GRID, rankGrid } from "../kernel/scoring.ts";
import type { FeatureRow } from "../learned/features.ts";
import type { Predictions } from "../learned/margin-features.ts";
import { scorerOf } from "../scorers/index.ts";
import { combineMargins } from "../scorers/margin.ts";
import type { ScoredEpisode } from "./scored-episode.ts";

/** The parts of a calibration that the scores depend on. */
export type Scoring = Pick<Thresholds, "tau" | "tauOod" | "learned">;

export interface KeptScorecard extends Scorecard {
  error?: string;
  /** The features of each scored candidate, if the score is learned. */
  features?: FeatureRow[];
  /** The probes that might be chosen if some candidates or probes were removed, where that cannot be ruled out. */
  possibleProbes?: number[];
}

/**
 * The probes that tell some disagreeing hypotheses apart. Removing candidates only removes disagreements, so no other
 * probe could be chosen.
 */
function usefulProbes(
  probing: MarginGate["probing"],
  plan: Plan,
  shape: GridShape,
  grid: Pick<Grid, "margins" | "observations">,
): number[] {
  const lenient = { ...probing, minResolved: 0 };
  return plan.probes.filter((_, index) => {
    const alone = grid.observations.map((seen, other) => (other === index ? seen : []));
    return chooseProbe(lenient, plan, shape, grid.margins, alone) !== null;
  });
}

function predictionsOf(episode: ScoredEpisode, proposed: { advisory: boolean; score: number }[]): Predictions {
  const { positions, ordinary } = plausibleSet(proposed, {}) as PlausibleSet;
  return {
    hypotheses: positions.map((position) => proposed[position] as { score: number }),
    ordinary,
    family: episode.bestFamily,
    margins: episode.margins(positions),
  };
}

/**
 * Rebuilds a live check's scorecard from the stored margins. With "likeliest", only the best-fitting hypothesis counts.
 */
export function scorecardOf(gate: Gate, episode: ScoredEpisode, scoring: Scoring | "likeliest"): KeptScorecard {
  const { names, plan, advisory, error: cause = "a margin is not a number" } = episode.shape;
  const unscored = (obstacle: ReasonCode | null, error?: string) => ({
    ...{ names, plan, ranking: null, stakes: null },
    ...{ obstacle, error },
  });
  if (plan?.settled) return unscored(null);
  if (!plan || !advisory) return unscored("COMPONENT_FAILED", cause);
  const likeliest = scoring === "likeliest";
  const proposed = episode.proposed();
  const set = plausibleSet(proposed, likeliest ? { tau: episode.bestScore as number } : scoring);
  if (typeof set === "string") return unscored(set);
  const positions = likeliest ? set.positions.slice(0, 1) : set.positions;
  const shape = shapeOf(plan, positions.length, likeliest ? 1 : set.ordinary);
  const { margins, scores, ceilings, first } = rankGrid(episode.margins(positions), shape, Infinity);
  if (first === INVALID_GRID) return unscored("COMPONENT_FAILED", cause);
  const grid = { margins, scores, ceilings, first, observations: episode.observations(positions) };
  const scorer = scorerOf(gate);
  const isFitted = !likeliest && scorer.isFitted;
  const predictions = isFitted && gate.model ? predictionsOf(episode, proposed) : undefined;
  if (predictions?.margins.some(Number.isNaN)) return unscored("COMPONENT_FAILED", cause);
  try {
    const measurements = {
      plan,
      shape,
      grid,
      plausible: episode.hypotheses(positions),
      ownFeatures: isFitted ? episode.features() : null,
      predictions: predictions && (() => predictions),
    };
    const scored = likeliest ? combineMargins(gate, measurements) : scorer.score(gate, measurements, scoring.learned);
    const ranking = rankingOf(gate, measurements, scored.scores, Infinity);
    const isOpen = episode.shape.exposure?.probes === "planned";
    const possibleProbes = isOpen && gate.probing ? usefulProbes(gate.probing, plan, shape, grid) : undefined;
    return {
      names,
      plan,
      ranking,
      stakes: episode.stakes(),
      obstacle: null,
      features: scored.features,
      possibleProbes,
    };
  } catch (thrown) {
    return unscored("COMPONENT_FAILED", `${isFitted ? "features" : "aggregate"}: ${messageOf(thrown)}`);
  }
}
