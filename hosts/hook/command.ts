import { type Command, Option } from "commander";
import { AGENT_NAMES, type AgentName } from "./agents/all.ts";
import { blockAnyAgent, leave } from "./answer.ts";
import { checkFlags, type HookFlags, withHookOptions } from "./flags.ts";
import { runHook } from "./run.ts";

/** The command that an agent runs before and after each tool call. */
export function addHookCommand(program: Command): Command {
  return withHookOptions(program.command("hook"))
    .description("gate a coding agent's tool call, read from standard input")
    .addOption(new Option("--agent <name>", "whose protocol to speak").choices(AGENT_NAMES).default("claude"))
    .exitOverride((error) => {
      if (error.exitCode !== 0) blockAnyAgent(error);
      throw error;
    })
    .action(async (flags: HookFlags & { agent: AgentName }, command: Command) => {
      checkFlags(command, flags);
      await runHook(flags);
      leave();
    });
}
