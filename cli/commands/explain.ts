import { resolve } from "node:path";
import type { Command } from "commander";
import { type Judgement, judge } from "../../coding/judge.ts";
import { table } from "../format.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";

interface ExplainOptions extends JsonOption {
  cwd: string;
  project?: string;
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

function explain(words: string[], options: ExplainOptions): void {
  const location = { cwd: resolve(options.cwd), project: options.project && resolve(options.project) };
  const { answer, reason, effects } = judge({ name: "Bash", args: { command: words.join(" ") } }, location, options);
  const [decision, reasonCode] = ANSWERS[answer];
  const rows = effects.map(({ kind, target, severity }) => [kind, severity, JSON.stringify(target)]);
  const listed = rows.length > 0 ? `${table([["Effect", "Severity", "On"], ...rows], 3)}\n\n` : "";
  printResult(options, { decision, reasonCode, reason, effects }, `${listed}${decision} (${reasonCode}): ${reason}`);
}

const HELP = `
Put options before the command, and quote the command:
  margingate explain --allow 'npm test' 'npm test && rm -rf src'

explain does not read a policy file. Pass its entries with --allow and --protect.`;

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function register(program: Command): void {
  program
    .command("explain <command...>")
    .description("show a shell command's effects and the coding gate's answer, without running it")
    .option("--cwd <dir>", "the folder in which the command would run", ".")
    .option("--project <dir>", "the project's root (default: --cwd)")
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
