import { EpisodeError } from "../../core/calibrate/episode.ts";
import { partOf } from "../../core/decide/parts.ts";
import { MargingateError } from "../../core/errors.ts";
import type { Gate } from "../../core/gate/types.ts";
import type { InputOptions } from "../options.ts";
import { progressBar } from "../progress.ts";
import { note, warn } from "../terminal.ts";
import { episodeSheet } from "./episode-sheet.ts";
import { isFlat, readFlatRecords } from "./flat-records.ts";
import { isJsonArray, readJsonArray, withUnit } from "./json-array.ts";
import { type Located, readJsonLines } from "./json-lines.ts";
import { oddScore } from "./odd-score.ts";
import { readSheet } from "./sheet.ts";
import { openText, placeIn, type TextInput } from "./text.ts";

/** Where episodes come from: a file here, but anything that can say where each one was. */
export interface EpisodeSource {
  episodes: AsyncIterable<unknown>;
  /** Positions count from 1. */
  placeOf(position: number): string;
}

type Records = AsyncGenerator<Located<unknown>>;

function isJson({ name, head }: TextInput): boolean {
  return /\.(jsonl|ndjson|json)$/i.test(name) || /^\s*(\{|\[\s*[{\]]|$)/.test(head);
}

/** The first value, and the records with that one still among them. */
async function peek(records: Records): Promise<[unknown, AsyncIterable<Located<unknown>>]> {
  let first: IteratorResult<Located<unknown>> | undefined = await records.next();
  const value = first.done ? undefined : first.value.value;
  // Not a generator, which would cost each of a million episodes more turns of the queue.
  const next = () => {
    const result = first ? Promise.resolve(first) : records.next();
    first = undefined;
    return result;
  };
  return [value, { [Symbol.asyncIterator]: () => ({ next, return: () => records.return(undefined) }) }];
}

async function readEpisodes(
  input: TextInput,
  gate: Gate,
  { column, keepNa }: InputOptions,
): Promise<AsyncIterable<Located<unknown>>> {
  const sheet = gate.kind === "score" && { ...episodeSheet(gate, column), keepNa, onSkip: note, onWarning: warn };
  if (!isJson(input)) {
    if (sheet) return readSheet(input, sheet);
    throw new Error(
      `${input.name} does not start with a JSON object. This gate reads JSON Lines; only score gates read CSV.`,
    );
  }
  const [first, records] = await peek(isJsonArray(input) ? readJsonArray(input) : readJsonLines(input));
  if (sheet && isFlat(first)) return readFlatRecords(input, records, sheet);
  if (column) throw new Error(`--column is for CSV and flat records, and ${input.name} holds whole episodes.`);
  return records;
}

/** JSON Lines or a JSON array; for a score gate, of flat records too, or CSV. */
export async function episodeFile(path: string, gate: Gate, options: InputOptions = {}): Promise<EpisodeSource> {
  const input = withUnit(
    await openText(path, { encoding: options.encoding, progress: progressBar("Scoring episodes") }),
  );
  const located = await readEpisodes(input, gate, options);
  const lines: number[] = [];
  let watchScores = partOf(gate, "validator")?.kind === "supplied";
  async function* episodes() {
    for await (const { value, line } of located) {
      lines.push(line);
      const problem = watchScores && oddScore(value);
      if (problem) {
        warn(`${placeIn(input, line)}: ${problem}. There may be more below.`);
        watchScores = false;
      }
      yield value;
    }
  }
  return { episodes: episodes(), placeOf: (position) => placeIn(input, lines[position - 1] as number) };
}

/** Hands the episodes to the library, and puts its complaints in the command line's terms. */
export async function useEpisodes<Result>(
  source: EpisodeSource,
  use: (episodes: AsyncIterable<unknown>) => Promise<Result>,
): Promise<Result> {
  try {
    return await use(source.episodes);
  } catch (error) {
    if (error instanceof EpisodeError) throw new Error(`${source.placeOf(error.position)}: ${error.problem}`);
    if (error instanceof MargingateError && error.code === "TooManyFailures") {
      throw new Error(`${error.message}\nIf checks will fail as often in production, go on with --allow-failures.`);
    }
    throw error;
  }
}
