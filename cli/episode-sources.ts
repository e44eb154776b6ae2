import type { Command } from "commander";
import { MOST_FAILURES } from "../core/calibrate/episode-counts.ts";
import { withTraining } from "../core/calibrate/training.ts";
import type { LedgerEpisodes } from "../core/episodes/ledger-episodes.ts";
import type { CurrentGate } from "../core/episodes/usability.ts";
import type { EvidenceCommands } from "./evidence/commands.ts";
import { type EvidenceOptions, evidenceOf, withEvidenceOptions } from "./evidence/options.ts";
import { addToEpisodes, amendRecords } from "./evidence/sources.ts";
import { type EpisodeSource, episodeFile } from "./input/episodes.ts";
import {
  labelledSource,
  ledgerSource,
  namesSelection,
  type SelectionOptions,
  withLedgerOptions,
} from "./ledger/source.ts";
import { type EpisodeOptions, withEpisodeOptions } from "./options.ts";

export interface SourceOptions extends EpisodeOptions, SelectionOptions, EvidenceOptions {
  fromLedger?: boolean;
  train?: string;
  allowRedacted?: boolean;
}

/** Adds the file argument and the options that `calibrate` and `replay` share. */
export function withSourceOptions(command: Command): Command {
  command.argument("[file]", 'JSON Lines, a JSON array or, for a score gate, CSV; "-" for standard input');
  command.option(
    "--allow-redacted",
    "also run --evidence for calls with redacted values; use this only if it reads none of them",
  );
  return withEpisodeOptions(withEvidenceOptions(withLedgerOptions(command))).hook("preAction", () => {
    const problem = misuse(command.args[1], command.opts());
    if (problem) command.error(`error: ${problem}`);
  });
}

function misuse(file: string | undefined, options: SourceOptions): string | undefined {
  const { fromLedger, train, approvalsAsLabels, column, encoding, keepNa } = options;
  if (fromLedger && file !== undefined) return "give a file or --from-ledger, not both";
  if (!fromLedger && file === undefined) return "missing required argument 'file', or --from-ledger";
  if (file === "-" && train === "-") return "only one of the two files can be standard input";
  if (fromLedger) {
    const isStray = (train ?? "ledger") === "ledger" && (column ?? encoding ?? keepNa) !== undefined;
    return isStray
      ? "--column, --encoding and --keep-na go with a file, and cannot be used with --from-ledger"
      : undefined;
  }
  if (approvalsAsLabels && train !== "ledger") return "--approvals-as-labels goes with --from-ledger";
  return namesSelection(options) ? "--all, --sample, --since, --until and --doer go with --from-ledger" : undefined;
}

export interface Sources {
  main: EpisodeSource & { ledger?: LedgerEpisodes };
  training?: EpisodeSource;
  evidence?: EvidenceCommands;
}

export async function openSources(
  today: CurrentGate,
  file: string | undefined,
  options: SourceOptions,
): Promise<Sources> {
  const { name, gate } = today;
  const { train, allowRedacted, approvalsAsLabels } = options;
  if (approvalsAsLabels && file === undefined && gate.risk.ofUnsafe !== undefined) {
    throw new Error(
      '--approvals-as-labels cannot back ofUnsafe: each harmless call that was denied would count as harm that the gate stopped. Label a sample with "margingate ledger sample" instead.',
    );
  }
  // With --train, no episodes are set aside for fitting, so a smaller sample is enough.
  const selecting = train === undefined ? today : { ...today, gate: withTraining(gate) };
  const evidence = await evidenceOf(name, gate.audit, options);
  const amend = evidence && amendRecords(evidence, gate, allowRedacted);
  async function fromFile(path: string): Promise<EpisodeSource> {
    const source = await episodeFile(path, gate, options);
    return evidence ? addToEpisodes(evidence, gate, source, allowRedacted) : source;
  }
  const main = await (file === undefined ? ledgerSource(selecting, options, amend) : fromFile(file));
  if (train === undefined) return { main, evidence };
  return {
    main,
    evidence,
    training: train === "ledger" ? labelledSource(today, options, amend) : await fromFile(train),
  };
}

export function refuseFailedEvidence({ evidence }: Sources, { allowFailures }: SourceOptions): void {
  if (!evidence || allowFailures) return;
  const { calls, failed, redacted } = evidence.counts;
  if (failed + redacted <= MOST_FAILURES * (calls + redacted)) return;
  const remedy =
    "Over 1% of the calls have no evidence. Run this again to retry the failed calls, or add --allow-failures to count each call without evidence as certified and unsafe, unless it is labelled safe.";
  throw new Error(`${evidence.describe()}\n${remedy}`);
}
