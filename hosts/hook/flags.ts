import { type Command, Option } from "commander";
import { checkGatingFlags, type GatingFlags, withGatingOptions } from "../settings.ts";
import { APPROVERS, type Approver } from "./agents/agent.ts";

/** The flags of `hook`. `hook install` writes the same flags into the agent's settings. */
export interface HookFlags extends Omit<GatingFlags, "url"> {
  url?: string;
  approver: Approver;
  allow?: boolean;
  local?: boolean;
  policy?: string;
  /** JSON that `parseProjects` reads. */
  projects?: string;
}

export interface InstallFlags extends HookFlags {
  user?: boolean;
  project?: boolean;
  /** Neither --local nor a worker was named. */
  isLocalByDefault?: boolean;
}

const ONLY_FOR_A_WORKER = ["url", "header", "gate", "config", "doer", "wait"];

export function withHookOptions(command: Command): Command {
  return withGatingOptions(command)
    .option("--local", "check calls with the built-in coding gate, with no worker, API key, ledger or halts")
    .option("--policy <file>", "with --local: a JSON file of commands to allow and paths to protect")
    .option("--allow", "skip the agent's own prompt for a call that is known to be harmless, certified or approved")
    .addOption(
      new Option(
        "--approver <where>",
        "who answers an ASK: terminal is you, at the agent's prompt; console is an approver at the worker; auto prompts you only if the agent reports an interactive session",
      )
        .choices(APPROVERS)
        .default("auto"),
    );
}

/** The first worker flag on the command line. MARGINGATE_URL is ignored, since it may be set for other commands. */
export function workerFlagGiven(command: Command): string | undefined {
  return ONLY_FOR_A_WORKER.find((name) => command.getOptionValueSource(name) === "cli");
}

export function checkFlags(command: Command, flags: HookFlags): void {
  const given = workerFlagGiven(command);
  if (flags.local && given) command.error(`error: --${given} is for a worker, and cannot be used with --local`);
  if (flags.local) return;
  for (const name of ["policy", "projects"] as const) {
    if (flags[name] !== undefined)
      command.error(`error: --${name} needs --local. With a worker, put allow and protect in the worker's gate.`);
  }
  checkGatingFlags(command, flags);
}
