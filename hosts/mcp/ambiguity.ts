// The server gets the client's own bytes, so whatever another JSON reader could take differently is refused. Each
// function returns the cause, or undefined.
import { isUtf8 } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../../core/limits.ts";
import { isRounded, roundedArgument } from "../../core/rounding.ts";
import type { JsonSource } from "./json-source.ts";
import type { Message } from "./messages.ts";

const ENVELOPE_KEYS = ["jsonrpc", "id", "method", "params"];
const CALL_KEYS = ["name", "arguments"];
/** Some readers end a line at these, even inside a string. That is harmless unless a message could start there. */
const OBJECT_AFTER_SEPARATOR = /[\u0085\u2028\u2029][ []*\{/;

const quoted = (text: string) => JSON.stringify(text.slice(0, 60));

/** Go matches keys in any case, even "ſ" with "s", and C ends a string at a NUL. */
function folded(text: string): string {
  const upper = (letter: string) => (letter.toUpperCase().length === letter.length ? letter.toUpperCase() : letter);
  return text
    .replace(/\0.*/s, "")
    .replace(/\P{ASCII}/gu, upper)
    .toLowerCase();
}

function confusion(key: string, other: string): string {
  return key === other
    ? `the key ${quoted(key)} appears twice`
    : `a server could take the key ${quoted(key)} for ${quoted(other)}`;
}

/** Among the protocol's own fields, which have one spelling each. */
function ambiguousField({ members }: JsonSource, known: string[]): string | undefined {
  const seen = new Map<string, string>();
  for (const { key } of members) {
    if (key === undefined) continue;
    if (key === "__proto__") return 'a server could take other fields from the key "__proto__"';
    const plain = folded(key);
    const other = seen.get(plain) ?? known.find((name) => name === plain && name !== key);
    if (other !== undefined) return confusion(key, other);
    seen.set(plain, key);
  }
  return undefined;
}

/** Among arguments, where it does not matter which of two equal values a server keeps. */
function ambiguousKey({ members }: JsonSource): string | undefined {
  const seen = new Map<string, { key: string; value: JsonSource }>();
  for (const { key, value } of members) {
    if (key === undefined) continue;
    const plain = folded(key);
    const other = seen.get(plain);
    if (other && !isDeepStrictEqual(other.value.parse(), value.parse())) {
      return `${confusion(key, other.key)}: send only one, or give both the same value`;
    }
    seen.set(plain, { key, value });
  }
  return undefined;
}

export function ambiguousLine(line: Message): string | undefined {
  if (!isUtf8(line.bytes)) return "it is not valid UTF-8";
  if (line.parse() === undefined)
    return "it is not valid JSON, which has no NaN, Infinity, comments or byte order mark";
  const { text } = line;
  if (text.includes("\r")) return "it holds a carriage return, where a server could end the line";
  if (OBJECT_AFTER_SEPARATOR.test(text)) {
    return "it holds an object after a Unicode line separator, where a server could end the line";
  }
  return undefined;
}

/** Whether it is a tool call, and of which tool, must be beyond doubt. */
export function ambiguousMessage(message: Message): string | undefined {
  if (!message.isObject) return "it is not a JSON object";
  const { method, params } = message;
  const cause = ambiguousField(message, ENVELOPE_KEYS);
  if (cause) return cause;
  if (method === undefined) return message.isReply ? undefined : 'its "method" is missing, or is not a string';
  if (method !== "tools/call") {
    return folded(method).trim() === "tools/call"
      ? `a server could take ${quoted(method)} for "tools/call"`
      : undefined;
  }
  if (/[\p{Cc}\p{Cs}]/u.test(params?.get("name")?.string ?? ""))
    return "the tool's name holds an unprintable character";
  return params && ambiguousField(params, CALL_KEYS);
}

export function ambiguousArgument(value: JsonSource, depth = 0): string | undefined {
  // Unlike the worker's callers, the server gets every digit, and may cut 6.99999999999999999999 down to 6.
  if (value.isNumber) return isRounded(value.text) ? roundedArgument(value.text) : undefined;
  if (depth > LIMITS.jsonDepth) return `its arguments are nested more than ${LIMITS.jsonDepth} deep`;
  let cause = ambiguousKey(value);
  for (const member of value.members) cause ??= ambiguousArgument(member.value, depth + 1);
  return cause;
}
