import { join } from "node:path";
import { parseEnv } from "node:util";
import { parse } from "smol-toml";
import { z } from "zod";
import { describeIssue, messageOf } from "../../core/errors.ts";
import type { Environment } from "../../core/gate/values.ts";
import { readText } from "./files.ts";

export const WRANGLER_FILE = "wrangler.toml";

const settingsSchema = z.object({
  compatibility_date: z.string().optional(),
  compatibility_flags: z.array(z.string()).default([]),
  durable_objects: z.object({ bindings: z.array(z.object({ name: z.string() })).default([]) }).optional(),
  kv_namespaces: z.array(z.object({ binding: z.string() })).default([]),
  vars: z.record(z.string(), z.json()).default({}),
  ratelimits: z
    .array(
      z.object({
        name: z.string(),
        namespace_id: z.unknown().optional(),
        simple: z.object({ limit: z.number(), period: z.literal([10, 60]) }),
      }),
    )
    .default([]),
  // Each is checked only when it is chosen, so that a mistake in one does not stop the others.
  env: z.record(z.string(), z.looseObject({})).default({}),
});
export type Settings = z.infer<typeof settingsSchema>;

function environmentOf({ env, compatibility_date, compatibility_flags }: Settings, name: string): Settings {
  if (!Object.hasOwn(env, name)) {
    const known = Object.keys(env).join(", ");
    throw new Error(`there is no [env.${name}]. ${known ? `The environments are: ${known}.` : "It has none."}`);
  }
  // As in wrangler, variables and bindings are not inherited.
  const parsed = settingsSchema.safeParse({ compatibility_date, compatibility_flags, ...env[name] });
  if (!parsed.success) throw new Error(`env.${name}.${describeIssue(parsed.error)}`);
  return parsed.data;
}

/** The top level of wrangler.toml, or one of its environments. */
export async function readWrangler(dir: string, environment?: string): Promise<Settings> {
  const toml = await readText(join(dir, WRANGLER_FILE));
  try {
    const top = settingsSchema.parse(parse(toml ?? ""));
    return environment ? environmentOf(top, environment) : top;
  } catch (error) {
    throw new Error(`${WRANGLER_FILE}: ${error instanceof z.ZodError ? describeIssue(error) : messageOf(error)}`);
  }
}

/** As in wrangler, only the first that exists is read. */
export const secretsFiles = (environment?: string) => [
  ...(environment ? [`.dev.vars.${environment}`] : []),
  ".dev.vars",
];

/** The settings for running locally: wrangler.toml, with the secrets in .dev.vars overriding its variables. */
export async function readSettings(dir: string, environment?: string): Promise<Settings> {
  const settings = await readWrangler(dir, environment);
  const texts = await Promise.all(secretsFiles(environment).map((file) => readText(join(dir, file))));
  const secrets = parseEnv(texts.find((text) => text !== null) ?? "") as Record<string, string>;
  return { ...settings, vars: { ...settings.vars, ...secrets } };
}

export const rateLimiterOf = ({ ratelimits }: Settings) => ratelimits.find(({ name }) => name === "RATE_LIMIT");

/** Warns if webhooks are configured without the worker's public address. */
export function webhookWarnings(variables: Record<string, unknown>): string[] {
  if (!variables.MARGINGATE_WEBHOOK_URL || variables.MARGINGATE_PUBLIC_URL) return [];
  return ["webhooks will have no link to the console. Set MARGINGATE_PUBLIC_URL to the worker's address."];
}

/** The `env` that a gate's remote parts see during calibration. */
export async function gateEnvironment(dir: string): Promise<Environment> {
  return { ...(await readSettings(dir)).vars, ...process.env };
}
