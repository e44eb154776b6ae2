import { constants } from "node:buffer";
import type { Located } from "./json-lines.ts";
import { parseJson } from "./json-text.ts";
import type { TextInput } from "./text.ts";

/** The items of a JSON array, counted from 1. The array is parsed whole, which is faster than streaming it. */
export async function* readJsonArray({ name, chunks }: TextInput): AsyncGenerator<Located<unknown>> {
  let text = "";
  for await (const chunk of chunks) {
    if (text.length + chunk.length > constants.MAX_STRING_LENGTH) {
      throw new Error(`${name} is too large for one array. Write an episode a line, as "jq -c '.[]'" does.`);
    }
    text += chunk;
  }
  let line = 0;
  for (const value of parseJson(text, `${name} is `) as unknown[]) yield { value, line: ++line };
}
