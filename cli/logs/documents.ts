import { messageOf } from "../../core/errors.ts";
import { batchesOfLines } from "../input/json-lines.ts";
import { parseJson } from "../input/json-text.ts";
import type { TextInput } from "../input/text.ts";

const LONGEST_MIB = 64;

/** One JSON value of a log, with the text that it was parsed from, or the reason why a line is not JSON. */
export type Document = { line: number } & ({ value: unknown; text: string } | { problem: string });

/** Refuses a very long value, since parsing it takes several times its length in memory. */
async function* limited({ name, chunks }: TextInput, isWhole: boolean): AsyncGenerator<string> {
  let length = 0;
  for await (const chunk of chunks) {
    const end = isWhole ? -1 : chunk.lastIndexOf("\n");
    length = end < 0 ? length + chunk.length : chunk.length - end;
    if (length > LONGEST_MIB * 2 ** 20) {
      const remedy = `Write one conversation, or one batch of spans, a line, as "jq -c '.[]'" does for a list.`;
      throw new Error(`${name} holds a JSON value of over ${LONGEST_MIB} MiB. ${remedy}`);
    }
    yield chunk;
  }
}

function documentOf(text: string, line: number): Document {
  try {
    return { value: parseJson(text), text, line };
  } catch (error) {
    // The parser's message quotes the text, which may contain secrets.
    return { problem: messageOf(error).replace(/, (\.\.\.)?".*/, ""), line };
  }
}

/** JSON Lines, or one value that is spread over many lines. A line that is not JSON does not stop the rest. */
export async function* readDocuments(input: TextInput): AsyncGenerator<Document> {
  const isWhole = /^\s*[[{][[{ \t]*\n/.test(input.head);
  if (isWhole) {
    let text = "";
    for await (const chunk of limited(input, isWhole)) text += chunk;
    yield documentOf(text, 1);
    return;
  }
  let line = 0;
  for await (const lines of batchesOfLines(limited(input, isWhole))) {
    for (const text of lines.map((raw) => raw.trim())) {
      line++;
      if (text !== "") yield documentOf(text, line);
    }
  }
}
