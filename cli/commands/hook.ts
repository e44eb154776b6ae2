import { Argument, type Command, Option } from "commander";
import { AGENT_NAMES, type AgentName } from "../../hosts/hook/agents/all.ts";
import { addHookCommand } from "../../hosts/hook/command.ts";
import { checkFlags, type InstallFlags, withHookOptions, workerFlagGiven } from "../../hosts/hook/flags.ts";
import { DOCTOR_HELP, HOOK_HELP, INSTALL_HELP, UNINSTALL_HELP } from "../../hosts/hook/help.ts";
import { local } from "../../hosts/hook/local.ts";
import { remote } from "../../hosts/hook/remote.ts";
import { doctor } from "../../hosts/hook/setup/doctor.ts";
import { install } from "../../hosts/hook/setup/install.ts";
import { uninstall } from "../../hosts/hook/setup/uninstall.ts";

export function register(program: Command): void {
  const hook = addHookCommand(program, { local, remote }).addHelpText("after", HOOK_HELP);
  // A person runs these commands, so a usage error must not print the hook's denial.
  const subcommand = (name: string) => hook.command(name).exitOverride();

  withHookOptions(subcommand("install"))
    .description("add the hook to an agent's settings (uses --local unless you give a worker's options)")
    .addArgument(new Argument("<agent>").choices(AGENT_NAMES))
    .addOption(new Option("--user", "write to your user settings, which apply to every project").conflicts("project"))
    .option("--project", "write to the project's settings, even if the agent does not trust the folder yet")
    .addHelpText("after", INSTALL_HELP)
    .action((agent: AgentName, given: InstallFlags, command: Command) => {
      const isLocalByDefault = !given.local && !workerFlagGiven(command);
      const flags = { ...given, local: given.local || isLocalByDefault, isLocalByDefault };
      checkFlags(command, flags);
      return install(agent, flags);
    });

  subcommand("uninstall")
    .description("remove the hook from the project's settings and your user settings")
    .addArgument(new Argument("[agent]", "default: every agent").choices(AGENT_NAMES))
    .addHelpText("after", UNINSTALL_HELP)
    .action(uninstall);

  subcommand("doctor")
    .description("check that each installed hook passes a harmless command and blocks a destructive one")
    .addHelpText("after", DOCTOR_HELP)
    .addArgument(new Argument("[agent]").choices(AGENT_NAMES))
    .addOption(new Option("--agent <name>", "the same as the argument").choices(AGENT_NAMES))
    .action((agent: AgentName | undefined, flags: { agent?: AgentName }) => doctor(agent ?? flags.agent));
}
