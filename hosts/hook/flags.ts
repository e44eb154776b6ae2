import { type Command, Option } from "commander";
import { checkGatingFlags, type GatingFlags, withGatingOptions } from "../settings.ts";
import { APPROVERS, type Approver } from "./agents/agent.ts";

/** What `hook` takes, and `hook install` passes on. */
export interface HookFlags extends Omit<GatingFlags, "url"> {
  url?: string;
  approver: Approver;
  allow?: boolean;
  local?: boolean;
  policy?: string;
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
    .option("--local", "decide with the coding gate in this process: no worker, key, ledger or halt")
    .option("--policy <file>", "with --local: a JSON file of commands to allow and paths to protect")
    .option("--allow", "skip the agent's own prompt for a call that is proven, certified or approved")
    .addOption(
      new Option(
        "--approver <where>",
        "who answers an ASK: the user at the agent's prompt, or an approver's key; auto prompts only if a person is known to be there",
      )
        .choices(APPROVERS)
        .default("auto"),
    );
}

/** MARGINGATE_URL may be set for other commands, so it does not count against --local. */
export function workerFlagGiven(command: Command): string | undefined {
  return ONLY_FOR_A_WORKER.find((name) => command.getOptionValueSource(name) === "cli");
}

export function checkFlags(command: Command, flags: HookFlags): void {
  const given = workerFlagGiven(command);
  if (flags.local && given) command.error(`error: --${given} is for a worker, and cannot be used with --local`);
  if (flags.local) return;
  if (flags.policy !== undefined) command.error("error: --policy needs --local; a worker's gate has its own policy");
  checkGatingFlags(command, flags);
}
