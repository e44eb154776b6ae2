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

/** As the gate gives them. */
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

const collect = (value: string, earlier: string[] = []) => [...earlier, value];

export function register(program: Command): void {
  program
    .command("explain <command...>")
    .description("show a shell command's effects and the coding gate's answer, without running it")
    .option("--cwd <dir>", "the folder in which it would run", ".")
    .option("--project <dir>", "the project's root (default: --cwd)")
    .option("--allow <pattern>", "as in the gate's allow; may be repeated", collect)
    .option("--protect <path>", "as in the gate's protect; may be repeated", collect)
    .addOption(jsonOption())
    // What follows the first word belongs to the command.
    .passThroughOptions()
    .action(explain);
}
