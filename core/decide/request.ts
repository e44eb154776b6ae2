import { z } from "zod";
import type { Action } from "../gate/values.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";

export const DEFAULT_DOER = "default";

export const idSchema = z.string().min(1).max(LIMITS.idLength);

// Arguments stay the very object that was sent: a parsed copy could differ from what the tool runs with.
const argsSchema = z.custom<Record<string, unknown>>(isRecord, "expected an object").meta({ type: "object" });

// What supplied parts hold is checked where it is used, as for any other part, so that a bad value gives ASK.
const predictionRows = z.array(z.unknown()).max(LIMITS.candidates);

export const metadataSchema = z
  .record(idSchema, z.string().max(LIMITS.metadataLength))
  .refine(
    (fields) => Object.keys(fields).length <= LIMITS.metadataFields,
    `expected ${LIMITS.metadataFields} fields at most`,
  )
  .meta({ maxProperties: LIMITS.metadataFields });

export const checkRequestSchema = z.strictObject({
  gate: idSchema.optional(),
  doer: idSchema.optional(),
  candidates: z
    .array(z.strictObject({ name: idSchema, args: argsSchema.optional(), score: z.unknown().optional() }))
    .min(1)
    .max(LIMITS.candidates),
  context: z.unknown().optional(),
  metadata: metadataSchema.optional(),
  callId: idSchema.optional(),
  turn: idSchema.optional(),
  group: idSchema.optional(),
  stage: z.literal([1, 2]).optional(),
  parent: idSchema.optional(),
  session: idSchema.optional(),
  actor: idSchema.optional(),
  overrideToken: z
    .string()
    .min(1)
    .max(4 * LIMITS.idLength)
    .optional(),
  hypotheses: z.array(z.unknown()).max(LIMITS.hypotheses).optional(),
  predictions: predictionRows.optional(),
  probePredictions: predictionRows.optional(),
  versions: z
    .strictObject({ hypotheses: idSchema.optional(), model: idSchema.optional(), validator: idSchema.optional() })
    .optional(),
});

export type CheckRequest = z.infer<typeof checkRequestSchema>;

export function actionsOf({ candidates }: Pick<CheckRequest, "candidates">): Action[] {
  return candidates.map(({ name, args = {} }) => ({ name, args }));
}
