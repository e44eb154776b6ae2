import { Argument, type Command, Option } from "commander";
import { AGENT_NAMES, type AgentName } from "../../hosts/hook/agents/all.ts";
import { blockAnyAgent, leave } from "../../hosts/hook/answer.ts";
import {
  checkFlags,
  type HookFlags,
  type InstallFlags,
  withHookOptions,
  workerFlagGiven,
} from "../../hosts/hook/flags.ts";
import { runHook } from "../../hosts/hook/run.ts";

/** Loaded on need, since the hook itself starts before each tool call. */
const setup = () => import("../../hosts/hook/setup/commands.ts");

export function register(program: Command): void {
  const hook = program.command("hook").description("gate a coding agent's tool call, read from standard input");

  withHookOptions(hook.command("install"))
    .description("add the hook to an agent's settings; with no worker named, it is --local")
    .addArgument(new Argument("<agent>").choices(AGENT_NAMES))
    .option("--user", "in your own settings, for every project")
    .addOption(
      new Option("--project", "in the project's settings, even if the agent does not trust it yet").conflicts("user"),
    )
    .action(async (agent: AgentName, given: InstallFlags, command: Command) => {
      const flags = { ...given, local: given.local ?? !workerFlagGiven(command) };
      checkFlags(command, flags);
      await (await setup()).install(agent, flags);
    });

  hook
    .command("doctor")
    .description("check that each installed hook would block a call that it refuses")
    .addArgument(new Argument("[agent]").choices(AGENT_NAMES))
    .addOption(new Option("--agent <name>", "the same as the argument").choices(AGENT_NAMES).hideHelp())
    .action(async (agent: AgentName | undefined, flags: { agent?: AgentName }) => {
      await (await setup()).doctor(agent ?? flags.agent);
    });

  // After the commands above, which would otherwise inherit the override.
  withHookOptions(hook)
    .addOption(new Option("--agent <name>", "whose protocol to speak").choices(AGENT_NAMES).default("claude"))
    .hook("preSubcommand", () => {
      // They would be dropped, and another hook installed than the one that was meant.
      const early = hook.options.find((option) => hook.getOptionValueSource(option.attributeName()) === "cli");
      if (early) hook.error(`error: put ${early.long} after "install" or "doctor"`);
    })
    .exitOverride((error) => {
      if (error.exitCode !== 0) blockAnyAgent(error);
      throw error;
    })
    .action(async (flags: HookFlags & { agent: AgentName }) => {
      checkFlags(hook, flags);
      await runHook(flags);
      leave();
    });
}
