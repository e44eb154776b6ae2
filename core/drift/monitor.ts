import { describeIssue, MargingateError } from "../errors.ts";
import { seededRandom } from "../random.ts";
import { evidenceLevel, freshEvidence, observeScore, planScoreTest, tieKey } from "./score-test.ts";
import { type DriftSettings, driftSettingsSchema, STRICTEST } from "./settings.ts";

export interface DriftMonitor {
  /** Takes the next live score, and returns whether the alarm is latched. */
  observe(score: number): boolean;
  /** Clears the latch and starts the test again, against the same reference. */
  reset(): void;
  /** The evidence of drift as it stands. The alarm latches when this reaches 200. */
  readonly level: number;
}

export interface DriftMonitorOptions extends Partial<DriftSettings> {
  /** Fixes how equal scores are ordered. */
  seed?: number;
}

/**
 * The worker's score alarm, in process. By default it is the strictest, `{block: 1, tolerance: 0}`: if live scores are
 * independent and distributed as the reference's, the chance that it ever latches is at most 1%.
 */
export function driftMonitor(
  referenceScores: Iterable<number>,
  { seed = 0, block, tolerance }: DriftMonitorOptions = {},
): DriftMonitor {
  const settings = driftSettingsSchema(STRICTEST).safeParse({ block, tolerance });
  if (!settings.success) throw new MargingateError("InvalidArgument", describeIssue(settings.error));
  const scores = Array.from(referenceScores);
  const test = planScoreTest({ scores, size: scores.length }, String(seed), settings.data);
  // Callers often draw their scores from `seededRandom(seed)` too, and keys must be independent of scores.
  const nextKey = seededRandom(2 ** 52 * tieKey("live", String(seed)));
  let evidence = freshEvidence();
  return {
    observe: (score) => observeScore(test, evidence, score, nextKey()),
    reset() {
      evidence = freshEvidence();
    },
    get level() {
      return evidenceLevel(evidence);
    },
  };
}
