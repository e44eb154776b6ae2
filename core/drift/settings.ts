import { z } from "zod";
import type { DriftSettings } from "../api/replies/drift.ts";

export type { DriftSettings };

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
