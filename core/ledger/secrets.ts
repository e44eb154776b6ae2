import { sha256HexSync } from "../hash.ts";
import { REDACTED } from "./entries.ts";
import { IN_CONTEXT, SECRET_NAME, TOKENS } from "./secret-shapes.ts";

/** Each shape is two groups: the text to keep, and the secret. */
function matcher(shapes: typeof IN_CONTEXT, flags: string): (text: string) => string {
  const source = shapes.map(([, before, secret]) => `(${before})(${secret})`).join("|");
  const [any, every] = [new RegExp(source, flags), new RegExp(source, `g${flags}`)];
  const mask = (_: string, ...groups: (string | undefined)[]) => {
    const at = groups.findIndex((group) => group !== undefined);
    return `${groups[at]}[redacted ${shapes[at / 2]?.[0]}]`;
  };
  return (text) => (any.test(text) ? text.replace(every, mask) : text);
}

const maskTokens = matcher(
  Object.entries(TOKENS).map(([kind, pattern]) => [kind, "", pattern]),
  "",
);
const maskInContext = matcher(IN_CONTEXT, "i");

/** No shape is shorter. */
const SHORTEST = 7;
/** A shorter token is more likely a word, or a currency's ticker. */
const SHORTEST_TOKEN = 8;

/** Puts the kind of each secret in its place, as in `Bearer [redacted JWT]`. */
export function maskText(text: string): string {
  return text.length < SHORTEST ? text : maskInContext(maskTokens(text));
}

/** An id must still tell its call or task from others, so a digest takes its place. */
export function maskId(id: string): string {
  return maskText(id) === id ? id : `[redacted id ${sha256HexSync(id).slice(0, 32)}]`;
}

const isSecretName = (name: unknown): name is string => typeof name === "string" && SECRET_NAME.test(name);

/** Whether a member with such a name holds a secret, and no mere count, ticker or folder. */
function isSecretValue(name: string, value: string | number): boolean {
  if (/token$/i.test(name)) return typeof value === "string" && value.length >= SHORTEST_TOKEN;
  return value !== "" && !(/^pwd$/i.test(name) && /^(\/|[A-Z]:\\)/.test(String(value)));
}

/** In `["--password", x]` and `["Cookie", x]`, the item before names the value. */
function maskList(list: unknown[], under: string | undefined): unknown[] {
  let copy: unknown[] | undefined;
  for (let at = 0; at < list.length; at++) {
    const before = list[at - 1];
    const isNamed = isSecretName(before) && /^[\w-]+$/.test(before) && (list.length === 2 || before.startsWith("-"));
    const item = maskUnder(list[at], under ?? (isNamed ? before : undefined));
    if (Object.is(item, list[at])) continue;
    copy ??= list.slice();
    copy[at] = item;
  }
  return copy ?? list;
}

/** In `{name: "DB_PASSWORD", value: x}`, another member names the value. */
function maskRecord(record: Record<string, unknown>, under: string | undefined): Record<string, unknown> {
  let changes: Map<string, [string, unknown]> | undefined;
  for (const key in record) {
    const name = key === "value" || key === "Value" ? (record.name ?? record.key ?? record.Name ?? record.Key) : key;
    const item = maskUnder(record[key], isSecretName(name) ? name : under);
    const maskedKey = maskText(key);
    if (maskedKey === key && Object.is(item, record[key])) continue;
    changes ??= new Map();
    // Two secrets of one kind must not become one member.
    changes.set(key, [maskedKey === key ? key : `${maskedKey} ${changes.size + 1}`, item]);
  }
  return changes ? Object.fromEntries(Object.entries(record).map((entry) => changes.get(entry[0]) ?? entry)) : record;
}

/** `under` is the name of the member around it that holds a secret, if one does. */
function maskUnder(value: unknown, under: string | undefined): unknown {
  if (typeof value === "string" || typeof value === "number") {
    if (under !== undefined && isSecretValue(under, value)) return REDACTED;
    return typeof value === "string" ? maskText(value) : value;
  }
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value)) return maskList(value, under);
  const record = value as Record<string, unknown>;
  if (typeof record.toJSON !== "function") return maskRecord(record, under);
  const json = record.toJSON();
  const masked = maskUnder(json, under);
  return masked === json ? value : masked;
}

/**
 * Masks the secrets that any text holds, and the values of members with names like `password`, at any depth. It copies
 * only what leads to a secret, so a value with none comes back as it is.
 */
export function maskSecrets<Value>(value: Value): Value {
  return maskUnder(value, undefined) as Value;
}
