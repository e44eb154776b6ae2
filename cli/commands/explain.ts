import { resolve } from "node:path";
import type { Command } from "commander";
import { type Judgement, judge } from "../../coding/judge.ts";
import { readPolicy } from "../../hosts/hook/policy.ts";
import { combined } from "../../hosts/hook/project-flags.ts";
import { table } from "../format.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";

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

async function explain(words: string[], options: ExplainOptions): Promise<void> {
  const location = { cwd: resolve(options.cwd), project: options.project && resolve(options.project) };
  const fromFile = options.policy === undefined ? {} : await readPolicy(resolve(options.project ?? "", options.policy));
  const policy = combined(fromFile, options);
  const { answer, reason, effects } = judge({ name: "Bash", args: { command: words.join(" ") } }, location, policy);
  const [decision, reasonCode] = ANSWERS[answer];
  const rows = effects.map(({ kind, target, severity }) => [kind, severity, JSON.stringify(target)]);
  const listed = rows.length > 0 ? `${table([["Effect", "Severity", "On"], ...rows], 3)}\n\n` : "";
  printResult(options, { decision, reasonCode, reason, effects }, `${listed}${decision} (${reasonCode}): ${reason}`);
}

const HELP = `
Put options before the command, and quote the command:
  margingate explain --allow 'npm test' 'npm test && rm -rf src'

To get the hook's answer, give the same --policy as you gave the hook. A relative
path starts at --project, if you give one. --allow and --protect add to the
policy's lists.`;

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function register(program: Command): void {
  program
    .command("explain <command...>")
    .description("show a shell command's effects and the coding gate's answer, without running it")
    .option("--cwd <dir>", "the folder in which the command would run", ".")
    .option("--project <dir>", "the project's root (default: --cwd)")
    .option("--policy <file>", "a JSON file of commands to allow and paths to protect, as the hook reads it")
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
