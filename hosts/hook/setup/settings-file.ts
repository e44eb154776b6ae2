import { isUtf8 } from "node:buffer";
import { existsSync, readFileSync, realpathSync, statSync } from "node:fs";
import {
  applyEdits,
  createScanner,
  findNodeAtLocation,
  type JSONPath,
  modify,
  type Node,
  type ParseError,
  parse,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { replaceFile } from "../../../cli/project/files.ts";
import { isRecord } from "../../../core/json.ts";
import { repeatsAKey } from "../json.ts";
import type { Json, JsonQuirk } from "./host.ts";

/** The file's text, or "" if there is no such file. */
export function textOf(file: string): string {
  return existsSync(file) ? new TextDecoder().decode(readFileSync(file)) : "";
}

/** Parses a settings file as JSON that may contain comments. */
export function parseSettings(file: string, text = textOf(file)): Json {
  if (text.trim() === "") return {};
  const errors: ParseError[] = [];
  const settings: unknown = parse(text, errors);
  const [first] = errors;
  if (first) {
    const line = text.slice(0, first.offset).split("\n").length;
    throw new Error(
      `${file} is not valid JSON (${printParseErrorCode(first.error)} on line ${line}). Fix the file and try again.`,
    );
  }
  if (!isRecord(settings)) throw new Error(`${file} does not contain a JSON object. Fix the file and try again.`);
  return settings;
}

/** How a file that can be parsed departs from strict JSON. */
export function quirksIn(file: string): JsonQuirk[] {
  const [text, errors]: [string, ParseError[]] = [textOf(file), []];
  parse(text, errors, { disallowComments: true });
  const found: JsonQuirk[] = errors.length > 0 ? ["comments"] : repeatsAKey(text) ? ["the same key twice"] : [];
  return readFileSync(file, "utf8").startsWith("\ufeff") ? [...found, "a byte-order mark"] : found;
}

export function valueAt(value: unknown, ...path: string[]): unknown {
  return path.reduce((outer, name) => (isRecord(outer) ? outer[name] : undefined), value);
}

/** Sets one value, in the file's own indentation and line ends. The index -1 appends. */
export function withValue(text: string, path: JSONPath, value: unknown): string {
  const [indent = "  "] = /^[ \t]+(?=")/m.exec(text) ?? [];
  const formattingOptions = { insertSpaces: !indent.startsWith("\t"), tabSize: indent.length, eol: "\n" };
  return applyEdits(text, modify(text, path, value, { formattingOptions }));
}

/** Removes a list's item or an object's property, with its comma. `modify` would also remove comments near it. */
export function withoutValue(file: string, text: string, path: JSONPath): string {
  const value = findNodeAtLocation(parseTree(text) as Node, path);
  const node = value?.parent?.type === "property" ? value.parent : value;
  if (!node || isUnderARepeatedKey(node))
    throw new Error(`${file} contains the same key twice. Merge the two entries and try again.`);
  const siblings = node.parent?.children as Node[];
  const beforeComma = node === siblings.at(-1) ? siblings.at(-2) : node;
  let [before, after] = [text.slice(0, node.offset), text.slice(node.offset + node.length)];
  if (beforeComma === node) after = withoutNextComma(after, 0);
  else if (beforeComma) before = withoutNextComma(before, beforeComma.offset + beforeComma.length);
  // The line break before the value may end a comment, so remove it only if another follows.
  return /^[ \t]*\r?\n/.test(after) ? before.trimEnd() + after : before + after.trimStart();
}

function withoutNextComma(text: string, start: number): string {
  const scanner = createScanner(text, true);
  scanner.setPosition(start);
  scanner.scan();
  return text.slice(0, scanner.getTokenOffset()) + text.slice(scanner.getPosition());
}

/** Parsing keeps the last of two equal keys, but a search by path finds the first. */
function isUnderARepeatedKey(node: Node): boolean {
  const { parent } = node;
  if (!parent) return false;
  const hasSameKey = (other: Node) => other !== node && other.children?.[0]?.value === node.children?.[0]?.value;
  return (parent.type === "object" && (parent.children as Node[]).some(hasSameKey)) || isUnderARepeatedKey(parent);
}

/** Keeps the file's permissions, and any link that leads to it. */
export async function writeSettings(file: string, text: string): Promise<void> {
  if (!existsSync(file)) return replaceFile(file, text);
  if (!isUtf8(readFileSync(file))) throw new Error(`${file} is not in UTF-8. Save it as UTF-8 and try again.`);
  await replaceFile(realpathSync(file), text, statSync(file).mode & 0o777);
}
