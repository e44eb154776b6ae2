import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { lastMessages, type Message, SENT_BYTES, TRANSCRIPT_BYTES } from "../transcript.ts";
import { REDACTED } from "./entries.ts";
import { isPosition, redactor } from "./redact.ts";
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
/** Stands for a hidden value until all are found, so that none is looked for inside the mask of another. */
const PLACEHOLDER = "\ud800";

/** A member of JSON, which may be escaped inside more JSON, or of a Python literal. Then its value, if that is plain. */
const MEMBER =
  /["']([^"'\\\n]{1,256})\\{0,15}["']\s{0,16}:\s{0,16}(?=(\\{0,15}["'])([^"'\\]{0,4096})\2|(-?\d[\d.]{0,64}|null|None)|)/g;

/** Adds the values that `kept` has lost whole. */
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

/** Arguments and results are mostly JSON, whose members are hidden as a check's are. */
function hideMembers({ role, content }: Message, hide: Hide, found: Set<string>): string {
  const value = /^\s*[[{]/.test(content) ? parsed(content) : undefined;
  if (value === undefined) return content;
  try {
    const isArgs = role === "tool_call" && isRecord(value);
    const kept = isArgs
      ? hide({ candidates: [{ args: value }] }).candidates[0]?.args
      : hide({ context: value }).context;
    collect(value, kept, found);
    return kept === value ? content : JSON.stringify(kept);
  } catch {
    // It is nested too deeply to search.
    return REDACTED;
  }
}

/** For what was cut, or stands in prose or in a string. Where a value's end cannot be told, the rest of the text goes too. */
function hideLooseMembers(text: string, { names }: Hide, found: Set<string>): string {
  if (names.size === 0) return text;
  for (const { 1: name = "", 3: quoted, 4: bare, index } of text.matchAll(MEMBER)) {
    const value = quoted ?? bare;
    if (!names.has(name.toLowerCase()) || quoted === "" || /^n/i.test(bare ?? "")) continue;
    if (value === undefined || value.length < SHORTEST_VALUE) return `${text.slice(0, index)}${REDACTED}`;
    found.add(value);
  }
  return text;
}

/**
 * Hides in a conversation what its gate hides in a check. A value that is hidden by its name, here or in one of `checks`,
 * is hidden wherever else it was said.
 */
export function hideInConversation(messages: Message[], checks: unknown[], hide: Hide): Message[] {
  const found = new Set<string>();
  for (const check of checks) collect(check, hide(check), found);
  const masked = messages.map((message) => {
    const content = hideLooseMembers(hideMembers(message, hide, found), hide, found);
    return hide({ ...message, content });
  });
  if (found.size === 0) return masked;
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
