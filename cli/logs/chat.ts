import { isRecord } from "../../core/json.ts";
import { readMessage } from "../../core/transcript.ts";
import { digest } from "./call.ts";
import { addMessage, Conversation, type LogItem, type LogReader, type Narrowing } from "./excerpts.ts";

type Fields = Record<string, unknown>;

const timeIn = ({ timestamp, created_at, createdAt, created }: Fields) =>
  timestamp ?? created_at ?? createdAt ?? created;
const isId = (id: unknown) => (typeof id === "string" && id !== "") || Number.isSafeInteger(id);
const isConversation = (value: unknown) => Array.isArray(value) || (isRecord(value) && "messages" in value);

function* readConversation(value: unknown, source: string, line: string, narrowing: Narrowing): Generator<LogItem> {
  const whole: Fields = isRecord(value) ? value : { messages: value };
  const { id = null, messages } = whole;
  if (!Array.isArray(messages)) return yield { place: line, problem: "expected a list of messages, or {id, messages}" };
  if (id !== null && !isId(id)) return yield { place: line, problem: "its id is neither text nor a whole number" };
  const conversation = new Conversation(narrowing);
  let group = id === null ? undefined : String(id);
  // With no id, it is known by all that was said so far. So a log of requests, which each repeat the last, has each call once.
  let said = "";
  for (const [position, message] of messages.entries()) {
    const place = `${line}, message ${position}`;
    if (!isRecord(message) || (message.role ?? message.type) === undefined) {
      yield { place, problem: "expected a message with a role" };
      continue;
    }
    const pieces = readMessage(message);
    if (id === null) said = digest([said, pieces], 32);
    const ids = new Set<unknown>();
    yield* addMessage(conversation, pieces, (call, within) => {
      group ??= said.slice(0, 16);
      const callId = isId(call.id) ? call.id : `call-${position}-${within}`;
      // Identical calls in one message are separate calls, even under one id.
      const turn = ids.has(callId) ? `${position}.${within}` : String(position);
      ids.add(callId);
      const [identity, time] = [[group, said, turn, callId], timeIn(message) ?? timeIn(whole)];
      return { ...call, id: callId, place, group, turn, identity, time, source };
    });
  }
  yield* conversation.flush();
}

/** For OpenAI's messages and Anthropic's. A call's `turn` is the position of its message, from 0. */
export function chatReader(narrowing: Narrowing): LogReader {
  return {
    *read(value, source, place) {
      if (!Array.isArray(value) || !isConversation(value[0]))
        return yield* readConversation(value, source, place, narrowing);
      for (const [position, item] of value.entries())
        yield* readConversation(item, source, `${place}, item ${position + 1}`, narrowing);
    },
  };
}
