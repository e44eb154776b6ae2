import { readMessage } from "../../client/transcript.ts";
import { isRecord } from "../../core/json.ts";
import { parsedOrText } from "../input/json-text.ts";
import { digest, type Rounded } from "./call.ts";
import { addMessage, Conversation, type LogFilter, type LogItem, type LogReader } from "./excerpts.ts";

type Fields = Record<string, unknown>;

const timeIn = ({ timestamp, created_at, createdAt, created }: Fields) =>
  timestamp ?? created_at ?? createdAt ?? created;
const isId = (id: unknown) => (typeof id === "string" && id !== "") || Number.isSafeInteger(id);
const isConversation = (value: unknown) =>
  Array.isArray(value) || (isRecord(value) && ("messages" in value || "request" in value));
/** Providers' ids of one request, which name no conversation. */
const REQUEST_ID = /^(?:chatcmpl-|(?:resp|msg|req)_[\w-]{20})/;
/** An id that was made at random, and not counted from `call_0`. */
const isRandom = (id: string) => id.length >= 9 && !/[-_:.]\d{1,4}$/.test(id);

/** The messages in a line's separate response. Undefined if the response has no known format. */
function replyIn(given: unknown): unknown[] | undefined {
  const response: Fields = Object(typeof given === "string" ? parsedOrText(given) : given);
  const { body, choices, message = Object(Object(choices)[0]).message, output, role, content } = response;
  if (body !== undefined) return replyIn(body);
  if (isRecord(message)) return [message];
  if (Array.isArray(output)) return output;
  if (role !== undefined || Array.isArray(content)) return [{ role: "assistant", ...response }];
  return "error" in response ? [] : undefined;
}

function* readConversation(value: unknown, rounded: Rounded, line: string, filter: LogFilter): Generator<LogItem> {
  const whole: Fields = isRecord(value) ? value : { messages: value };
  const { id = null } = whole;
  const isRequest =
    ["request", "response", "choices"].some((field) => field in whole) || REQUEST_ID.test(`${isId(id) && id}`);
  const { system, messages: asked }: Fields = "messages" in whole ? whole : Object(whole.request);
  if (!Array.isArray(asked)) return yield { place: line, problem: "expected a list of messages, or {id, messages}" };
  const response = whole.response ?? (whole.choices && { choices: whole.choices });
  const reply = response ? replyIn(response) : [];
  if (!reply) yield { place: line, problem: "its response is in neither OpenAI's format nor Anthropic's" };
  const messages = asked.concat(reply ?? []);
  if (id !== null && !isId(id)) return yield { place: line, problem: "its id is neither text nor a whole number" };
  const conversation = new Conversation(filter);
  for (const piece of readMessage({ role: "system", content: system })) yield* conversation.say(piece);
  const named = id === null || isRequest ? undefined : String(id);
  let group = named;
  // A conversation with no id is identified by a hash of its messages so far. In a log of requests, each request
  // repeats the earlier messages, so this imports each call only once.
  let [said, instructions] = ["", digest([system], 32)];
  for (const [position, message] of messages.entries()) {
    const place = `${line}, message ${position}`;
    if (!isRecord(message) || (message.role ?? message.type) === undefined) {
      yield { place, problem: "expected a message with a role" };
      continue;
    }
    const pieces = readMessage(message);
    const contents = named
      ? []
      : pieces.map(({ role, name, content, call }) => [role, name, call ? [call.id, parsedOrText(content)] : content]);
    if (message.role === "system" || message.role === "developer") instructions = digest([instructions, contents], 32);
    else if (!named) said = digest([said, contents], 32);
    const uses = new Map<unknown, number>();
    for (const { call } of pieces) if (call) uses.set(call.id, (uses.get(call.id) ?? 0) + 1);
    yield* addMessage(conversation, pieces, (call, within) => {
      const callId = isId(call.id) ? call.id : `call-${position}-${within}`;
      // The system prompt and the line's time may change with each request, so they are hashed only if no id is unique.
      const hasUniqueId = named !== undefined || isRandom(String(callId));
      const lineTime = isRequest || "model" in whole ? undefined : timeIn(whole);
      const past = hasUniqueId ? said : digest([said, instructions, timeIn(message) ?? lineTime], 32);
      group ??= past.slice(0, 16);
      // Identical calls in one message are separate calls, even under one id.
      const turn = isId(call.id) && uses.get(call.id) !== 1 ? `${position}.${within}` : String(position);
      const time = timeIn(message) ?? timeIn(whole) ?? timeIn(Object(whole.response));
      // A request may have dropped the start of its conversation.
      const identity = isRequest && hasUniqueId ? [callId] : [group, past, turn, callId];
      return { ...call, id: callId, place, group, turn, identity, time, rounded };
    });
  }
  yield* conversation.flush();
}

/** For OpenAI's messages and Anthropic's. A call's `turn` is the position of its message, from 0. */
export function chatReader(filter: LogFilter): LogReader {
  return {
    *read(value, rounded, place) {
      if (!Array.isArray(value) || !isConversation(value[0]))
        return yield* readConversation(value, rounded, place, filter);
      for (const [position, item] of value.entries())
        yield* readConversation(item, rounded, `${place}, item ${position + 1}`, filter);
    },
  };
}
