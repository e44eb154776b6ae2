import { calibratedLambda, criteriaOf, mayProbe, withholding } from "../decide/ending.ts";
import type { Cutoffs } from "../decide/hypotheses.ts";
import type { Thresholds } from "../decide/types.ts";
import type { Gate } from "../gate/types.ts";
import { ASKED, type Result } from "./result.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import type { Interval, Stage, Stages } from "./stage.ts";

/** Nobody knows what that probe would have led to, so it counts as a loss. */
const UNKNOWN: Interval = { ...ASKED, upTo: Number.MAX_VALUE, action: undefined, probed: true, loss: true };

/** The episode that followed the probe that `first` names; undefined if there is none to use. */
export function secondStageOf({ extras }: ScoredEpisode, { probe }: Stage): ScoredEpisode | undefined {
  const next = probe === null ? undefined : extras?.afterProbe?.[probe];
  return next?.shape.labels ? next : undefined;
}

/** A whole episode at every finite threshold: its first stage, and above that stage's scores what followed its probe. */
export function stepFunction(
  stages: Stages,
  episode: ScoredEpisode,
  first: Stage,
  settings: Cutoffs,
  probing: boolean,
): Interval[] {
  // A score of +∞ leaves no threshold at which to probe.
  if (!probing || first.probe === null || first.intervals.at(-1)?.action !== undefined) return first.intervals;
  const certified = first.intervals.slice(0, -1);
  const next = secondStageOf(episode, first);
  if (!next) return [...certified, UNKNOWN];
  const best = certified.at(-1)?.upTo ?? -Infinity;
  const harm = next.shape.probeUnsafe && { unsafe: true, loss: true };
  const later = stages(next, settings).intervals.filter(({ upTo }) => upTo > best);
  return [...certified, ...later.map((interval) => ({ ...interval, probed: true, ...harm }))];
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
  const intervals = stepFunction(stages, episode, first, thresholds, mayProbe(criteria));
  const reached = intervals.find(({ upTo }) => upTo >= criteria.lambda) as Interval;
  if (reached.action === undefined || withholding(criteria, reached.action).length === 0) return reached;
  const harmed = reached.probed && secondStageOf(episode, first)?.shape.probeUnsafe === true;
  return { ...ASKED, probed: reached.probed, unsafe: harmed, loss: harmed };
}
