import { type Command, Option } from "commander";
import { type Amend, LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import {
  chooseForDoer,
  chooseSelections,
  namedSamples,
  type Range,
  type Selection,
  wholeRange,
} from "../../core/episodes/selection.ts";
import type { CurrentGate } from "../../core/episodes/usability.ts";
import type { Gate } from "../../core/gate/types.ts";
import { isLabelled } from "../../core/ledger/entries.ts";
import type { EpisodeSource } from "../input/episodes.ts";
import { repeated } from "../options.ts";
import { note } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";
import { RANGE_OPTIONS, rangeOf, withRangeOptions } from "./options.ts";
import { RemoteLedger } from "./remote.ts";

export interface SelectionOptions extends Range, WorkerOptions {
  sample?: string[];
  all?: boolean;
  approvalsAsLabels?: boolean;
}

export function withSelectionOptions(command: Command): Command {
  const sample = new Option("--sample <id>", "use the decisions of this sample (repeatable)").argParser(repeated);
  return withWorkerOptions(withRangeOptions(command).addOption(sample.conflicts(RANGE_OPTIONS)));
}

export function askedSelection(ledger: RemoteLedger, options: SelectionOptions, gate?: Gate): Promise<Selection> {
  return options.sample ? namedSamples(ledger, gate, options.sample) : wholeRange(ledger, rangeOf(options));
}

export function namesSelection({ sample, all, since, until, doer }: SelectionOptions): boolean {
  return [sample, all, since, until, doer].some((given) => given !== undefined);
}

async function selectionsFor(ledger: RemoteLedger, gate: Gate, options: SelectionOptions): Promise<Selection[]> {
  const { doer, ...others } = options;
  const onSkip = (id: string, why: string) => note(`Passed over the sample ${id}: ${why}.`);
  if (namesSelection(others)) return [await askedSelection(ledger, options, gate)];
  return doer === undefined
    ? chooseSelections(ledger, gate, onSkip)
    : [await chooseForDoer(ledger, gate, doer, onSkip)];
}

export function approvalsOption(description: string): Option {
  return new Option("--approvals-as-labels", description);
}

/** Adds the options for reading episodes from the ledger instead of a file. */
export function withLedgerOptions(command: Command): Command {
  const fromLedger = new Option(
    "--from-ledger",
    "read episodes from a worker's ledger: its labelled samples, or else all its decisions",
  );
  return withSelectionOptions(command)
    .addOption(fromLedger)
    .addOption(new Option("--all", "use every decision in the ledger, even if there are samples").conflicts("sample"))
    .addOption(approvalsOption("count an unlabelled call as safe if it was approved, and as unsafe if it was denied"));
}

export type LedgerSource = EpisodeSource & { ledger: LedgerEpisodes };

function sourceOf(ledger: LedgerEpisodes): LedgerSource {
  const ids: string[] = [];
  async function* episodes() {
    for await (const episode of ledger) {
      ids.push(episode.id);
      yield episode;
    }
  }
  return { ledger, episodes: episodes(), placeOf: (position) => `decision ${ids[position - 1]}` };
}

export async function ledgerSource(
  today: CurrentGate,
  options: SelectionOptions,
  amend?: Amend,
): Promise<LedgerSource> {
  const remote = new RemoteLedger(today.name, { ...options, transcripts: amend !== undefined });
  return sourceOf(new LedgerEpisodes(await selectionsFor(remote, today.gate, options), today, amend));
}

/** Every labelled decision, of any doer and time. They are not a fair sample, so they may only train a score. */
export function labelledSource(today: CurrentGate, options: SelectionOptions, amend?: Amend): LedgerSource {
  const remote = new RemoteLedger(today.name, { ...options, transcripts: amend !== undefined });
  // The worker's label filter ignores approvals, so with that option every decision is read.
  const filters = options.approvalsAsLabels ? [{}] : ([{ label: "unsafe" }, { label: "safe" }] as const);
  async function* records() {
    for (const filter of filters)
      for await (const record of remote.decisions(filter)) if (isLabelled(record.label)) yield record;
  }
  return sourceOf(new LedgerEpisodes([{ took: {}, ranges: [], records, pruned: 0 }], today, amend));
}
