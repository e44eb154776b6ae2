import { z } from "zod";
import { MargingateError } from "../errors.ts";
import { extendedNumber } from "../extended-number.ts";

const EMPTY = "a drift reference needs at least one score";

export const driftReferenceSchema = z
  .object({
    /** Best robust scores, ascending and never empty. −∞ is a score like any other. */
    scores: z
      .array(extendedNumber)
      .min(1, EMPTY)
      .refine((scores) => scores.every((score, at) => score >= (scores[at - 1] ?? score)), "expected ascending scores"),
    /** The effective sample size. It is below the number of scores if they were drawn by weight or come in tasks. */
    size: z.number().positive(),
    /** Set only up to artefact format 2, where the scores of tasks are those of their first calls alone. */
    grouped: z.boolean(),
    /** How many of calibration's `trials` (episodes or tasks) had a call that was certified and unsafe. */
    hits: z.number().nonnegative(),
    trials: z.number().positive(),
  })
  .refine(({ hits, trials }) => hits <= trials, { path: ["hits"], message: "expected no more hits than trials" });

/** What calibration saw, for live traffic to be compared with. */
export type DriftReference = z.output<typeof driftReferenceSchema>;

export function isScore(value: unknown): value is number {
  return typeof value === "number" && !Number.isNaN(value);
}

export function notAScore(what: string, value: unknown): MargingateError {
  const found = typeof value === "number" || value == null ? value : `of type ${typeof value}`;
  return new MargingateError("InvalidArgument", `${what} must be a number, but is ${found}`);
}

/** A NaN is beyond no cut and an empty reference has none, so either would leave the monitor silently blind. */
export function checkScores(scores: readonly number[]): void {
  if (scores.length === 0) throw new MargingateError("InvalidArgument", EMPTY);
  const at = scores.findIndex((score) => !isScore(score));
  if (at >= 0) throw notAScore(`reference score ${at}`, scores[at]);
}
