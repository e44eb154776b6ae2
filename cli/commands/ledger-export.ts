import { once } from "node:events";
import { existsSync } from "node:fs";
import type { Command } from "commander";
import { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import type { CurrentGate } from "../../core/episodes/usability.ts";
import { loadGate } from "../bundle/load.ts";
import { describeEpisodes, episodeWarnings } from "../ledger/episodes-text.ts";
import { RemoteLedger } from "../ledger/remote.ts";
import { askedSelection, type SelectionOptions, withSelectionOptions } from "../ledger/source.ts";
import { gateFile } from "../project/layout.ts";
import { gateEnvironment } from "../project/settings.ts";
import { jsonOption, note, warn } from "../terminal.ts";

async function printLines(values: AsyncIterable<unknown> | Iterable<unknown>): Promise<void> {
  for await (const value of values) {
    if (!process.stdout.write(`${JSON.stringify(value)}\n`)) await once(process.stdout, "drain");
  }
}

async function gateInProject(name: string): Promise<CurrentGate | undefined> {
  const dir = process.cwd();
  if (existsSync(gateFile(name))) return { ...(await loadGate(dir, name)), env: await gateEnvironment(dir) };
  note(`There is no ${gateFile(name)} here, so the episodes are not checked against the gate as it is today.`);
  return undefined;
}

async function run(name: string, options: SelectionOptions & { episodes?: boolean }): Promise<void> {
  const selection = await askedSelection(new RemoteLedger(name, { ...options, transcripts: true }), options);
  if (!options.episodes) return printLines(selection.records());
  const episodes = new LedgerEpisodes([selection], await gateInProject(name));
  await printLines(episodes);
  note(describeEpisodes(episodes));
  episodeWarnings(episodes).forEach(warn);
}

export function registerExport(ledger: Command): void {
  const command = ledger
    .command("export <gate>")
    .description("print decisions as JSON Lines, oldest first")
    .option("--episodes", "print them as episodes, which calibrate and replay can read")
    // It prints JSON either way.
    .addOption(jsonOption().hideHelp());
  withSelectionOptions(command).action(run);
}
