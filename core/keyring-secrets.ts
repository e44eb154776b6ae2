import { z } from "zod";
import { type Keyring, keyringSchema } from "./api-keys.ts";
import { describeIssue } from "./errors.ts";
import { sha256HexSync } from "./hash.ts";

// A keyring that is too long for one of Cloudflare's secrets is cut into MARGINGATE_KEYS_1, _2 and so on.

const FIRST = "MARGINGATE_KEYS";
const REMEDY = "Upload the output of `margingate key secrets` again";

/** Cloudflare allows "5 KB"; this is within either reading of that. */
const SECRET_BYTES = 5000;

/** Half of the variables that the free plan allows a worker. */
export const MOST_PARTS = 32;

/**
 * The value of MARGINGATE_KEYS when the keyring is split. Old secrets survive a deploy, so it gives the number of parts
 * to read and their combined hash.
 */
const indexSchema = z.strictObject({ version: z.literal(2), parts: z.int().min(1).max(128), sha256: z.string() });

/** Uses only visible ASCII, so that a cut cannot split a character or leave a space that a tool would trim. */
const asciiJson = (value: unknown) =>
  JSON.stringify(value).replace(/[^!-~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** The secrets that give a worker this keyring, by name. */
export function secretsOf(keyring: Keyring): Record<string, string> {
  const whole = JSON.stringify(keyring);
  if (new TextEncoder().encode(whole).length <= SECRET_BYTES) return { [FIRST]: whole };
  const text = asciiJson(keyring);
  const parts = Math.ceil(text.length / SECRET_BYTES);
  const secrets: Record<string, string> = {
    [FIRST]: JSON.stringify({ version: 2, parts, sha256: sha256HexSync(text) }),
  };
  for (let part = 0; part < parts; part++)
    secrets[`${FIRST}_${part + 1}`] = text.slice(part * SECRET_BYTES, (part + 1) * SECRET_BYTES);
  return secrets;
}

function parse(text: unknown): unknown {
  try {
    return JSON.parse(text as string);
  } catch {
    // The parser's message would quote the secret.
    throw new Error(`the secret ${FIRST} is missing or is not JSON. ${REMEDY}`);
  }
}

function joinParts(secrets: Record<string, unknown>, { parts, sha256 }: z.infer<typeof indexSchema>): string {
  const names = Array.from({ length: parts }, (_, part) => `${FIRST}_${part + 1}`);
  const missing = names.find((name) => typeof secrets[name] !== "string");
  if (missing) throw new Error(`the secret ${missing} is missing. ${REMEDY}`);
  const text = names.map((name) => secrets[name]).join("");
  if (sha256HexSync(text) !== sha256)
    throw new Error(`the numbered ${FIRST} secrets come from different keyrings. ${REMEDY}`);
  return text;
}

/** Reads the keyring from a worker's secrets. If that fails, it throws an error that quotes no secret. */
export function keyringIn(secrets: Record<string, unknown>): Keyring {
  const first = parse(secrets[FIRST]);
  const index = indexSchema.safeParse(first);
  const keyring = keyringSchema.safeParse(index.success ? parse(joinParts(secrets, index.data)) : first);
  if (!keyring.success) throw new Error(describeIssue(keyring.error));
  return keyring.data;
}
