import { type Located, parseAt } from "./json-lines.ts";
import { InputError, type TextInput } from "./text.ts";

export const isJsonArray = ({ head }: TextInput) => /^\s*\[/.test(head);

/** In an array that is all on one line, as pandas writes it, a line's number would point at nothing. */
export function withUnit(input: TextInput): TextInput {
  return isJsonArray(input) && !input.head.trim().includes("\n") ? { ...input, unit: "item" } : input;
}

/** Streams the items of the array that the text starts with. This only finds where each ends; `JSON.parse` reads it. */
export async function* readJsonArray(input: TextInput): AsyncGenerator<Located<unknown>> {
  let line = 1;
  let depth = 0;
  let inString = false;
  let escaped = false;
  let closed = false;
  /** What earlier chunks held of the present item, and the line on which it starts. */
  let begun = "";
  let start: number | undefined;
  for await (const chunk of input.chunks) {
    let from = 0;
    for (let at = 0; at < chunk.length; at++) {
      const char = chunk[at] as string;
      if (char === "\n") line += input.unit ? 0 : 1;
      else if (inString) {
        inString = escaped || char !== '"';
        escaped = !escaped && char === "\\";
      } else if (depth === 0) {
        if (char.trim() === "") continue;
        if (closed) throw new InputError(input, line, "text follows the end of the array. Write one array.");
        depth = 1;
      } else if (depth === 1 && (char === "," || char === "]")) {
        if (start !== undefined) yield parseAt(input, begun + chunk.slice(from, at), start);
        else if (char === ",") throw new InputError(input, line, "not JSON: no item comes before this comma.");
        begun = "";
        start = undefined;
        closed = char === "]";
        if (closed) depth = 0;
        else if (input.unit) line++;
      } else if (char !== " " && char !== "\t") {
        if (start === undefined) [start, from] = [line, at];
        if (char === '"') inString = true;
        else if (char === "{" || char === "[") depth++;
        else if ((char === "}" || char === "]") && depth > 1) depth--;
      }
    }
    if (start !== undefined) begun += chunk.slice(from);
  }
  if (!closed)
    throw new InputError(input, start ?? line, "a bracket or a quote is never closed. The file may be cut short.");
}
