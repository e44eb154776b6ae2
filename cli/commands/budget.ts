import { type Command, InvalidArgumentError } from "commander";
import type { BudgetStatus } from "../../core/api/replies.ts";
import { withChangeOptions } from "../controls/options.ts";
import { describeBudget } from "../controls/status-text.ts";
import { helpFooter } from "../help.ts";
import { type JsonOption, printResult } from "../terminal.ts";
import { type WorkerOptions, workerClient } from "../worker-options.ts";

type Limit = number | "default";

function readLimit(text: string): Limit {
  if (text === "default") return text;
  if (/^\d+(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError(
    'Expected a plain number, such as 8000 or 0.5, or "default" for the limit in the gate\'s code.',
  );
}

async function setLimit(
  gate: string,
  name: string,
  limit: Limit,
  options: WorkerOptions & JsonOption & { reason: string },
): Promise<void> {
  const change = { limit: limit === "default" ? null : limit, reason: options.reason };
  const { budgets } = await workerClient(options).setBudget(gate, name, change);
  const budget = budgets.find((each) => each.name === name) as BudgetStatus;
  printResult(options, budget, describeBudget(budget));
}

export function register(program: Command): void {
  withChangeOptions(program.command("budget"))
    .description("change a budget's limit in a running worker, without a deploy")
    .argument("<gate>")
    .argument("<name>", "the budget's name")
    .argument("<limit>", 'a number, or "default" for the limit in the gate\'s code', readLimit)
    .addHelpText("after", helpFooter(['budget refunds "a day" 8000 --reason "Black Friday"']))
    .action(setLimit);
}
