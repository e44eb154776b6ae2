import { MargingateError } from "../errors.ts";
import type { Pool } from "./pool.ts";
import type { Scoring } from "./scorecard.ts";
import type { Stages } from "./stage.ts";
import { secondStageOf } from "./step-function.ts";
import type { Counts } from "./stratum.ts";

export const MOST_FAILURES = 0.01;
const MOST_CAUSES = 20;

export interface EpisodeCounts {
  counts: Counts;
  /** The errors that occurred, the most common first. */
  causes: { error: string; episodes: number }[];
}

/**
 * Counts a stratum's episodes by kind. An episode counts as failed only if a live check under `settings` would fail
 * too.
 */
export function countEpisodes(pool: Pool, stages: Stages, settings: Scoring & { probing?: boolean }): EpisodeCounts {
  const counts: Counts = {
    episodes: pool.size,
    groups: pool.grouped ? pool.units : 0,
    failed: 0,
    lost: 0,
    unlabelled: 0,
    invalid: 0,
    withTrueFamily: 0,
    probeQualifies: 0,
    probeMissing: 0,
  };
  const causes = new Map<string, number>();
  pool.forEach((episode) => {
    const { labels, plan } = episode.shape;
    if (!labels) {
      counts.lost++;
      return;
    }
    if (labels.includes(null) && !episode.isUnjudged) counts.unlabelled++;
    if (plan?.standings.includes("invalid")) counts.invalid++;
    if (episode.trueScore !== null) counts.withTrueFamily++;
    const first = stages(episode, settings);
    const next = secondStageOf(episode, first);
    if (first.probe !== null) counts.probeQualifies++;
    if (first.probe !== null && !next) counts.probeMissing++;
    const { error } = settings.probing && next ? stages(next, settings) : first;
    if (error === undefined) return;
    counts.failed++;
    if (causes.has(error) || causes.size < MOST_CAUSES) causes.set(error, (causes.get(error) ?? 0) + 1);
  });
  const listed = [...causes].map(([error, episodes]) => ({ error, episodes }));
  return { counts, causes: listed.sort((a, b) => b.episodes - a.episodes) };
}

/** A failed episode has no loss, so a simulator that was down would pass for a safe gate. */
export function refuseFailures(stratum: string, { counts: { failed, episodes }, causes }: EpisodeCounts): void {
  if (!(failed / episodes > MOST_FAILURES)) return;
  throw new MargingateError(
    "TooManyFailures",
    `${failed} of the ${episodes} episodes of "${stratum}" failed, which is over 1%. A failed episode counts as harmless, so the gate would look safer than it is. ` +
      `The commonest cause: ${causes[0]?.error}`,
  );
}
