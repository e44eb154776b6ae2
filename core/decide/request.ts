import { z } from "zod";
import type { Action } from "../gate/values.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";

export const DEFAULT_DOER = "default";

export const idSchema = z.string().min(1).max(LIMITS.idLength);

export const actionSchema = z.strictObject({
  name: idSchema,
  // Arguments stay the very object that was sent: a parsed copy could differ from what the tool runs with.
  args: z.custom<Record<string, unknown>>(isRecord, "expected an object").meta({ type: "object" }).optional(),
});

// What supplied parts hold is checked where it is used, as for any other part, so that a bad value gives ASK.
const predictionRows = z.array(z.unknown()).max(LIMITS.candidates);

const metadataSchema = z
  .record(idSchema, z.string().max(LIMITS.metadataLength))
  .refine(
    (fields) => Object.keys(fields).length <= LIMITS.metadataFields,
    `expected ${LIMITS.metadataFields} fields at most`,
  )
  .meta({ maxProperties: LIMITS.metadataFields });

const argumentNames = z.array(idSchema).max(LIMITS.metadataFields).optional();

/** What asks the worker to see a call through. None of it is an input of the gate's, or is kept in the ledger. */
export const callFields = {
  askOn: z
    .array(z.enum(["ASK", "REJECT_STATE", "REJECT_ACTION"]))
    .max(3)
    .optional()
    .describe(
      "The decisions for which to open an approval. With this list, even empty, the call goes by its approval.",
    ),
  resumed: z
    .literal([true, false, "retry"])
    .optional()
    .describe('True if this call has been put to a person. "retry" if it may repeat one of its group under a new id.'),
  renews: idSchema.optional().describe("The id of a pass of this call that went unused. This check takes its place."),
  incidental: z
    .strictObject({
      // Only these names, or a key could have any argument changed after it was approved.
      labels: z
        .array(z.enum(["description", "title", "summary", "reason"]))
        .max(4)
        .optional()
        .describe("They only describe the call, so an approval and a denial hold whatever they say."),
      options: argumentNames.describe("Paths such as `retry.key`. An approval is bound to them, and a denial is not."),
      privileges: argumentNames.describe(
        "Options that allow more when true. A denial with one does not hold without it.",
      ),
    })
    .optional()
    .describe("The arguments that a retry may change."),
};

export const checkRequestSchema = z.strictObject({
  gate: idSchema.optional(),
  doer: idSchema.optional(),
  candidates: z
    .array(actionSchema.extend({ score: z.unknown().optional() }))
    .min(1)
    .max(LIMITS.candidates),
  context: z.unknown().optional(),
  metadata: metadataSchema.optional(),
  transcript: z
    .array(z.unknown())
    .optional()
    .describe("The messages before the call, for approvers and reviewers. The last 16 KiB are kept."),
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

export type CheckRequest = z.infer<typeof checkRequestSchema> & z.infer<z.ZodObject<typeof callFields>>;

export function actionsOf({ candidates }: Pick<CheckRequest, "candidates">): Action[] {
  return candidates.map(({ name, args = {} }) => ({ name, args }));
}
