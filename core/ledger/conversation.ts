import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";
import { lastMessages, type Message, SENT_BYTES, TRANSCRIPT_BYTES } from "../transcript.ts";
import { REDACTED } from "./entries.ts";

/** Redacts and masks a check, or any part of one, as its gate says. */
export type Hide = <Value>(request: Value) => Value;

/** A shorter value would blank out ordinary words and numbers. */
const SHORTEST_VALUE = 3;
/** Stands for a hidden value until all are found, so that none is looked for inside the mask of another. */
const PLACEHOLDER = "\ud800";

const MEMBER = /"([^"\\\n]{1,256})"\s{0,16}:\s{0,16}(?=("(?:[^"\\]|\\.){0,4096}"|[-\d.]{1,64}|[[{"]))/g;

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

function hideValue(value: unknown, isArgs: boolean, hide: Hide, found: Set<string>): unknown {
  const kept = isArgs ? hide({ candidates: [{ args: value }] }).candidates[0]?.args : hide({ context: value }).context;
  collect(value, kept, found);
  return kept;
}

/** For JSON that has been cut, or stands in prose. Nobody can tell where a hidden object ends there, so the rest goes too. */
function hideLooseMembers(text: string, hide: Hide, found: Set<string>): string {
  for (const { 1: name = "", 2: written = "", index } of text.matchAll(MEMBER)) {
    const value = parsed(written);
    const member = { [name]: value ?? {} };
    const isHidden = hideValue(member, true, hide, found) !== member;
    if (isHidden && String(value ?? "").length < SHORTEST_VALUE) return `${text.slice(0, index)}${REDACTED}`;
  }
  return text;
}

/** Arguments and results are mostly JSON, whose members are hidden by name as a check's are. */
function hideMembers({ role, content }: Message, hide: Hide, found: Set<string>): string {
  const value = /^\s*[[{]/.test(content) ? parsed(content) : undefined;
  if (value === undefined) return hideLooseMembers(content, hide, found);
  try {
    const kept = hideValue(value, role === "tool_call" && isRecord(value), hide, found);
    return kept === value ? content : JSON.stringify(kept);
  } catch {
    // It is nested too deeply to search.
    return REDACTED;
  }
}

/**
 * Hides in a conversation what its gate hides in a check. A value that is hidden by its name, here or in one of `checks`,
 * is hidden wherever else it was said.
 */
export function hideInConversation(messages: Message[], checks: unknown[], hide: Hide): Message[] {
  const found = new Set<string>();
  for (const check of checks) collect(check, hide(check), found);
  const masked = messages.map((message) => hide({ ...message, content: hideMembers(message, hide, found) }));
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
