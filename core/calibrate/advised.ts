import { LIMITS } from "../limits.ts";

/**
 * How many calls are worth labelling. The fewest that calibration needs leave a threshold no room for a single unsafe
 * example, and such a gate often certifies next to nothing.
 */
export function labelsAdvised(need: number): number {
  return Math.min(Math.max(200, 5 * need), LIMITS.sampleDecisions);
}
