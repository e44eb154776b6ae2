import type { Command } from "commander";
import { describeGate } from "../controls/status-text.ts";
import { helpFooter } from "../help.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { EXIT, type JsonOption, jsonOption, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions, workerClient } from "../worker-options.ts";

async function status(names: string[], options: WorkerOptions & JsonOption): Promise<void> {
  const client = workerClient(options);
  const known = (await client.gates()).map(({ name }) => name);
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined) throw new Error(`there is no gate "${unknown}". This key sees: ${known.join(", ")}.`);
  const wanted = names.length > 0 ? names : known;
  // Requesting a single gate's status makes its shards report, so that very recent labels are counted.
  await Promise.all(wanted.map((name) => new RemoteLedger(name, options).status()));
  const gates = (await client.gates()).filter(({ name }) => wanted.includes(name));
  printResult(options, { gates }, gates.map(describeGate).join("\n\n") || "This key sees no gate.");
  if (gates.some((gate) => gate.status === "DEGRADED")) process.exitCode = EXIT.void;
}

const HELP = helpFooter(
  ["status refunds --url https://gates.example.com"],
  `The exit code is 3 if a gate is DEGRADED, which means that it has a drift alarm.`,
);

export function register(program: Command): void {
  withWorkerOptions(program.command("status [gates...]"))
    .description("show a running worker's gates, with their doers, halts and budgets")
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(status);
}
