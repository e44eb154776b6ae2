import { EpisodeError } from "../../core/calibrate/episode.ts";
import { TrainingEpisodeError } from "../../core/calibrate/training.ts";
import { partOf } from "../../core/decide/parts.ts";
import { MargingateError } from "../../core/errors.ts";
import type { Gate } from "../../core/gate/types.ts";
import type { InputOptions } from "../options.ts";
import { progressBar } from "../progress.ts";
import { note, warn } from "../terminal.ts";
import { episodeSheet } from "./episode-sheet.ts";
import { isFlat, readFlatRecords } from "./flat-records.ts";
import { readJsonArray } from "./json-array.ts";
import { readJsonLines } from "./json-lines.ts";
import type { Sheet } from "./rows.ts";
import { scoreProblem } from "./score-problem.ts";
import { readSheet } from "./sheet.ts";
import { openText, peek, placeIn, type TextInput } from "./text.ts";

/** A stream of episodes, from a file or the ledger, that can name each episode's place for error messages. */
export interface EpisodeSource {
  episodes: AsyncIterable<unknown>;
  /** Positions count from 1. */
  placeOf(position: number): string;
}

async function readEpisodes<Field extends string>(
  input: TextInput,
  sheet: Sheet<Field, unknown> | undefined,
  { column }: InputOptions,
) {
  const { name, head } = input;
  if (!/\.(jsonl|ndjson|json)$/i.test(name) && !/^\s*(\{|\[\s*[{\]]|$)/.test(head)) {
    if (sheet) return readSheet(input, sheet);
    throw new Error(
      `${name} does not start with a JSON object. This gate reads JSON Lines; only score gates read CSV.`,
    );
  }
  // An array may be all on one line, as pandas writes it.
  if (/^\s*\[/.test(head)) input.unit = "item";
  const { first, all } = await peek(input.unit ? readJsonArray(input) : readJsonLines(input), ({ length }) => !length);
  if (sheet && isFlat(first[0]?.value)) return readFlatRecords(input, all, sheet);
  if (column) throw new Error(`--column is for CSV and flat records, and ${name} holds whole episodes.`);
  return all;
}

/** Reads JSON Lines or a JSON array. For a score gate, it also reads flat JSON records or CSV. */
export async function episodeFile(path: string, gate: Gate, options: InputOptions = {}): Promise<EpisodeSource> {
  const { encoding, column, keepNa } = options;
  const input = await openText(path, { encoding, progress: progressBar("Scoring episodes") });
  const sheet = gate.kind === "score" ? episodeSheet(gate, column) : undefined;
  const located = await readEpisodes(input, sheet && { ...sheet, keepNa, onSkip: note, onWarning: warn }, options);
  const lines: number[] = [];
  let checksScores = partOf(gate, "validator")?.kind === "supplied";
  async function* episodes() {
    for await (const { value, line } of located) {
      lines.push(line);
      const problem = checksScores && scoreProblem(value);
      if (problem) warn(`${placeIn(input, line)}: ${problem}. There may be more below.`);
      checksScores &&= !problem;
      yield value;
    }
    for (const title of sheet?.emptyColumns() ?? []) {
      warn(
        `${input.name}: the column "${title}" is empty in every row, so calibration assumes that no check sends it.`,
      );
    }
  }
  return { episodes: episodes(), placeOf: (position) => placeIn(input, lines[position - 1] as number) };
}

/** Passes the episodes to `use`, and rewrites its errors to name lines and command-line options. */
export async function useEpisodes<Result>(
  source: EpisodeSource,
  use: (episodes: AsyncIterable<unknown>) => Promise<Result>,
  training?: EpisodeSource,
): Promise<Result> {
  try {
    return await use(source.episodes);
  } catch (error) {
    const from = (error instanceof TrainingEpisodeError && training) || source;
    if (error instanceof EpisodeError) throw new Error(`${from.placeOf(error.position)}: ${error.problem}`);
    if (error instanceof MargingateError && error.code === "TooManyFailures") {
      throw new Error(`${error.message}\nIf checks will fail as often in production, go on with --allow-failures.`);
    }
    throw error;
  }
}
