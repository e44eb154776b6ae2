import type { Cutoffs } from "../decide/hypotheses.ts";
import type { Gate } from "../gate/types.ts";
import type { LearnedModel } from "../learned/model.ts";
import { type Example, FOLDS, type Trained, train } from "../learned/train.ts";
import type { Pool } from "./pool.ts";
import { scorecardOf } from "./scorecard.ts";
import type { ScoredEpisode } from "./scored-episode.ts";
import { Stage, type Stages } from "./stage.ts";

export interface Learning extends Pick<Trained, "model" | "penalty"> {
  /** Scores each training episode with a model that was not fitted on that episode's group. */
  outOfFold: Stages;
}

/** The episode's labelled candidates that some threshold could certify. */
function examplesOf(gate: Gate, episode: ScoredEpisode, cutoffs: Cutoffs, fold: number): Example[] {
  const { plan, ranking, features = [] } = scorecardOf(gate, episode, cutoffs);
  return features.slice(0, plan?.eligible).flatMap((row, at) => {
    const unsafe = episode.shape.labels?.[plan?.scored[at] as number];
    const isOpen = (ranking?.ceilings[at] as number) >= 0;
    return typeof unsafe === "boolean" && isOpen ? [{ features: row, safe: !unsafe, fold }] : [];
  });
}

function withoutFeature({ features: { names, values }, ...rest }: Example, name: string): Example {
  const isKept = (_: unknown, at: number) => names[at] !== name;
  return { ...rest, features: { names: names.filter(isKept), values: values.filter(isKept) } };
}

/** Fits a gate's score to both stages of `pool`'s episodes. */
export function learn(gate: Gate, pool: Pool, cutoffs: Cutoffs, penalty?: number, without?: string): Learning {
  const examples: Example[] = [];
  const folds = new Map<number, number>();
  pool.forEachUnit((start, end, unit) => {
    for (let at = start; at < end; at++) {
      const episode = pool.episode(at);
      for (const stage of [episode, ...(episode.extras?.afterProbe ?? [])]) {
        if (!stage) continue;
        folds.set(stage.address, unit % FOLDS);
        examples.push(...examplesOf(gate, stage, cutoffs, unit % FOLDS));
      }
    }
  });
  const trained = train(
    without === undefined ? examples : examples.map((each) => withoutFeature(each, without)),
    penalty,
  );
  const modelFor = ({ address }: ScoredEpisode) => trained.outOfFold[folds.get(address) as number] as LearnedModel;
  return {
    model: trained.model,
    penalty: trained.penalty,
    outOfFold: (episode, { tau, tauOod }) => new Stage(gate, episode, { tau, tauOod, learned: modelFor(episode) }),
  };
}
