import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import { applyEdits, type JSONPath, modify, type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { replaceFile } from "../../../cli/project/files.ts";
import { isRecord } from "../../../core/json.ts";
import type { Json } from "./host.ts";

/** Empty if there is no such file. */
export function textOf(file: string): string {
  return existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
}

/** JSON with comments. */
export function parseSettings(file: string, text = textOf(file)): Json {
  if (text.trim() === "") return {};
  const errors: ParseError[] = [];
  const settings: unknown = parse(text, errors);
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split("\n").length;
    throw new Error(`${file} is not valid JSON (${printParseErrorCode(first.error)} on line ${line}). Mend it first.`);
  }
  if (!isRecord(settings)) throw new Error(`${file} does not hold a JSON object. Mend it first.`);
  return settings;
}

export function hasComments(file: string): boolean {
  const errors: ParseError[] = [];
  parse(textOf(file), errors, { disallowComments: true });
  return errors.length > 0;
}

export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((outer, name) => (isRecord(outer) ? outer[name] : undefined), value);
}

/** Sets or removes one value, in the file's own indentation and line ends. The index -1 appends. */
export function withValue(text: string, path: JSONPath, value: unknown): string {
  const [indent = "  "] = /^[ \t]+(?=")/m.exec(text) ?? [];
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length, eol: "\n" };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

/** Keeps the file's permissions, and any link that leads to it. */
export async function writeSettings(file: string, text: string): Promise<void> {
  if (existsSync(file)) await replaceFile(realpathSync(file), text, statSync(file).mode & 0o777);
  else await replaceFile(file, text);
}
