import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { z } from "zod";
import { parseJson } from "../cli/project/files.ts";
import { checkRequestSchema } from "../core/decide/request.ts";
import { LIMITS } from "../core/limits.ts";
import { actorsSchema } from "../core/world/types.ts";
import type { CommandLine } from "./routes-file.ts";

export const evidenceSchema = checkRequestSchema
  .pick({ context: true, doer: true, group: true, metadata: true, hypotheses: true, predictions: true })
  .extend(checkRequestSchema.pick({ probePredictions: true, versions: true }).shape)
  .extend({ score: z.number().optional() });
export type Evidence = z.infer<typeof evidenceSchema>;

const worldSchema = z.strictObject({ actors: actorsSchema, state: z.unknown() });

interface CommandOptions {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
}

/** Runs one of the user's commands: JSON in, JSON out. */
async function askCommand<Output>(
  [program, ...args]: CommandLine,
  input: unknown,
  schema: z.ZodType<Output>,
  options: CommandOptions,
): Promise<Output> {
  const running = promisify(execFile)(program, args, {
    ...options,
    maxBuffer: LIMITS.evidenceBodyBytes,
    killSignal: "SIGKILL",
    windowsHide: true,
  });
  // A command need not read its input.
  running.child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  return parseJson(`the output of ${[program, ...args].join(" ")}`, (await running).stdout, schema);
}

export function askEvidence(command: CommandLine, input: unknown, options: CommandOptions): Promise<Evidence> {
  return askCommand(command, input, evidenceSchema, options);
}

export function askWorld(command: CommandLine, options: CommandOptions): Promise<z.infer<typeof worldSchema>> {
  return askCommand(command, {}, worldSchema, options);
}
