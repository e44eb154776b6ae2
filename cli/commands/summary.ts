import type { Command } from "commander";
import type { Summary } from "../../core/api/replies.ts";
import type { Range } from "../../core/episodes/selection.ts";
import { describeSummary } from "../controls/summary-text.ts";
import { helpFooter } from "../help.ts";
import { rangeOf, withPeriodOptions } from "../ledger/options.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions, workerClient } from "../worker-options.ts";

async function run(gate: string | undefined, options: Range & WorkerOptions & JsonOption): Promise<void> {
  const client = workerClient(options);
  const given = Object.entries({ gate, ...rangeOf(options) }).filter(([, value]) => value !== undefined);
  const query = new URLSearchParams(given as [string, string][]);
  const summary = await client.request<Summary>("GET", `/admin/summary?${query}`);
  const statuses = options.json ? [] : (await client.gates()).filter(({ name }) => name === (gate ?? name));
  printResult(options, summary, describeSummary(summary, statuses));
}

export function register(program: Command): void {
  withWorkerOptions(withPeriodOptions(program.command("summary [gate]")))
    .description("show what a running worker's gates did in a period, by default the last seven days")
    .addOption(jsonOption())
    .addHelpText("after", helpFooter(["summary refunds --since 30d"]))
    .action(run);
}
