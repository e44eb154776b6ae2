import { z } from "zod";

/** How much ordinary unevenness the score alarm puts up with. */
export interface DriftSettings {
  /** How many scores make one observation, so that a burst weighs as a few. */
  block: number;
  /** The shift, in standard deviations, that still counts as healthy. */
  tolerance: number;
}

/** At this tolerance the alarm is all but off. */
export const MOST_TOLERANCE = 5;

export function driftSettingsSchema({ block, tolerance }: DriftSettings) {
  return z.strictObject({
    block: z.int().min(1).max(100_000).default(block),
    tolerance: z.number().min(0).max(MOST_TOLERANCE).default(tolerance),
  });
}

export const GATE_DEFAULTS: DriftSettings = { block: 20, tolerance: 0.5 };

/** For scores that are independent and never shift. */
export const STRICTEST: DriftSettings = { block: 1, tolerance: 0 };
