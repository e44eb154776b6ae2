import { z } from "zod";
import { idSchema } from "./decide/request.ts";
import { SCOPES } from "./scopes.ts";

const apiKeySchema = z.strictObject({
  name: idSchema,
  /** SHA-256 of the bearer token, in hex. */
  hash: z.string().regex(/^[0-9a-f]{64}$/),
  scopes: z.array(z.enum(SCOPES)).min(1),
  gates: z.array(idSchema).optional(),
  doers: z.array(idSchema).optional(),
  sessions: z.array(idSchema).optional(),
  actor: idSchema.optional(),
});
export type ApiKey = z.infer<typeof apiKeySchema>;

/** The JSON in the worker's `MARGINGATE_KEYS` secret. */
export const keyringSchema = z.strictObject({ version: z.literal(1), keys: z.array(apiKeySchema) });
export type Keyring = z.infer<typeof keyringSchema>;
