import { LIMITS } from "../limits.ts";

/**
 * How many calls to advise labelling. With only the minimum, no unsafe example may pass, so the gate often certifies
 * almost nothing.
 */
export function labelsAdvised(need: number): number {
  return Math.min(Math.max(200, 5 * need), LIMITS.sampleDecisions);
}
