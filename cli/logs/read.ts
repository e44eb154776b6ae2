import { messageOf } from "../../core/errors.ts";
import { placeIn, type TextInput } from "../input/text.ts";
import { roundedIn } from "./call.ts";
import { chatReader } from "./chat.ts";
import { claudeCodeReader } from "./claude-code.ts";
import { readDocuments } from "./documents.ts";
import type { LogFilter, LogItem } from "./excerpts.ts";
import { otlpReader } from "./otlp.ts";

export const FORMATS = { openai: chatReader, anthropic: chatReader, "claude-code": claudeCodeReader, otlp: otlpReader };
export type Format = keyof typeof FORMATS;

/** Streams the calls in some files. A trace may span several files. Anything unreadable is yielded as a problem. */
export async function* readLogs(
  inputs: AsyncIterable<TextInput> | TextInput[],
  format: Format,
  filter: LogFilter,
): AsyncGenerator<LogItem> {
  const reader = FORMATS[format](filter);
  for await (const input of inputs) {
    for await (const document of readDocuments(input)) {
      const place = placeIn(input, document.line);
      try {
        if ("problem" in document) throw new Error(document.problem);
        yield* reader.read(document.value, roundedIn(document.value, document.text), place);
      } catch (error) {
        yield { place, problem: messageOf(error) };
      }
    }
  }
  yield* reader.end?.() ?? [];
}
