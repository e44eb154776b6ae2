import { Argument, type Command, Option } from "commander";
import { AGENT_NAMES, type AgentName } from "../../hosts/hook/agents/all.ts";
import { addHookCommand } from "../../hosts/hook/command.ts";
import { checkFlags, type InstallFlags, withHookOptions, workerFlagGiven } from "../../hosts/hook/flags.ts";
import { local } from "../../hosts/hook/local.ts";
import { remote } from "../../hosts/hook/remote.ts";
import { doctor } from "../../hosts/hook/setup/doctor.ts";
import { install } from "../../hosts/hook/setup/install.ts";

export function register(program: Command): void {
  const hook = addHookCommand(program, { local, remote });
  // A person runs these, so their mistakes are not answered with a denial.
  const subcommand = (name: string) => hook.command(name).exitOverride();

  withHookOptions(subcommand("install"))
    .description("add the hook to an agent's settings; with no worker named, it is --local")
    .addArgument(new Argument("<agent>").choices(AGENT_NAMES))
    .addOption(new Option("--user", "in your own settings, for every project").conflicts("project"))
    .option("--project", "in the project's settings, even if the agent does not trust it yet")
    .action((agent: AgentName, given: InstallFlags, command: Command) => {
      const isLocalByDefault = !given.local && !workerFlagGiven(command);
      const flags = { ...given, local: given.local || isLocalByDefault, isLocalByDefault };
      checkFlags(command, flags);
      return install(agent, flags);
    });

  subcommand("doctor")
    .description("check that each installed hook would block a call that it refuses")
    .addArgument(new Argument("[agent]").choices(AGENT_NAMES))
    .addOption(new Option("--agent <name>", "the same as the argument").choices(AGENT_NAMES))
    .action((agent: AgentName | undefined, flags: { agent?: AgentName }) => doctor(agent ?? flags.agent));
}
