import { lastMessages, type Message, SENT_BYTES } from "../../core/transcript.ts";
import { parsedOrText } from "../input/json-text.ts";
import { Conversation, type LogReader, type Narrowing } from "./excerpts.ts";
import { Recent } from "./recent.ts";
import { type Span, spansIn } from "./spans.ts";

const OPEN_TRACES = 1000;

// Where each thing is: by OpenTelemetry's conventions, then by Google's ADK, the AI SDK, Pydantic AI and OpenInference.
const NAME = ["gen_ai.tool.name", "ai.toolCall.name", "tool.name", "traceloop.entity.name"];
const CALL_ID = ["gen_ai.tool.call.id", "ai.toolCall.id", "tool.id", "tool_call.id"];
const ADK_ARGUMENTS = "gcp.vertex.agent.tool_call_args";
const ARGUMENTS = [
  ...["gen_ai.tool.call.arguments", ADK_ARGUMENTS, "ai.toolCall.args", "ai.toolCall.input"],
  ...["tool_arguments", "input.value"],
];
const CONVERSATION = ["gen_ai.conversation.id", "session.id"];
const MESSAGES = ["gen_ai.input.messages", "ai.prompt.messages"];
/** Older instrumentation spreads the messages over numbered attributes. */
const NUMBERED_MESSAGE =
  /^(?:gen_ai\.prompt|llm\.input_messages)\.(\d+)\.(?:message\.)?(?:tool_calls\.(\d+)\..*?)?(role|content|name|arguments)$/;

const first = ({ attributes }: Span, names: string[]) =>
  names.map((name) => attributes.get(name)).find((value) => value !== undefined && value !== null && value !== "");

function isTool(span: Span): boolean {
  const kind = first(span, ["gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind"]);
  if (kind === undefined) return first(span, ["gen_ai.tool.name", "ai.toolCall.name"]) !== undefined;
  // The ADK adds one for the parallel calls of a message, beside their own.
  return /^(execute_)?tool$/i.test(String(kind)) && !/^\(merged/.test(String(first(span, NAME)));
}

function argumentsOf(span: Span): unknown {
  // Told not to record content, the ADK writes "{}" for the arguments and for the result.
  const isBlanked = [ADK_ARGUMENTS, "gcp.vertex.agent.tool_response"].every(
    (name) => span.attributes.get(name) === "{}",
  );
  return first(span, isBlanked ? ARGUMENTS.filter((name) => name !== ADK_ARGUMENTS) : ARGUMENTS);
}

/** What a span says that the model was given. */
function messagesIn(span: Span): unknown[] {
  const listed = first(span, MESSAGES);
  if (listed) return [typeof listed === "string" ? parsedOrText(listed) : listed].flat();
  const messages: Record<string, { tool_calls: Record<string, object> }> = {};
  for (const [key, value] of span.attributes) {
    const [, position, call, field = ""] = NUMBERED_MESSAGE.exec(key) ?? [];
    if (position === undefined) continue;
    messages[position] ??= { tool_calls: {} };
    const message = messages[position];
    if (call === undefined) Object.assign(message, { [field]: value });
    else message.tool_calls[call] = { ...message.tool_calls[call], [field]: value };
  }
  return Object.values(messages).map((message) => ({ ...message, tool_calls: Object.values(message.tool_calls) }));
}

interface Trace {
  group?: string;
  /** Of the latest call of the model. */
  start: number;
  messages: Message[];
}

/** Each tool's span is a call, and its transcript is what the model was last given in that trace. */
export function otlpReader(narrowing: Narrowing): LogReader {
  const traces = new Recent<Trace>(OPEN_TRACES);
  return {
    *read(document, source, line) {
      for (const span of spansIn(document)) {
        const { traceId, spanId, start } = span;
        const trace = traces.get(traceId) ?? { start: 0, messages: [] };
        traces.set(traceId, trace);
        const named = first(span, CONVERSATION);
        if (named !== undefined) trace.group = String(named);
        if (!isTool(span)) {
          const messages = lastMessages(messagesIn(span), SENT_BYTES);
          if (messages.length > 0) Object.assign(trace, { start, messages });
          continue;
        }
        const conversation = new Conversation(narrowing);
        // Spans may be exported in any order, and what came later would tell a reviewer how the call ended.
        for (const message of trace.start <= start ? trace.messages : []) yield* conversation.say(message);
        yield* conversation.call({
          ...{ id: first(span, CALL_ID) ?? spanId, type: "span", args: argumentsOf(span) },
          name: first(span, NAME) ?? /^execute_tool (.+)/.exec(span.name)?.[1],
          ...{ place: `${line}, span ${spanId}`, group: trace.group ?? traceId, turn: spanId, source },
          ...{ identity: [traceId, spanId], time: start || undefined },
        });
        yield* conversation.flush();
      }
    },
  };
}
