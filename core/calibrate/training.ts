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

// The bound holds whatever labels the score was fitted on, provided that they include no task that sets the threshold.

export interface Training {
  pool: Pool | undefined;
  /** How many training episodes, and how many tasks, have a label and features to learn from. */
  episodes: number;
  tasks: number;
  /** How many training episodes were left out because they overlap with the episodes that set the threshold. */
  overlapping: number;
}

export class TrainingEpisodeError extends EpisodeError {}

/** Marks the gate as having separate training episodes, so that calibration sets none aside. */
export function withTraining(gate: Gate): Gate {
  if (scorerOf(gate).isFitted) return { ...gate, hasTraining: true };
  throw new MargingateError(
    "InvalidArgument",
    "training episodes are for a learned score, and this gate has none. Calibrate without training episodes, or give the gate a learned score",
  );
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
  /** Counts episodes by a hash of their content: all episodes, and those with no group. */
  readonly #contents = { all: new Map<string, number>(), ungrouped: new Map<string, number>() };

  async *record(episodes: Episodes): AsyncGenerator<unknown> {
    const { all, ungrouped } = this.#contents;
    for await (const episode of episodes) {
      const [group, content] = [groupOf(episode), contentOf(episode)];
      if (group !== undefined) this.#groups.add(group);
      for (const counts of group === undefined ? [all, ungrouped] : [all])
        counts.set(content, (counts.get(content) ?? 0) + 1);
      yield episode;
    }
  }

  /**
   * Whether a training episode overlaps. If either episode has no group, equal content counts as overlap, and each
   * calibration episode can exclude only one training episode that way.
   */
  has(episode: unknown): boolean {
    const group = groupOf(episode);
    if (group !== undefined && this.#groups.has(group)) return true;
    const [counts, content] = [this.#contents[group === undefined ? "all" : "ungrouped"], contentOf(episode)];
    const left = counts.get(content) ?? 0;
    if (left > 0) counts.set(content, left - 1);
    return left > 0;
  }
}

/** Loads the training episodes. The episodes of all doers are pooled to train one score. */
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
