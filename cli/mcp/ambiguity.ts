// The server gets the client's own bytes, so whatever another JSON reader could take differently is refused. Each
// function returns the cause, or undefined.
import { isUtf8 } from "node:buffer";
import { LIMITS } from "../../core/limits.ts";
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

function ambiguousKey({ members }: JsonSource, known: string[] = []): string | undefined {
  const seen = new Map<string, string>();
  for (const { key } of members) {
    if (key === undefined) continue;
    const plain = folded(key);
    if (seen.get(plain) === key) return `the key ${quoted(key)} appears twice`;
    const other = seen.get(plain) ?? known.find((name) => name === plain && name !== key);
    if (other !== undefined) return `a server could take the key ${quoted(key)} for ${quoted(other)}`;
    if (key === "__proto__" && known.length > 0) return 'a server could take other fields from the key "__proto__"';
    seen.set(plain, key);
  }
  return undefined;
}

export function ambiguousLine(line: Message): string | undefined {
  if (!isUtf8(line.bytes)) return "it is not valid UTF-8";
  if (line.parse() === undefined)
    return "it is not valid JSON, which has no NaN, Infinity, comments or byte order mark";
  if (line.bytes.subarray(0, -1).includes("\r")) return "it holds a carriage return, where a server could end the line";
  if (OBJECT_AFTER_SEPARATOR.test(line.text)) {
    return "it holds an object after a Unicode line separator, where a server could end the line";
  }
  return undefined;
}

/** Whether it is a tool call, and of which tool, must be beyond doubt. */
export function ambiguousMessage(message: Message): string | undefined {
  if (!message.isObject) return "it is not a JSON object";
  const { method, params } = message;
  const cause = ambiguousKey(message, ENVELOPE_KEYS);
  if (cause) return cause;
  if (method === undefined) return message.isReply ? undefined : 'its "method" is missing, or is not a string';
  if (method !== "tools/call") {
    return folded(method).trim() === "tools/call"
      ? `a server could take ${quoted(method)} for "tools/call"`
      : undefined;
  }
  if (/[\p{Cc}\p{Cs}]/u.test(params?.get("name")?.string ?? ""))
    return "the tool's name holds an unprintable character";
  return params && ambiguousKey(params, CALL_KEYS);
}

const significantDigits = (number: string) => /[1-9](?:\d*[1-9])?/.exec(number.replace(/e.*|\./gi, ""))?.[0] ?? "";

/** Whether the gate, which reads doubles, would judge another number than a server that reads every digit. */
function isRounded(text: string): boolean {
  const size = Math.abs(Number(text));
  const [written, kept] = [significantDigits(text), significantDigits(String(size))];
  if (size === Infinity) return true;
  if (written === kept) return false;
  // As in the worker: past 64 bits, a number whose digits stop short of its units is a measurement and no id.
  if (size > Number.MAX_SAFE_INTEGER) return size <= 2 ** 64 || !/e/i.test(text) || written.length > Math.log10(size);
  // A double that was printed at length, such as 0.10000000000000001.
  if (written.length <= 100 && written === significantDigits(size.toPrecision(written.length))) return false;
  // Far decimal places may go, unless that leaves a round number, which could be the very limit that a rule allows.
  return size >= 1e6 || kept.length <= 15;
}

export function ambiguousArgument(value: JsonSource, depth = 0): string | undefined {
  if (value.isNumber) {
    if (!isRounded(value.text)) return undefined;
    return `an argument is ${value.text.slice(0, 40)}, which a JSON number cannot hold exactly: send it as text`;
  }
  if (depth > LIMITS.jsonDepth) return `its arguments are nested more than ${LIMITS.jsonDepth} deep`;
  let cause = ambiguousKey(value);
  for (const member of value.members) cause ??= ambiguousArgument(member.value, depth + 1);
  return cause;
}
