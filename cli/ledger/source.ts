import { type Command, Option } from "commander";
import { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import {
  chooseForDoer,
  chooseSelections,
  namedSamples,
  type Range,
  type Selection,
  wholeRange,
} from "../../core/episodes/selection.ts";
import type { Today } from "../../core/episodes/usability.ts";
import type { Gate } from "../../core/gate/types.ts";
import type { EpisodeSource } from "../input/episodes.ts";
import { repeated } from "../options.ts";
import { note } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions } from "../worker-options.ts";
import { RANGE_OPTIONS, rangeOf, withRangeOptions } from "./options.ts";
import { RemoteLedger } from "./remote.ts";

export interface SelectionOptions extends Range, WorkerOptions {
  sample?: string[];
  all?: boolean;
}

export function withSelectionOptions(command: Command): Command {
  const sample = new Option("--sample <id>", "the decisions of this sample (repeatable)").argParser(repeated);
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

export async function ledgerSource(
  today: Today,
  options: SelectionOptions,
): Promise<EpisodeSource & { ledger: LedgerEpisodes }> {
  const remote = new RemoteLedger(today.name, options);
  const selections = await selectionsFor(remote, today.gate, options);
  const ledger = new LedgerEpisodes(selections, today);
  const ids: string[] = [];
  async function* episodes() {
    for await (const episode of ledger) {
      ids.push(episode.id);
      yield episode;
    }
  }
  return { ledger, episodes: episodes(), placeOf: (position) => `decision ${ids[position - 1]}` };
}
