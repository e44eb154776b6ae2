import { afterProbe, calibratedLambda, criteriaOf, mayProbe, withholding } from "../decide/ending.ts";
import type { Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";
import { isPlaceholder } from "./known-actions.ts";
import { ASKED, type Result } from "./result.ts";
import type { Scoring } from "./scorecard.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import { type Interval, type Stage, type Stages, withLoss } from "./stage.ts";

/** The episode that followed the probe that `first` names; undefined if there is none to use. */
export function secondStageOf({ extras }: ScoredEpisode, { probe }: Pick<Stage, "probe">): ScoredEpisode | undefined {
  const next = probe === null ? undefined : extras?.afterProbe?.[probe];
  return next?.shape.labels ? next : undefined;
}

/** A score of +∞ leaves no threshold at which to probe. */
export function canProbe({ probe, intervals }: Stage): boolean {
  return probe !== null && intervals.at(-1)?.score === undefined;
}

/**
 * The second stages that might follow if a hazard or rule that the episode lacks the data for had fired. Removing a
 * candidate can cause a probe at a lower threshold, or a different probe. An undefined entry is an unknown second
 * stage.
 */
export function possibleSecondStages(episode: ScoredEpisode, first: Stage): (ScoredEpisode | undefined)[] {
  if (episode.shape.exposure?.probes === "unplanned") return [undefined];
  return first.possibleProbes?.map((probe) => secondStageOf(episode, { probe })) ?? [];
}

/** A loss with an unknown stake counts as the largest stake. */
function fullLoss({ risk }: Gate): Pick<Result, "loss" | "cost"> {
  return { loss: true, cost: risk.cost?.max ?? 0 };
}

/**
 * An episode's result at every finite threshold. Above the first stage's scores, the result comes from the second
 * stage.
 */
export function stepFunction(
  gate: Gate,
  stages: Stages,
  episode: ScoredEpisode,
  first: Stage,
  scoring: Scoring,
  probing: boolean,
): Interval[] {
  if (!probing) return first.intervals;
  let intervals = canProbe(first) ? throughProbe(gate, stages, episode, first, scoring) : first.intervals;
  if (!episode.shape.exposure) return intervals;
  // Up to the least score, whichever candidate is left gets certified.
  const least = episode.shape.exposure.probes === "planned" ? Math.min(...first.scores) : -Infinity;
  for (const next of possibleSecondStages(episode, first)) {
    const isLost = !next || next.shape.probeUnsafe;
    const later = isLost ? [{ upTo: Number.MAX_VALUE, ...fullLoss(gate) }] : stages(next, scoring).intervals;
    for (const { upTo, loss, cost } of later) if (loss && upTo > least) intervals = withLoss(intervals, upTo, cost);
  }
  return intervals;
}

function throughProbe(gate: Gate, stages: Stages, episode: ScoredEpisode, first: Stage, scoring: Scoring): Interval[] {
  const reached = first.intervals.slice(0, -1);
  const next = secondStageOf(episode, first);
  // The probe's outcome is unknown, so it counts as a loss.
  if (!next)
    return [...reached, { ...ASKED, upTo: Number.MAX_VALUE, score: undefined, probed: true, ...fullLoss(gate) }];
  const best = reached.at(-1)?.upTo ?? -Infinity;
  const harm = next.shape.probeUnsafe && { unsafe: true, ...fullLoss(gate) };
  const later = stages(next, scoring).intervals.filter(({ upTo }) => upTo > best);
  return [...reached, ...later.map((interval) => ({ ...interval, probed: true, ...harm }))];
}

/** What a VALID gate with these thresholds does with an episode. */
export function resultAt(
  gate: Gate,
  stages: Stages,
  episode: ScoredEpisode,
  first: Stage,
  thresholds: Thresholds,
): Result {
  const criteria = criteriaOf(gate, thresholds, calibratedLambda(gate, thresholds, episode.weight));
  if (criteria.lambda === Infinity) return first.closed;
  const intervals = stepFunction(gate, stages, episode, first, thresholds, mayProbe(criteria));
  const reached = intervals.find(({ upTo }) => upTo >= criteria.lambda) as Interval;
  const { byScore, action, score, probed } = reached;
  if (!byScore) return reached;
  let held = probed ? afterProbe(criteria) : criteria;
  if (held.actions?.size && isPlaceholder(gate, action as string)) held = { ...held, actions: undefined };
  if (withholding(gate, held, action as string, score as number).length === 0) return reached;
  const harm = probed && secondStageOf(episode, first)?.shape.probeUnsafe && { unsafe: true, ...fullLoss(gate) };
  return { ...ASKED, probed, ...harm };
}
