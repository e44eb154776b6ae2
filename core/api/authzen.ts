import { z } from "zod";
import { checkRequestSchema, idSchema } from "../decide/request.ts";

// OpenID AuthZEN 1.0 requires a receiver to ignore unknown fields, so these objects are not strict.

// `turn` is left out: a resource may have its own property of that name, and an approval must stay bound to it.
const { gate: _, doer: __, turn: ___, candidates, context, ...otherFields } = checkRequestSchema.shape;
const { args, score } = candidates.element.shape;

/** The resource properties that are read as fields of the check. */
export const checkProperties = { ...otherFields, score };

export const accessRequestSchema = z.object({
  subject: z.object({ type: z.string(), id: idSchema, properties: z.unknown().optional() }),
  action: z.object({ name: idSchema, properties: args }),
  resource: z.object({
    type: idSchema.describe('The name of a gate; or "gate", with its name as the id.'),
    id: idSchema,
    properties: z.looseObject(checkProperties).optional(),
  }),
  context,
});
export type AccessRequest = z.infer<typeof accessRequestSchema>;
