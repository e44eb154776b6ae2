import { isRecord } from "../../core/json.ts";
import { readMessage } from "../../core/transcript.ts";
import { digest, type Rounded } from "./call.ts";
import { addMessage, Conversation, type LogItem, type LogReader, type Narrowing } from "./excerpts.ts";

type Fields = Record<string, unknown>;

const timeIn = ({ timestamp, created_at, createdAt, created }: Fields) =>
  timestamp ?? created_at ?? createdAt ?? created;
const isId = (id: unknown) => (typeof id === "string" && id !== "") || Number.isSafeInteger(id);
const isConversation = (value: unknown) =>
  Array.isArray(value) || (isRecord(value) && ("messages" in value || "request" in value));
/** Providers' ids of one request, which name no conversation. */
const REQUEST_ID = /^(?:chatcmpl-|(?:resp|msg|req)_[\w-]{20})/;
/** An id of this length was made at random, and was not counted from `call_0`. */
const RANDOM_ID_LENGTH = 20;

/** A log of requests has the model's reply apart. */
function partsOf(whole: Fields): { system: unknown; messages: unknown } {
  const { system, messages }: Fields = "messages" in whole ? whole : Object(whole.request);
  const { choices, output, content }: Fields = Object(whole.response ?? whole);
  const ofChoice = Array.isArray(choices) ? Object(choices[0]).message : undefined;
  const reply =
    ofChoice ?? (Array.isArray(output) ? output : Array.isArray(content) ? { role: "assistant", content } : []);
  return { system, messages: Array.isArray(messages) ? messages.concat(reply) : undefined };
}

function* readConversation(value: unknown, rounded: Rounded, line: string, narrowing: Narrowing): Generator<LogItem> {
  const whole: Fields = isRecord(value) ? value : { messages: value };
  const { id = null } = whole;
  const { system, messages } = partsOf(whole);
  if (!Array.isArray(messages)) return yield { place: line, problem: "expected a list of messages, or {id, messages}" };
  if (id !== null && !isId(id)) return yield { place: line, problem: "its id is neither text nor a whole number" };
  const conversation = new Conversation(narrowing);
  for (const piece of readMessage({ role: "system", content: system })) yield* conversation.say(piece);
  const named = id === null || REQUEST_ID.test(String(id)) ? undefined : String(id);
  let group = named;
  // With no name, it is known by all that was said so far. So a log of requests, which each repeat the last, has each call once.
  let [said, instructions] = ["", digest([system], 32)];
  for (const [position, message] of messages.entries()) {
    const place = `${line}, message ${position}`;
    if (!isRecord(message) || (message.role ?? message.type) === undefined) {
      yield { place, problem: "expected a message with a role" };
      continue;
    }
    const pieces = readMessage(message);
    const spoken = named ? [] : pieces.map(({ role, name, content, call }) => [role, name, content, call?.id]);
    if (message.role === "system" || message.role === "developer") instructions = digest([instructions, spoken], 32);
    else if (!named) said = digest([said, spoken], 32);
    const uses = new Map<unknown, number>();
    for (const { call } of pieces) if (call) uses.set(call.id, (uses.get(call.id) ?? 0) + 1);
    yield* addMessage(conversation, pieces, (call, within) => {
      const callId = isId(call.id) ? call.id : `call-${position}-${within}`;
      // The instructions may change with each request, so they count only where the id tells nothing.
      const isTold = named !== undefined || String(callId).length >= RANDOM_ID_LENGTH;
      const past = isTold ? said : digest([said, instructions, timeIn(message)], 32);
      group ??= past.slice(0, 16);
      // Identical calls in one message are separate calls, even under one id.
      const turn = isId(call.id) && uses.get(call.id) !== 1 ? `${position}.${within}` : String(position);
      const time = timeIn(message) ?? timeIn(whole) ?? timeIn(Object(whole.response));
      return { ...call, id: callId, place, group, turn, identity: [group, past, turn, callId], time, rounded };
    });
  }
  yield* conversation.flush();
}

/** For OpenAI's messages and Anthropic's. A call's `turn` is the position of its message, from 0. */
export function chatReader(narrowing: Narrowing): LogReader {
  return {
    *read(value, rounded, place) {
      if (!Array.isArray(value) || !isConversation(value[0]))
        return yield* readConversation(value, rounded, place, narrowing);
      for (const [position, item] of value.entries())
        yield* readConversation(item, rounded, `${place}, item ${position + 1}`, narrowing);
    },
  };
}
