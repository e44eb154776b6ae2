import { z } from "zod";
import { checkRequestSchema } from "../decide/request.ts";
import { LIMITS } from "../limits.ts";
import { count, type Infer, named, object } from "./replies/components.ts";

const importedCall = z.strictObject({
  id: z
    .string()
    .regex(/^[\da-f]{32}$/)
    .describe("Names the call among all imports. One that the ledger has already is passed over."),
  at: z.iso.datetime().optional().describe("When it was made. By default, now."),
  lacksEvidence: z
    .array(z.string().max(8))
    .max(LIMITS.features)
    .optional()
    .describe("Digests of the evidence commands, if one failed for it."),
  after: z.int().min(0).describe("How many of the messages came before it."),
  check: checkRequestSchema.omit({
    ...{ gate: true, transcript: true, stage: true, parent: true },
    ...{ session: true, actor: true, overrideToken: true },
  }),
});
export type ImportedCall = z.infer<typeof importedCall>;

/** All or a part of one conversation. Its messages are kept once, for all of its calls. */
const excerpt = z
  .strictObject({
    messages: z.array(z.strictObject({ role: z.string(), name: z.string().optional(), content: z.string() })),
    calls: z.array(importedCall).min(1),
  })
  .refine(
    ({ messages, calls }) => calls.every(({ after }, at) => after <= (calls[at + 1]?.after ?? messages.length)),
    "expected calls in the order of the messages, and none after their end",
  );
export type Excerpt = z.infer<typeof excerpt>;

export const importSchema = z
  .strictObject({ conversations: z.array(excerpt) })
  .refine(
    ({ conversations }) => conversations.reduce((sum, { calls }) => sum + calls.length, 0) <= LIMITS.importedCalls,
    `expected ${LIMITS.importedCalls} calls at most`,
  );

const importReplyShape = () =>
  object({
    imported: count(),
    repeated: count().describe("The ledger had these already."),
    hidden: object({ redact: z.array(z.string()), maskSecrets: z.boolean() }).describe("The gate's settings."),
  });
export interface ImportReply extends Infer<typeof importReplyShape> {}
export const importReply = named<ImportReply>("ImportReply", importReplyShape);
export type ImportCounts = Omit<ImportReply, "hidden">;
