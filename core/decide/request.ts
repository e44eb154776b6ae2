import { z } from "zod";
import type { Action } from "../gate/values.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";

export const DEFAULT_DOER = "default";

export const idSchema = z.string().min(1).max(LIMITS.idLength);

export const actionSchema = z.strictObject({
  name: idSchema,
  // Keep the same object that was sent, because a parsed copy could differ from the arguments that the tool runs with.
  args: z.custom<Record<string, unknown>>(isRecord, "expected an object").meta({ type: "object" }).optional(),
});

// Supplied results are validated where they are used, like any part's, so a bad value gives ASK instead of a 400.
const predictionRows = z.array(z.unknown()).max(LIMITS.candidates);

const metadataSchema = z
  .record(idSchema, z.string().max(LIMITS.metadataLength))
  .refine(
    (fields) => Object.keys(fields).length <= LIMITS.metadataFields,
    `expected ${LIMITS.metadataFields} fields at most`,
  )
  .meta({ maxProperties: LIMITS.metadataFields });

const argumentNames = z.array(idSchema).max(LIMITS.metadataFields).optional();

/**
 * The fields that control approvals and retries. The gate's code does not use them, and the ledger does not store them.
 */
export const callFields = {
  askOn: z
    .array(z.enum(["ASK", "REJECT_STATE", "REJECT_ACTION"]))
    .max(3)
    .optional()
    .describe(
      "The decisions for which the worker opens an approval. If this list is present, even if it is empty, the worker also looks up and uses the call's existing approval.",
    ),
  resumed: z
    .literal([true, false, "retry"])
    .optional()
    .describe(
      'Send true if a person was already asked about this call. Send "retry" if it may repeat an earlier call of its group under a new id.',
    ),
  renews: idSchema
    .optional()
    .describe(
      "The id of an earlier pass of this call that was not used. This check replaces it, so the call counts once.",
    ),
  incidental: z
    .strictObject({
      // Any other name would let a caller change a meaningful argument after it was approved.
      labels: z
        .array(z.enum(["description", "title", "summary", "reason"]))
        .max(4)
        .optional()
        .describe("Arguments that only describe the call. An approval or a denial still applies if they change."),
      options: argumentNames.describe(
        "Paths of arguments, such as `retry.key`. If one changes, a denial still applies, but an approval does not.",
      ),
      privileges: argumentNames.describe(
        "Options that give the call more power when true. If a call was denied with one set, the same call without it is not covered by the denial.",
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
