// The server receives the client's original bytes, so JSON that two parsers could read differently is refused. Each
// function returns the cause, or undefined.
import { isUtf8 } from "node:buffer";
import { isDeepStrictEqual } from "node:util";
import { LIMITS } from "../../core/limits.ts";
import { isRounded, roundedArgument } from "../../core/rounding.ts";
import type { JsonSource } from "./json-source.ts";
import type { Message } from "./messages.ts";

const ENVELOPE_KEYS = ["jsonrpc", "id", "method", "params"];
const CALL_KEYS = ["name", "arguments"];
/** Some parsers end a line at these characters, even in a string. That matters only if a message could follow. */
const OBJECT_AFTER_SEPARATOR = /[\u0085\u2028\u2029][ []*\{/;

const quoted = (text: string) => JSON.stringify(text.slice(0, 60));

/** Go matches keys in any case, even "ſ" with "s", and C ends a string at a NUL. */
function caseFolded(text: string): string {
  const upper = (letter: string) => (letter.toUpperCase().length === letter.length ? letter.toUpperCase() : letter);
  return text
    .replace(/\0.*/s, "")
    .replace(/\P{ASCII}/gu, upper)
    .toLowerCase();
}

function confusion(key: string, other: string): string {
  return key === other
    ? `the key ${quoted(key)} appears twice`
    : `a server could mistake the key ${quoted(key)} for ${quoted(other)}`;
}

/** Checks the protocol's own fields, which must each appear once and in their exact spelling. */
function ambiguousField({ members }: JsonSource, known: string[]): string | undefined {
  const seen = new Map<string, string>();
  for (const { key } of members) {
    if (key === undefined) continue;
    if (key === "__proto__") return 'a server could inherit other fields through the key "__proto__"';
    const plain = caseFolded(key);
    const other = seen.get(plain) ?? known.find((name) => name === plain && name !== key);
    if (other !== undefined) return confusion(key, other);
    seen.set(plain, key);
  }
  return undefined;
}

/** Checks the keys of an argument. Duplicates with equal values are allowed, since either copy means the same. */
function ambiguousKey({ members }: JsonSource): string | undefined {
  const seen = new Map<string, { key: string; value: JsonSource }>();
  for (const { key, value } of members) {
    if (key === undefined) continue;
    const plain = caseFolded(key);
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
  if (text.includes("\r")) return "it contains a carriage return, which a server could read as the end of the message";
  if (OBJECT_AFTER_SEPARATOR.test(text)) {
    return "it contains an object after a Unicode line separator, which a server could read as a second message";
  }
  return undefined;
}

/** Checks that every parser would agree on whether the message is a tool call, and on which tool it calls. */
export function ambiguousMessage(message: Message): string | undefined {
  if (!message.isObject) return "it is not a JSON object";
  const { method, params } = message;
  const cause = ambiguousField(message, ENVELOPE_KEYS);
  if (cause) return cause;
  if (method === undefined) return message.isReply ? undefined : 'its "method" is missing, or is not a string';
  if (method !== "tools/call") {
    return caseFolded(method).trim() === "tools/call"
      ? `a server could mistake ${quoted(method)} for "tools/call"`
      : undefined;
  }
  if (/[\p{Cc}\p{Cs}]/u.test(params?.get("name")?.string ?? ""))
    return "the tool's name contains an unprintable character";
  return params && ambiguousField(params, CALL_KEYS);
}

export function ambiguousArgument(value: JsonSource, depth = 0): string | undefined {
  // The gate sees 6.99999999999999999999 as 7, but the server gets every digit and may truncate it to 6.
  if (value.isNumber) return isRounded(value.text) ? roundedArgument(value.text) : undefined;
  if (depth > LIMITS.jsonDepth) return `its arguments are nested more than ${LIMITS.jsonDepth} deep`;
  let cause = ambiguousKey(value);
  for (const member of value.members) cause ??= ambiguousArgument(member.value, depth + 1);
  return cause;
}
