import { checkScores, type DriftReference } from "./reference.ts";

const SHARE_OF_SPREAD = 0.05;
const STEP_WITHOUT_SPREAD = 0.05;

/** η: a report of harm raises the online threshold by η, and each decision lowers it by η·α. */
export function onlineStep({ scores }: Pick<DriftReference, "scores">): number {
  checkScores(scores);
  const finite = Float64Array.from(scores.filter(Number.isFinite)).sort();
  // Scaled before subtracting, as the spread of huge margins can overflow.
  const scaled = (share: number) => SHARE_OF_SPREAD * (finite[Math.round(share * (finite.length - 1))] ?? 0);
  return scaled(0.9) - scaled(0.1) || STEP_WITHOUT_SPREAD;
}

/** How many steps of η one report added, and how many decisions had been counted by then. */
export interface Raise {
  steps: number;
  trials: number;
}

/** How many steps remain of `raises` (oldest first) after `trials` decisions. Each decision removes α of a step. */
export function stepsLeft(raises: readonly Raise[], trials: number, alpha: number): number {
  let level = 0;
  let before = 0;
  for (const raise of [...raises, { steps: 0, trials }]) {
    level = Math.max(0, level - alpha * (raise.trials - before)) + raise.steps;
    before = raise.trials;
  }
  return level;
}
