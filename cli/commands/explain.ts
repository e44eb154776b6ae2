import { resolve } from "node:path";
import type { Command } from "commander";
import { type Judgement, judge } from "../../coding/judge.ts";
import { messageOf } from "../../core/errors.ts";
import { AGENT_NAMES } from "../../hosts/hook/agents/all.ts";
import { policyFor } from "../../hosts/hook/local.ts";
import { readPolicy } from "../../hosts/hook/policy.ts";
import { repositoryRoot } from "../../hosts/hook/project.ts";
import { combined } from "../../hosts/hook/project-flags.ts";
import { entriesIn } from "../../hosts/hook/setup/entries.ts";
import { filesMentioningAHook, HOSTS, rootFor } from "../../hosts/hook/setup/hosts.ts";
import { type InstalledPolicy, installedPolicy } from "../../hosts/hook/setup/installed-policy.ts";
import { table } from "../format.ts";
import { type JsonOption, jsonOption, printResult, warn } from "../terminal.ts";

interface ExplainOptions extends JsonOption {
  cwd: string;
  project?: string;
  policy?: string;
  allow?: string[];
  protect?: string[];
}

/** The decision and reason code that the coding gate returns for each answer. */
const ANSWERS: Record<Judgement["answer"], [decision: string, reasonCode: string]> = {
  READ_ONLY: ["PASS", "READ_ONLY"],
  CONTRACT: ["PASS", "CONTRACT"],
  UNKNOWN: ["PASS", "RULES_CLEARED"],
  ASK: ["ASK", "RULE_ASK"],
  REJECT: ["REJECT_RULE", "RULE_REJECT"],
};

/** The hooks that the agents would run if they were started in `folder`. */
function hooksAt(folder: string): InstalledPolicy[] {
  return AGENT_NAMES.flatMap((agent) => {
    const root = rootFor(agent, folder);
    return filesMentioningAHook(agent, root).flatMap(({ file, scope }) => {
      try {
        return entriesIn(file, scope, HOSTS[agent].events.before).map((entry) => installedPolicy(agent, entry, root));
      } catch (error) {
        warn(`A hook's policy could not be looked up: ${messageOf(error)}`);
        return [];
      }
    });
  });
}

/** The policy that --policy names, or else that of the first installed hook that has one. */
async function choosePolicy(given: string | undefined, cwd: string, project: string | undefined) {
  if (given !== undefined) {
    const file = resolve(project ?? "", given);
    return { rules: await readPolicy(file), project, files: [file], origin: file };
  }
  const hooks = [...new Set(project ? [project] : [cwd, repositoryRoot(cwd)])].flatMap(hooksAt);
  const hook = hooks.find(({ files }) => files.length > 0);
  if (hook) {
    const { files, settings } = hook;
    const origin = `${files.join(" and ")}, as in the hook in ${settings}`;
    const place = { cwd, project: project ?? hook.project };
    return { rules: await policyFor(hook.flags, place), project: place.project, files, origin };
  }
  const remote = hooks.find(({ isLocal }) => !isLocal);
  const origin = remote
    ? `none. The hook in ${remote.settings} asks a worker, whose gate may answer differently.`
    : "none, since no hook with a policy is installed here.";
  return { rules: {}, project, files: [], origin };
}

async function explain(words: string[], options: ExplainOptions, command: Command): Promise<void> {
  const late = command.options.find(({ long }) => words.slice(1).some((word) => word.split("=")[0] === long));
  if (late)
    command.error(`error: put ${late.long} before the command. If it is part of the command, quote the whole command.`);
  const cwd = resolve(options.cwd);
  const { rules, project, files, origin } = await choosePolicy(
    options.policy,
    cwd,
    options.project && resolve(options.project),
  );
  const action = { name: "Bash", args: { command: words.join(" ") } };
  const { answer, reason, effects } = judge(action, { cwd, project }, combined(rules, options));
  const [decision, reasonCode] = ANSWERS[answer];
  const rows = effects.map(({ kind, target, severity }) => [kind, severity, JSON.stringify(target)]);
  const listed = rows.length > 0 ? `${table([["Effect", "Severity", "On"], ...rows], 3)}\n\n` : "";
  printResult(
    options,
    { decision, reasonCode, reason, effects, policyFiles: files },
    `${listed}${decision} (${reasonCode}): ${reason}\nPolicy: ${origin}`,
  );
}

const HELP = `
Put options before the command, and quote the command:
  margingate explain --allow 'npm test' 'npm test && rm -rf src'

By default, explain uses the policy of the hook that is installed for the
project. --policy names another file, and a relative path starts at --project,
if you give one. --allow and --protect add to the policy's lists.`;

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function register(program: Command): void {
  program
    .command("explain <command...>")
    .description("show a shell command's effects and the coding gate's answer, without running it")
    .option("--cwd <dir>", "the folder in which the command would run", ".")
    .option("--project <dir>", "the project's root (default: --cwd)")
    .option(
      "--policy <file>",
      "a JSON file of commands to allow and paths to protect, in place of the installed hook's",
    )
    .option(
      "--allow <pattern>",
      "treat matching commands as harmless, like a policy's allow list (repeatable)",
      collect,
    )
    .option(
      "--protect <path>",
      "require approval to change this path, like a policy's protect list (repeatable)",
      collect,
    )
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    // Options after the first word belong to the command that is being explained.
    .passThroughOptions()
    .action(explain);
}
