import { messageOf } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { extremesAsSent, isRounded } from "../../core/rounding.ts";

/** The fields that the hook reads. The others are kept, for the evidence command. */
export interface ToolEvent {
  hook_event_name: "PreToolUse";
  session_id?: string;
  cwd?: string;
  permission_mode?: string;
  tool_name: string;
  tool_input: Record<string, unknown>;
}

export interface HookInput {
  event: ToolEvent;
  /** Before parsing. */
  text: string;
}

const ID = `text of 1 to ${LIMITS.idLength} characters`;
const isId = (value: unknown) => typeof value === "string" && value.length > 0 && value.length <= LIMITS.idLength;
const isOptionalText = (value: unknown) => value === undefined || typeof value === "string";

// Not a zod schema, since loading zod would add a third to each run.
const FIELDS: Record<keyof ToolEvent, [expected: string, fits: (value: unknown) => boolean]> = {
  hook_event_name: ['"PreToolUse"', (value) => value === "PreToolUse"],
  session_id: ["text that is not empty", (value) => isOptionalText(value) && value !== ""],
  cwd: ["text", isOptionalText],
  permission_mode: ["text", isOptionalText],
  tool_name: [ID, isId],
  tool_input: ["an object", isRecord],
};

function parseEvent(text: string): ToolEvent {
  let event: unknown;
  try {
    event = JSON.parse(text);
  } catch (error) {
    throw new Error(`the input is not JSON: ${messageOf(error)}`);
  }
  if (!isRecord(event)) throw new Error("the input: expected an object");
  for (const [field, [expected, fits]] of Object.entries(FIELDS)) {
    if (!fits(event[field])) throw new Error(`the input: ${field}: expected ${expected}`);
  }
  return event as unknown as ToolEvent;
}

/** What Claude Code writes to a hook's standard input. */
export async function readInput(): Promise<HookInput> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > LIMITS.evidenceBodyBytes)
      throw new Error(`the input is over ${LIMITS.evidenceBodyBytes / 2 ** 20} MiB`);
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  return { event: parseEvent(text), text };
}

/** Claude Code has parsed the model's call too. An integer that no double equals is what its rounding leaves. */
const wasRounded = (sent: string) => /^-?\d+$/.test(sent) && BigInt(sent) !== BigInt(Number(sent));

/** A number in the tool's input that parsing has changed, as it was written. */
export function roundedNumber({ event, text }: HookInput): string | undefined {
  for (const { sent } of extremesAsSent([event.tool_input], text)) if (isRounded(sent) || wasRounded(sent)) return sent;
  return undefined;
}
