import { messageOf } from "../../core/errors.ts";

const STRINGS = /"[^"\\]*(?:\\.[^"\\]*)*"/g;
/** As in `[WARN] …` or `{user} …`: the first bracket closes, and the text goes on. */
const STARTS_WITH_TAG = /^[[{][^[\]{}'"]*[\]}]./s;

/** Whether the text looks like Python's `str` of a dict or a list, which is how pandas writes them in a CSV. */
export function isPythonLiteral(text: string): boolean {
  if (!/^[[{].*[\]}]$/s.test(text) || STARTS_WITH_TAG.test(text)) return false;
  return /[[{,:]\s*(?:'|(?:True|False|None)\b)/.test(text.replace(STRINGS, '""'));
}

export function describePython(column: string): string {
  const cells = `df[${JSON.stringify(column)}]`;
  const remedy = `${cells} = ${cells}.map(lambda v: json.dumps(ast.literal_eval(str(v))), na_action="ignore")`;
  return `it is a Python value. In pandas, before to_csv: import ast, json; ${remedy}`;
}

function problemWith(text: string, error: unknown, column?: string): string {
  if (isPythonLiteral(text)) {
    return column ? describePython(column) : "it is a Python value. Write each with json.dumps, not print or str.";
  }
  const bare = text.replace(STRINGS, '""');
  if (/[[,:]\s*-?Infinity\b/.test(bare)) return "JSON has no Infinity. Write a finite number in its place.";
  if (!/[[,:]\s*NaN\b/.test(bare)) return messageOf(error).replace(/\s+/g, " ");
  const remedy = "json.dumps(json.loads(text, parse_constant=lambda _: None))";
  return `JSON has no NaN. Write null in its place. In Python, for each JSON text: ${remedy}`;
}

/** An error starts with `subject`. `column` is the header of the cell that holds the text, if one does. */
export function parseJson(text: string, subject = "", column?: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${subject}not JSON: ${problemWith(text, error, column)}`);
  }
}

export function parsedOrText(cell: string): unknown {
  try {
    return JSON.parse(cell);
  } catch {
    return cell;
  }
}
