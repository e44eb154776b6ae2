import { EpisodeError } from "../../core/calibrate/episode.ts";
import { partOf } from "../../core/decide/parts.ts";
import { MargingateError } from "../../core/errors.ts";
import type { Gate } from "../../core/gate/types.ts";
import { isRecord, toJson } from "../../core/json.ts";
import { progressBar } from "../progress.ts";
import { note, warn } from "../terminal.ts";
import { episodeSheet } from "./episode-sheet.ts";
import { type Located, readJsonLines } from "./json-lines.ts";
import { readSheet } from "./sheet.ts";
import { openText, type TextInput } from "./text.ts";

/** Where episodes come from: a file here, but anything that can say where each one was. */
export interface EpisodeSource {
  episodes: AsyncIterable<unknown>;
  /** Positions count from 1. */
  placeOf(position: number): string;
}

function isJsonLines({ name, head }: TextInput): boolean {
  return /\.(jsonl|ndjson|json)$/i.test(name) || /^\s*(\{|\[\s*\{|$)/.test(head);
}

function readEpisodes(input: TextInput, gate: Gate, renamed?: Map<string, string>): AsyncIterable<Located<unknown>> {
  if (isJsonLines(input)) {
    if (renamed) throw new Error(`--column is for CSV, and ${input.name} is JSON Lines.`);
    return readJsonLines(input);
  }
  if (gate.kind !== "score") {
    throw new Error(
      `${input.name} does not start with a JSON object. This gate reads JSON Lines; only score gates read CSV.`,
    );
  }
  return readSheet(input, { ...episodeSheet(gate, renamed), onSkip: note });
}

/** Such an episode fails as its check would, and the library can only count those. */
function oddScore(episode: unknown): string | undefined {
  const candidates = isRecord(episode) && Array.isArray(episode.candidates) ? episode.candidates : [];
  for (const [position, candidate] of candidates.entries()) {
    const score = isRecord(candidate) ? candidate.score : undefined;
    if (score === undefined || (typeof score === "number" && score >= 0 && score <= 1)) continue;
    return `candidates.${position}.score is ${toJson(score).slice(0, 80)}, not a number from 0 to 1`;
  }
  return undefined;
}

/** JSON Lines or, for a score gate, CSV. `renamed` maps fields to the CSV's own headers. */
export async function episodeFile(path: string, gate: Gate, renamed?: Map<string, string>): Promise<EpisodeSource> {
  const input = await openText(path, progressBar("Scoring episodes"));
  const located = readEpisodes(input, gate, renamed);
  const lines: number[] = [];
  let watchScores = partOf(gate, "validator")?.kind === "supplied";
  async function* episodes() {
    for await (const { value, line } of located) {
      lines.push(line);
      const problem = watchScores && oddScore(value);
      if (problem) {
        warn(`${input.name}, line ${line}: ${problem}. There may be more below.`);
        watchScores = false;
      }
      yield value;
    }
  }
  return { episodes: episodes(), placeOf: (position) => `${input.name}, line ${lines[position - 1]}` };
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
