import {
  bytesOf,
  type LoggedCall,
  lastMessages,
  type Message,
  type Piece,
  SENT_BYTES,
} from "../../client/transcript.ts";
import type { ImportedCall } from "../../core/api/imports.ts";
import { messageOf } from "../../core/errors.ts";
import { matchesPattern } from "../../hosts/routes.ts";
import { type FoundCall, type Rounded, toImported } from "./call.ts";

const MOST_BYTES = 4 * SENT_BYTES;
const MOST_CALLS = 250;
/** The model's provider runs these, so no gate would be asked. */
const RUN_BY_PROVIDER = /^(?:server_tool_use|mcp_|web_search|file_search|code_interpreter|image_generation)/;

export type PlacedCall = ImportedCall & { place: string };

/** All or a part of a conversation. */
export interface PlacedExcerpt {
  messages: Message[];
  calls: PlacedCall[];
}

/** What reading a log gives. */
export type LogItem = PlacedExcerpt | { place: string; problem: string } | "passed over";

export interface LogFilter {
  doer?: string;
  tool?: string[];
}

/** Reads the JSON values of a log in order. `end` yields any items that are still buffered. */
export interface LogReader {
  /** Throws if the value is not of its format. */
  read(value: unknown, rounded: Rounded, place: string): Iterable<LogItem>;
  end?(): Iterable<LogItem>;
}

/** Cuts one conversation into excerpts of a bounded size, each with enough earlier messages for its transcripts. */
export class Conversation {
  readonly #filter: LogFilter;
  #messages: Message[] = [];
  #bytes = 0;
  #calls: PlacedCall[] = [];

  constructor(filter: LogFilter) {
    this.#filter = filter;
  }

  *say(said: Message): Generator<LogItem> {
    for (const message of lastMessages([said], SENT_BYTES)) {
      this.#messages.push(message);
      this.#bytes += bytesOf(message);
    }
    if (this.#bytes <= MOST_BYTES) return;
    yield* this.flush();
    this.#messages = lastMessages(this.#messages, SENT_BYTES);
    this.#bytes = SENT_BYTES;
  }

  *call(found: FoundCall): Generator<LogItem> {
    const { tool, doer } = this.#filter;
    const { name, place, type } = found;
    const isUnwanted = typeof name === "string" && tool && !tool.some((pattern) => matchesPattern(pattern, name));
    if (isUnwanted || RUN_BY_PROVIDER.test(type)) return yield "passed over";
    try {
      this.#calls.push({ ...toImported(found, doer), after: this.#messages.length, place });
    } catch (error) {
      const named = typeof name === "string" ? ` of ${JSON.stringify(name.slice(0, 80))}` : "";
      yield { place, problem: `the call ${String(found.id).slice(0, 80)}${named}: ${messageOf(error)}` };
    }
    if (this.#calls.length >= MOST_CALLS) yield* this.flush();
  }

  *flush(): Generator<LogItem> {
    const calls = this.#calls.splice(0);
    const last = calls.at(-1);
    if (last) yield { messages: this.#messages.slice(0, last.after), calls };
  }
}

/** Adds a message's text and then its calls, which all get the same transcript. `describe` identifies each call. */
export function* addMessage(
  conversation: Conversation,
  pieces: Piece[],
  describe: (call: LoggedCall, position: number) => FoundCall,
): Generator<LogItem> {
  for (const piece of pieces) if (!piece.call) yield* conversation.say(piece);
  const calls = pieces.flatMap(({ call }) => call ?? []);
  for (const [position, call] of calls.entries()) yield* conversation.call(describe(call, position));
  for (const piece of pieces) if (piece.call) yield* conversation.say(piece);
}
