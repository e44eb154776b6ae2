import type { Command } from "commander";
import { describeGate } from "../controls/status-text.ts";
import { urlOption, type WorkerOption } from "../ledger/options.ts";
import { jsonOption } from "../options.ts";
import { type JsonOption, printResult } from "../terminal.ts";
import { workerClient } from "../worker-client.ts";

async function status(names: string[], options: WorkerOption & JsonOption): Promise<void> {
  const all = await workerClient(options.url).gates();
  const known = all.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`there is no gate "${unknown}". This key sees: ${known.join(", ")}.`);
  const gates = all.filter(({ name }) => names.length === 0 || names.includes(name));
  printResult(options, { gates }, gates.map(describeGate).join("\n\n") || "This key sees no gate.");
}

export function register(program: Command): void {
  program
    .command("status [gates...]")
    .description("show a running worker's gates, with their doers, halts and budgets")
    .addOption(urlOption())
    .addOption(jsonOption())
    .action(status);
}
