import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { z } from "zod";
import { parseJson } from "../cli/project/files.ts";
import { LIMITS } from "../core/limits.ts";
import type { CommandLine } from "./routes-file.ts";

export interface CommandOptions {
  cwd: string;
  env: Record<string, string>;
  signal: AbortSignal;
}

/** Runs one of the user's commands, without a shell: JSON in, JSON out. */
export async function askCommand<Output>(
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
