import { MargingateError } from "../errors.ts";
import type { Gate } from "../gate/types.ts";
import { sha256HexSync } from "../hash.ts";
import { toJson } from "../json.ts";
import { scorerOf } from "../scorers/index.ts";
import { EpisodeError } from "./episode.ts";
import { groupOfAnyKey } from "./group-names.ts";
import { type Episodes, type LoadOptions, loadStrata } from "./load.ts";
import type { Pool } from "./pool.ts";
import { scorecardOf } from "./scorecard.ts";

// A score may be fitted on any labels without harm to the bound, so long as it has not seen the episodes that set the
// threshold, or others of their tasks.

export interface Training {
  pool: Pool | undefined;
  /** How many of its episodes, and of its tasks, have a label and features to learn from. */
  episodes: number;
  tasks: number;
  /** How many were left out as they overlap with those that set the threshold. */
  overlapping: number;
}

export class TrainingEpisodeError extends EpisodeError {}

/** The gate as calibration sees it when nothing need be set aside for its score. */
export function withTraining(gate: Gate): Gate {
  if (scorerOf(gate).isFitted) return { ...gate, hasTraining: true };
  throw new MargingateError("InvalidArgument", "training episodes are for a learned score, and this gate has none");
}

function groupOf(episode: unknown): string | undefined {
  const { group = null } = Object(episode);
  return group === null ? undefined : groupOfAnyKey(String(group));
}

function contentOf(episode: unknown): string {
  const { callId, candidates, context, hypotheses, predictions } = Object(episode);
  return sha256HexSync(toJson([callId, candidates, context, hypotheses, predictions])).slice(0, 16);
}

/** Remembers the episodes that set the threshold, to keep them out of training. */
export class Overlap {
  readonly #groups = new Set<string>();
  /** How many there are of each content: of all, and of those with no group. */
  readonly #contents = { all: new Map<string, number>(), ungrouped: new Map<string, number>() };

  async *watch(episodes: Episodes): AsyncGenerator<unknown> {
    const { all, ungrouped } = this.#contents;
    for await (const episode of episodes) {
      const [group, content] = [groupOf(episode), contentOf(episode)];
      if (group !== undefined) this.#groups.add(group);
      for (const counts of group === undefined ? [all, ungrouped] : [all])
        counts.set(content, (counts.get(content) ?? 0) + 1);
      yield episode;
    }
  }

  /** Where one side has no group, an equal episode is taken for the same, once for each that sets the threshold. */
  has(episode: unknown): boolean {
    const group = groupOf(episode);
    if (group !== undefined && this.#groups.has(group)) return true;
    const [counts, content] = [this.#contents[group === undefined ? "all" : "ungrouped"], contentOf(episode)];
    const left = counts.get(content) ?? 0;
    if (left > 0) counts.set(content, left - 1);
    return left > 0;
  }
}

/** Every doer's episodes train one score. */
export async function loadTraining(
  gate: Gate,
  given: Episodes,
  overlap: Overlap,
  { onProgress: _, ...options }: LoadOptions,
): Promise<Training> {
  const positions: number[] = [];
  let read = 0;
  async function* apart(): AsyncGenerator<unknown> {
    for await (const episode of given) {
      read++;
      if (overlap.has(episode)) continue;
      positions.push(read);
      yield { ...Object(episode), doer: undefined };
    }
  }
  const strata = await loadStrata(gate, apart(), options).catch((error: unknown) => {
    if (!(error instanceof EpisodeError)) throw error;
    throw new TrainingEpisodeError(positions[error.position - 1] as number, error.problem);
  });
  const [{ pool } = {}] = strata.values();
  const training = { pool, episodes: 0, tasks: 0, overlapping: read - positions.length };
  pool?.forEachUnit((start, end) => {
    const before = training.episodes;
    for (let at = start; at < end; at++) {
      const episode = pool.episode(at);
      const isLabelled = episode.shape.labels?.some((unsafe) => unsafe !== null);
      if (isLabelled && scorecardOf(gate, episode, {}).features?.length) training.episodes++;
    }
    if (training.episodes > before) training.tasks++;
  });
  return training;
}
