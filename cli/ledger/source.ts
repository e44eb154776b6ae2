import { type Command, Option } from "commander";
import { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import {
  chooseSelections,
  namedSamples,
  type Range,
  type Selection,
  wholeRange,
} from "../../core/episodes/selection.ts";
import type { Today } from "../../core/episodes/usability.ts";
import type { EpisodeSource } from "../input/episodes.ts";
import { repeated } from "../options.ts";
import { note } from "../terminal.ts";
import { RANGE_OPTIONS, rangeOf, urlOption, type WorkerOption, withRangeOptions } from "./options.ts";
import { RemoteLedger } from "./remote.ts";

export interface SelectionOptions extends Range, WorkerOption {
  sample?: string[];
  all?: boolean;
}

export function withSelectionOptions(command: Command): Command {
  const sample = new Option("--sample <id>", "the decisions of this sample (repeatable)").argParser(repeated);
  return withRangeOptions(command).addOption(sample.conflicts(RANGE_OPTIONS)).addOption(urlOption());
}

export function askedSelection(ledger: RemoteLedger, options: SelectionOptions): Promise<Selection> {
  return options.sample ? namedSamples(ledger, options.sample) : wholeRange(ledger, rangeOf(options));
}

export function namesSelection({ sample, all, since, until, doer }: SelectionOptions): boolean {
  return [sample, all, since, until, doer].some((given) => given !== undefined);
}

export async function ledgerSource(
  today: Today,
  options: SelectionOptions,
): Promise<EpisodeSource & { ledger: LedgerEpisodes }> {
  const remote = new RemoteLedger(today.name, options);
  const selections = namesSelection(options)
    ? [await askedSelection(remote, options)]
    : await chooseSelections(remote, today.gate, (id, why) => note(`Passed over the sample ${id}: ${why}.`));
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
