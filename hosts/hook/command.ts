import { type Command, Option } from "commander";
import { AGENT_NAMES, type AgentName } from "./agents/all.ts";
import { blockAnyAgent, leave } from "./answer.ts";
import { checkFlags, type HookFlags, withHookOptions } from "./flags.ts";
import { type Decider, runHook } from "./run.ts";

/** The command that an agent runs before and after each tool call. An entry brings only the decider that it needs. */
export function addHookCommand(program: Command, deciders: { local?: Decider; remote?: Decider }): Command {
  return withHookOptions(program.command("hook"))
    .description("gate a coding agent's tool call, read from standard input")
    .addOption(new Option("--agent <name>", "whose protocol to speak").choices(AGENT_NAMES).default("claude"))
    .exitOverride((error) => {
      if (error.exitCode !== 0) blockAnyAgent(error);
      throw error;
    })
    .action(async (flags: HookFlags & { agent: AgentName }, command: Command) => {
      checkFlags(command, flags);
      const decider = flags.local ? deciders.local : deciders.remote;
      if (!decider) return command.error("error: --local was taken for the value of the option before it");
      await runHook(decider, flags);
      leave();
    });
}
