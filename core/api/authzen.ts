import { z } from "zod";
import { checkRequestSchema, idSchema } from "../decide/request.ts";

// OpenID AuthZEN 1.0 has a receiver ignore fields that it does not know, so these objects are not strict.

// A resource's own `turn` stays its own, and so bound by an approval.
const { gate: _, doer: __, turn: ___, candidates, context, ...otherFields } = checkRequestSchema.shape;
const { args, score } = candidates.element.shape;

/** The properties of a resource that are fields of the check. */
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
