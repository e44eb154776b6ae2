import { isRecord } from "./json.ts";

/** One message of a conversation, in the same form for every provider and framework. */
export interface Message {
  /**
   * Such as "user" or "assistant". A tool call has the role "tool_call", with its arguments as `content`. A tool result
   * has the role "tool".
   */
  role: string;
  /** The tool's name, for a tool call or result. */
  name?: string;
  content: string;
}

/** A tool call as it appears in a log. Its fields have not been validated. */
export interface LoggedCall {
  id: unknown;
  name: unknown;
  args: unknown;
  /** The log's name for this kind of entry, such as "tool_use". */
  type: string;
}

export const TRANSCRIPT_BYTES = 16 * 1024;

const LONGEST_NAME = 256;
const ROLES = new Map(Object.entries({ human: "user", ai: "assistant", model: "assistant", function: "tool" }));
const CALL_TYPE = /(?:tool[_-]use|[_-]call)$/;
const RESULT_TYPE = /(?:[_-]result|_call_output|_call_response)$/;
/** Parts that are left out of a transcript: the model's reasoning, and a framework's approval records. */
const OMITTED_TYPE = /thinking$|^reasoning|^tool-approval/;

type Fields = Record<string, unknown>;
export type Piece = Message & { call?: LoggedCall };

const fieldsOf = (value: unknown): Fields => (isRecord(value) ? value : {});
const stringOf = (value: unknown) => (typeof value === "string" ? value : "");
const wellFormed = (text: string) => text.replace(/\p{Surrogate}/gu, "\ufffd");

function piece(role: string, name: unknown, content: string): Piece {
  const named = typeof name === "string" && { name: wellFormed(name.slice(0, LONGEST_NAME)) };
  return { role: wellFormed(role.slice(0, LONGEST_NAME)), ...named, content: wellFormed(content) };
}

/** The text of a string or a list of parts. An image or a file is replaced by its type. */
function textOf(content: unknown): string {
  if (typeof content === "string") return content;
  const isParts = Array.isArray(content) && content.every((part) => stringOf(fieldsOf(part).type));
  if (!isParts || content.length === 0) return JSON.stringify(content ?? undefined) ?? "";
  const texts = content.map((part: Fields) => {
    const text = part.text ?? part.refusal ?? part.content;
    if (typeof text === "string") return text;
    return /image|audio|file|document|blob|media/.test(part.type as string) ? `[${part.type}]` : JSON.stringify(part);
  });
  return texts.join("\n");
}

function callIn(given: unknown, type: string): Piece {
  const outer = fieldsOf(given);
  const inner = fieldsOf(outer.function ?? outer.custom ?? outer);
  const id = outer.call_id ?? outer.toolCallId ?? outer.id;
  const [name, args] = [inner.name ?? inner.toolName, inner.arguments ?? inner.input ?? inner.args];
  const text = typeof args === "string" ? args : (JSON.stringify(args) ?? "");
  return { ...piece("tool_call", name, text), call: { id, name, args, type } };
}

function readPart(role: string, given: unknown): Piece[] {
  const part = fieldsOf(given);
  const type = stringOf(part.type);
  if (OMITTED_TYPE.test(type)) return [];
  if (CALL_TYPE.test(type)) return [callIn(part, type)];
  if (!RESULT_TYPE.test(type)) return [piece(role, undefined, textOf(type ? [part] : (part.text ?? given)))];
  const result = part.content ?? part.output ?? part.response ?? part.result;
  return [piece("tool", part.name ?? part.toolName, textOf(fieldsOf(result).value ?? result))];
}

/** Converts a message from OpenAI, Anthropic, OpenTelemetry, the AI SDK or LangChain, including its tool calls. */
export function readMessage(given: unknown): Piece[] {
  const message = fieldsOf(given);
  const { type, name, tool_calls: listed, function_call: single } = message;
  const givenRole = stringOf(message.role ?? type) || "unknown";
  const role = ROLES.get(givenRole) ?? givenRole;
  // In OpenAI's Responses API, tool calls and results are separate items, not parts of a message.
  const isItem =
    message.role === undefined && [CALL_TYPE, RESULT_TYPE, OMITTED_TYPE].some((kind) => kind.test(givenRole));
  if (isItem) return readPart(role, message);
  const content = isRecord(given) ? (message.content ?? message.parts) : given;
  const isParts =
    Array.isArray(content) &&
    (role !== "tool" || content.some((part) => RESULT_TYPE.test(stringOf(fieldsOf(part).type))));
  const pieces = isParts ? content.flatMap((part) => readPart(role, part)) : [piece(role, name, textOf(content))];
  const calls = [listed ?? [], single ?? []].flat().map((call) => callIn(call, "tool_call"));
  // LangChain repeats the content's tool calls in `tool_calls`, so keep only one copy.
  const contentPieces = pieces.filter(({ call, content }) =>
    call ? calls.length === 0 : content !== "" || role === "tool_call",
  );
  return [...contentPieces, ...calls];
}

const encoder = new TextEncoder();

/** A message's size as JSON, including the comma after it in a list. */
export function bytesOf(message: Message): number {
  return encoder.encode(JSON.stringify(message)).length + 1;
}

/** Cuts the start off a message so that it fits in `bytes`. */
function endOf(message: Message, bytes: number): Message {
  let cut = message;
  for (let size = bytesOf(cut), kept = message.content.length; size > bytes; size = bytesOf(cut)) {
    kept = Math.min(Math.floor((kept * bytes) / size) - 1, bytes);
    cut = { ...message, content: `…${kept > 0 ? wellFormed(message.content.slice(-kept)) : ""}` };
  }
  return cut;
}

/** The latest messages before index `end` that fit in `bytes` of JSON. The earliest may have its start cut off. */
export function lastMessages(messages: readonly unknown[], bytes: number, end = messages.length): Message[] {
  const kept: Message[] = [];
  let left = bytes - 1;
  for (let at = end - 1; at >= 0; at--) {
    for (const { call: _, ...message } of readMessage(messages[at]).reverse()) {
      const size = bytesOf(message);
      if (size > left) {
        if (bytesOf({ ...message, content: "" }) < left / 2) kept.push(endOf(message, left));
        return kept.reverse();
      }
      kept.push(message);
      left -= size;
    }
  }
  return kept.reverse();
}

/**
 * How much of a conversation a client sends. The cut can split a secret, which masking would then not recognise.
 * Sending more than the worker keeps ensures that the worker drops the split part.
 */
export const SENT_BYTES = 2 * TRANSCRIPT_BYTES;

export function describeSpeaker({ role, name }: Message): string {
  if (role === "tool_call") return `Call of ${name ?? "a tool"}`;
  if (role === "tool") return `Result of ${name ?? "a tool"}`;
  return `${role.charAt(0).toUpperCase()}${role.slice(1)}${name === undefined ? "" : ` (${name})`}`;
}
