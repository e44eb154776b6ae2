import { parseJson } from "./json-text.ts";
import { atLine, InputError, type TextInput } from "./text.ts";

export interface Located<Value> {
  value: Value;
  line: number;
}

// Not readline, which also breaks at U+2028: JSON strings may hold that.
async function* linesOf(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    yield* lines;
  }
  yield unfinished;
}

export function parseAt(input: TextInput, text: string, line: number): Located<unknown> {
  return { value: atLine(input, line, () => parseJson(text)), line };
}

/** One JSON value a line. Only blank lines are passed over. */
export async function* readJsonLines(input: TextInput): AsyncGenerator<Located<unknown>> {
  let line = 0;
  for await (const raw of linesOf(input.chunks)) {
    line++;
    // Trimming also takes the byte-order marks of files that were joined.
    const text = raw.trim();
    if (text === "") continue;
    if (text === "{" || text.startsWith("[")) {
      throw new InputError(
        input,
        line,
        `expected one whole JSON object a line. "jq -c" makes that; for a list, "jq -c '.[]'".`,
      );
    }
    yield parseAt(input, text, line);
  }
}
