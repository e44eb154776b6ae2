import { lastMessages, type Message, SENT_BYTES, TRANSCRIPT_BYTES } from "../../client/transcript.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { REDACTED } from "./entries.ts";
import { isPosition, mapMembers, redactor } from "./redact.ts";
import { SECRET_NAME } from "./secret-shapes.ts";
import { maskSecrets } from "./secrets.ts";

/** Redacts and masks a check, or any part of one. `names` are the members that its paths end in. */
export type Hide = (<Value>(request: Value) => Value) & { names: Set<string> };

export function hider({
  redact: paths,
  maskSecrets: masks,
}: {
  redact: readonly string[];
  maskSecrets: boolean;
}): Hide {
  const redact = redactor(paths);
  const names = paths.map(
    (path) =>
      path
        .toLowerCase()
        .split(/[.[\]]/)
        .findLast((step) => step && !isPosition(step)) ?? "",
  );
  return Object.assign(<Value>(request: Value) => (masks ? maskSecrets(redact(request)) : redact(request)), {
    names: new Set(names),
  });
}

/** A shorter value would blank out ordinary words and numbers. */
const SHORTEST_VALUE = 3;
/** Marks a hidden value until all are replaced, so that no value is matched inside another value's mask. */
const PLACEHOLDER = "\ud800";

/** More would take too long to look for. */
const MOST_VALUES = 2000;
/** How many levels of JSON inside JSON strings are searched. */
const NESTINGS = 3;

/** A name, in quotes or not, with its colon or equals sign. The quotes may be escaped, as inside more JSON. */
const MEMBER = /(?:["']([^"'\\\n]{1,256})\\{0,15}["']|(?<![\w-])([\w-]{1,64})) {0,4}[:=]\s{0,16}/g;
/** In quotes, or up to the next separator. */
const PLAIN_VALUE = /(\\{0,15}["'])((?:(?!\1)(?:[^\\\n]|\\.)){0,4096})\1|[^\s"'\\,;)}\]{[][^\n,;)}\]]{0,4096}/y;

/** Adds to `found` each value of `given` that is wholly redacted in `kept`. */
function collect(given: unknown, kept: unknown, found: Set<string>, depth = 0): void {
  if (given === kept || depth > LIMITS.jsonDepth) return;
  if (typeof given === "object" && given !== null) {
    for (const [name, member] of Object.entries(given))
      collect(member, kept === REDACTED ? kept : Object(kept)[name], found, depth + 1);
  } else if (kept === REDACTED && (typeof given === "string" || typeof given === "number")) {
    if (String(given).length >= SHORTEST_VALUE)
      found.add(String(given)).add(JSON.stringify(String(given)).slice(1, -1));
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Hides named values in truncated JSON, prose and code. If a value's end is unclear, the rest of the text is hidden.
 */
function hideLooseMembers(text: string, hide: Hide, found: Set<string>): string {
  let [kept, from] = ["", 0];
  for (const { 0: written, 1: quoted, 2: bare, index } of text.matchAll(MEMBER)) {
    const name = (quoted ?? bare) as string;
    const isNamed = hide.names.has(name.toLowerCase());
    // Masking knows the other ways in which a secret is written.
    if (index < from || !(isNamed || (quoted && SECRET_NAME.test(name)))) continue;
    const start = index + written.length;
    PLAIN_VALUE.lastIndex = start;
    const [whole, quote = "", value = whole?.trim()] = PLAIN_VALUE.exec(text) ?? [];
    const member = { context: { [name]: value === undefined ? ["some-text-0"] : quote ? value : parsed(value) } };
    if (!isNamed && hide(member) === member) continue;
    kept += text.slice(from, start);
    if (whole === undefined) return kept + REDACTED;
    if (!/^(?:null|None|true|false)$/i.test(whole)) collect(value, REDACTED, found);
    [kept, from] = [kept + quote + REDACTED + quote, start + whole.length];
  }
  return kept + text.slice(from);
}

function mapTexts(value: unknown, change: (text: string) => string): unknown {
  return typeof value === "string" ? change(value) : mapMembers(value, (member) => mapTexts(member, change));
}

/** Arguments and results are mostly JSON, whose members are hidden as a check's are. */
function hideMembers(text: string, isArgs: boolean, hide: Hide, found: Set<string>, depth = 0): string {
  const value = depth <= NESTINGS && /^\s*["[{]/.test(text) ? parsed(text) : undefined;
  if (value === undefined) return isArgs && hide.names.size > 0 ? REDACTED : hideLooseMembers(text, hide, found);
  try {
    const args = mapTexts(value, (inner) => hideMembers(inner, false, hide, found, depth + 1));
    const kept =
      isArgs && isRecord(args) ? hide({ candidates: [{ args }] }).candidates[0]?.args : hide({ context: args }).context;
    collect(value, kept, found);
    return kept === value ? text : JSON.stringify(kept);
  } catch {
    // It is nested too deeply to search.
    return REDACTED;
  }
}

/**
 * Hides in a conversation what its gate hides in a check. A value that is hidden by its name, here or in one of
 * `checks`, is also hidden wherever else it appears.
 */
export function hideInConversation(messages: Message[], checks: unknown[], hide: Hide): Message[] {
  const found = new Set<string>();
  for (const check of checks) collect(check, hide(check), found);
  const masked = messages.map((message) => {
    const { role, content } = message;
    // Truncation may have removed the name of a redacted field and left its value.
    if (hide.names.size > 0 && role === "tool" && content.startsWith("…")) return { ...message, content: REDACTED };
    return hide({ ...message, content: hideMembers(content, role === "tool_call", hide, found) });
  });
  if (found.size === 0) return masked;
  if (found.size > MOST_VALUES) return masked.map((message) => ({ ...message, content: REDACTED }));
  const all = masked.map(({ content }) => content).join("\n");
  const values = [REDACTED, ...[...found].filter((value) => all.includes(value)).sort((a, b) => b.length - a.length)];
  return masked.map((message) => {
    const content = values.reduce((text, value) => text.replaceAll(value, PLACEHOLDER), message.content);
    return { ...message, content: content.replace(/\p{Surrogate}/gu, REDACTED) };
  });
}

/** What the ledger keeps of the transcript that came with `check`. */
export function keptTranscript(transcript: readonly unknown[], check: unknown, hide: Hide): Message[] {
  return lastMessages(hideInConversation(lastMessages(transcript, SENT_BYTES), [check], hide), TRANSCRIPT_BYTES);
}
