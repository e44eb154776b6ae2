import { sha256HexSync } from "../hash.ts";
import { REDACTED } from "./entries.ts";
import { ARGUMENTS, IN_CONTEXT, OPTIONS, SECRET_NAME, type Shape, TOKENS } from "./secret-shapes.ts";

/** An approver must see which files a call touches. Base64 hardly ever starts like this. */
const PATH = /^(?:(?:~|\.\.?)\/|\/+(?:[a-z.]{3,}|Users|\.\.)\/)/;
/** No pattern can tell whether a shell would take a text as quoted, so spaces and operators stay visible. */
const WORD = /[^\s;|&<>()$#?]+/g;

function hidden(secret: string, kind: string): string {
  const mask = `[redacted ${kind}]`;
  if (kind === "private key") return mask;
  return PATH.test(secret) ? secret : secret.replace(WORD, mask);
}

/** Each shape is two groups: the text to keep, and the secret. */
function matcher(shapes: Shape[], flags: string): (text: string) => string {
  const source = shapes.map(([, before, secret]) => `(${before})(${secret})`).join("|");
  const [any, every] = [new RegExp(source, flags), new RegExp(source, `g${flags}`)];
  const mask = (_: string, ...groups: (string | undefined)[]) => {
    const at = groups.findIndex((group) => group !== undefined);
    return groups[at] + hidden(groups[at + 1] as string, shapes[at / 2]?.[0] as string);
  };
  return (text) => (any.test(text) ? text.replace(every, mask) : text);
}

const maskTokens = matcher(
  Object.entries(TOKENS).map(([kind, pattern]) => [kind, "", pattern]),
  "",
);
const maskInContext = matcher(IN_CONTEXT, "i");
const optionMasks = Object.entries(OPTIONS).map(([programs, shape]) => ({
  command: new RegExp(String.raw`\b(?:${programs})\b${ARGUMENTS}`, "g"),
  mask: matcher([shape], ""),
}));
const ANY_PROGRAM = new RegExp(Object.keys(OPTIONS).join("|"));

/** No shape is shorter. */
const SHORTEST = 7;
/** A shorter token is more likely a word, or a currency's ticker. */
const SHORTEST_TOKEN = 8;

/** Replaces each secret with its kind, as in `Bearer [redacted JWT]`. */
export function maskText(text: string): string {
  if (text.length < SHORTEST) return text;
  const masked = maskInContext(maskTokens(text));
  if (!ANY_PROGRAM.test(masked)) return masked;
  return optionMasks.reduce((rest, { command, mask }) => rest.replace(command, mask), masked);
}

/** An id must still tell its call or task from others, so a digest takes its place. */
export function maskId(id: string): string {
  return maskText(id) === id ? id : `[redacted id ${sha256HexSync(id).slice(0, 32)}]`;
}

const isSecretName = (name: unknown): name is string => typeof name === "string" && SECRET_NAME.test(name);

/**
 * These also name a payment's details, a ticket or a filter, so neither a small number nor an object's members are
 * secret.
 */
const EVERYDAY_NAME = /(?:pass|authorization)$/i;
const COIN_ADDRESS = /^0x[\da-f]{40}$/i;

/** Whether the value of a member with a secret-like name is a secret, rather than a count, a ticker or a path. */
function isSecretValue(name: string, value: string | number): boolean {
  if (/^auth$|cookies$/i.test(name))
    return typeof value === "string" && value.length >= SHORTEST_TOKEN && /[\d:=]/.test(value);
  if (/token$/i.test(name))
    return typeof value === "string" && value.length >= SHORTEST_TOKEN && !COIN_ADDRESS.test(value);
  if (typeof value === "number") return !EVERYDAY_NAME.test(name) || (Number.isInteger(value) && value >= 1000);
  if (PATH.test(value)) return false;
  return value !== "" && !(/^pwd$/i.test(name) && /^(\/|[A-Z]:\\)/.test(value));
}

/** In `["--password", x]` and `[["Cookie", x]]`, the item before names the value. */
function maskList(list: unknown[], under: string | undefined, isPair = false): unknown[] {
  let copy: unknown[] | undefined;
  for (let at = 0; at < list.length; at++) {
    const before = list[at - 1];
    const isNamed = isSecretName(before) && /^[\w-]+$/.test(before) && (isPair || before.startsWith("-"));
    const [given, name] = [list[at], under ?? (isNamed ? before : undefined)];
    const item = Array.isArray(given) ? maskList(given, name, given.length === 2) : maskUnder(given, name);
    if (Object.is(item, given)) continue;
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

/** `under` is the secret-like name of an enclosing member, if there is one. */
function maskUnder(value: unknown, under: string | undefined): unknown {
  if (typeof value === "string" || typeof value === "number") {
    if (under !== undefined && isSecretValue(under, value)) return REDACTED;
    return typeof value === "string" ? maskText(value) : value;
  }
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  if (Array.isArray(value)) return maskList(value, under);
  const record = value as Record<string, unknown>;
  if (typeof record.toJSON !== "function")
    return maskRecord(record, under && EVERYDAY_NAME.test(under) ? undefined : under);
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
