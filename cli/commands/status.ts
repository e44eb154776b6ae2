import type { Command } from "commander";
import { describeGate } from "../controls/status-text.ts";
import { EXIT, type JsonOption, jsonOption, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions, workerClient } from "../worker-options.ts";

async function status(names: string[], options: WorkerOptions & JsonOption): Promise<void> {
  const all = await workerClient(options).gates();
  const known = all.map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`there is no gate "${unknown}". This key sees: ${known.join(", ")}.`);
  const gates = all.filter(({ name }) => names.length === 0 || names.includes(name));
  printResult(options, { gates }, gates.map(describeGate).join("\n\n") || "This key sees no gate.");
  if (gates.some((gate) => gate.status === "DEGRADED")) process.exitCode = EXIT.void;
}

export function register(program: Command): void {
  withWorkerOptions(program.command("status [gates...]"))
    .description("show a running worker's gates, with their doers, halts and budgets; exit with 3 if one is DEGRADED")
    .addOption(jsonOption())
    .action(status);
}
