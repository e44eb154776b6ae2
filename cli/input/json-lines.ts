import { parseJson } from "./json-text.ts";
import { atLine, InputError, type TextInput } from "./text.ts";

export interface Located<Value> {
  value: Value;
  line: number;
}

const NOT_A_LINE = `expected one whole JSON object a line. "jq -c" makes that; for a list, "jq -c '.[]'".`;

// Node's readline also breaks at U+2028, which JSON strings may hold.
export async function* batchesOfLines(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let unfinished = "";
  for await (const chunk of chunks) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    yield lines;
  }
  yield [unfinished];
}

/** One JSON value a line. Only blank lines are passed over. */
export async function* readJsonLines(input: TextInput): AsyncGenerator<Located<unknown>> {
  let line = 0;
  for await (const lines of batchesOfLines(input.chunks)) {
    // Trimming also removes the byte-order marks that concatenated files leave behind.
    for (const text of lines.map((raw) => raw.trim())) {
      line++;
      if (text === "{" || text.startsWith("[")) throw new InputError(input, line, NOT_A_LINE);
      if (text !== "") yield { value: atLine(input, line, () => parseJson(text)), line };
    }
  }
}
