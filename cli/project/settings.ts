import { join } from "node:path";
import { parseEnv } from "node:util";
import { parse } from "smol-toml";
import { z } from "zod";
import { describeIssue, messageOf } from "../../core/errors.ts";
import type { Environment } from "../../core/gate/values.ts";
import { readText } from "./files.ts";

export const SETTINGS_FILES = ["wrangler.toml", ".dev.vars"];

const wranglerSchema = z.object({
  compatibility_date: z.string().optional(),
  compatibility_flags: z.array(z.string()).default([]),
  durable_objects: z.object({ code_update_strategy: z.unknown().optional() }).optional(),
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
});

/** What running locally takes from wrangler.toml, with the secrets in .dev.vars laid over its variables. */
export async function readSettings(dir: string): Promise<z.infer<typeof wranglerSchema>> {
  const [toml, secrets] = await Promise.all(SETTINGS_FILES.map((file) => readText(join(dir, file))));
  try {
    const settings = wranglerSchema.parse(parse(toml ?? ""));
    return { ...settings, vars: { ...settings.vars, ...(parseEnv(secrets ?? "") as Record<string, string>) } };
  } catch (error) {
    throw new Error(`wrangler.toml: ${error instanceof z.ZodError ? describeIssue(error) : messageOf(error)}`);
  }
}

/** The `env` that a gate's remote parts see during calibration. */
export async function gateEnvironment(dir: string): Promise<Environment> {
  return { ...(await readSettings(dir)).vars, ...process.env };
}
