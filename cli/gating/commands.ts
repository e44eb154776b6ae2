import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { z } from "zod";
import { LIMITS } from "../../core/limits.ts";
import { parseJson } from "../project/files.ts";
import type { CommandLine } from "./routes-file.ts";

export interface CommandOptions {
  cwd: string;
  signal: AbortSignal;
}

/** This process's environment, less margingate's own variables and any other copy of the key. */
export function environmentWithoutKey(): Record<string, string> {
  const key = process.env.MARGINGATE_KEY;
  const kept = Object.entries(process.env as Record<string, string>).filter(
    ([name, value]) => !/^MARGINGATE_/i.test(name) && !(key && value.includes(key)),
  );
  return Object.fromEntries(kept);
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
    env: environmentWithoutKey(),
    maxBuffer: LIMITS.evidenceBodyBytes,
    killSignal: "SIGKILL",
    windowsHide: true,
  });
  // A command need not read its input.
  running.child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  return parseJson(`the output of ${[program, ...args].join(" ")}`, (await running).stdout, schema);
}
