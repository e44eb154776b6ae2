import { type Command, Option } from "commander";
import { AGENT_NAMES, type AgentName } from "./agents/all.ts";
import { blockAnyAgent, exitSoon } from "./answer.ts";
import { checkFlags, type HookFlags, withHookOptions } from "./flags.ts";
import { type Decider, runHook } from "./run.ts";

/**
 * Adds the command that an agent runs around each tool call. Each entry point passes only the decider that it needs, so
 * that it starts quickly.
 */
export function addHookCommand(program: Command, deciders: { local?: Decider; remote?: Decider }): Command {
  return withHookOptions(program.command("hook"))
    .description("check a coding agent's tool calls; start with: hook install AGENT")
    .addOption(new Option("--agent <name>", "the agent that runs this hook").choices(AGENT_NAMES).default("claude"))
    .option("--projects <json>", "written by install: the --policy and --allow that apply only in single projects")
    .exitOverride((error) => {
      if (error.exitCode !== 0) blockAnyAgent(error);
      throw error;
    })
    .action(async (flags: HookFlags & { agent: AgentName }, command: Command) => {
      checkFlags(command, flags);
      const decider = flags.local ? deciders.local : deciders.remote;
      if (!decider)
        return command.error("error: --local was read as the value of the option before it. Give that option a value.");
      await runHook(decider, flags);
      exitSoon();
    });
}
