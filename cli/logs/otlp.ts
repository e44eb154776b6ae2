import { isDeepStrictEqual } from "node:util";
import { lastMessages, type Message, SENT_BYTES } from "../../client/transcript.ts";
import { parsedOrText } from "../input/json-text.ts";
import type { FoundCall } from "./call.ts";
import { Conversation, type LogFilter, type LogItem, type LogReader } from "./excerpts.ts";
import { Recent } from "./recent.ts";
import { type Span, spansIn } from "./spans.ts";

const HELD_CALLS = 1000;
const OPEN_TRACES = 2 * HELD_CALLS;
/** How far above a tool's span another may have recorded the same call. */
const ANCESTORS = 8;

// Attribute names, in order: OpenTelemetry's conventions, Google's ADK, the AI SDK, Pydantic AI and OpenInference.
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
  // The ADK adds a "(merged …)" span for a message's parallel calls, which also have spans of their own.
  return /^(execute_)?tool$/i.test(String(kind)) && !/^\(merged/.test(String(first(span, NAME)));
}

function argumentsOf(span: Span): unknown {
  // Told not to record content, the ADK writes "{}" for the arguments and for the result.
  const isBlanked = [ADK_ARGUMENTS, "gcp.vertex.agent.tool_response"].every(
    (name) => span.attributes.get(name) === "{}",
  );
  return first(span, isBlanked ? ARGUMENTS.filter((name) => name !== ADK_ARGUMENTS) : ARGUMENTS);
}

/** The model's input messages, as the span records them. */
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
  /** When the latest call to the model began. `messages` is that call's input. */
  start: number;
  messages: Message[];
  spans: Recent<{ parentId: string; tool?: Tool }>;
}

type Tool = Pick<FoundCall, "id" | "name" | "args">;

interface Held {
  call: Omit<FoundCall, "group">;
  tool: Tool;
  /** The conversation id on the tool's own span, if it has one. */
  group: string | undefined;
  traceId: string;
  parentId: string;
  trace: Trace;
  messages: Message[];
}

/** Whether an ancestor span records the same call, as happens with an MCP client and its server. */
function isRecordedAbove({ tool, trace, parentId }: Held): boolean {
  const agree = (a: unknown, b: unknown) => a === undefined || b === undefined || isDeepStrictEqual(a, b);
  const argsOf = ({ args }: Tool) => {
    const value = typeof args === "string" ? parsedOrText(args) : args;
    return Object(value).kwargs ?? value;
  };
  let span = trace.spans.get(parentId);
  for (let steps = 0; span && steps < ANCESTORS; steps++, span = trace.spans.get(span.parentId)) {
    const above = span.tool;
    if (above && above.name === tool.name && agree(above.id, tool.id) && agree(argsOf(above), argsOf(tool)))
      return true;
  }
  return false;
}

/** Each tool's span is a call, and its transcript is what the model was last given in that trace. */
export function otlpReader(filter: LogFilter): LogReader {
  const traces = new Recent<Trace>(OPEN_TRACES);
  // A span is exported when it ends, so the parent that names a call's conversation comes after the call.
  const held: Held[] = [];

  function* release(keep: number): Generator<LogItem> {
    for (const each of held.splice(0, held.length - keep)) {
      if (isRecordedAbove(each)) continue;
      const { call, group, traceId, trace, messages } = each;
      const conversation = new Conversation(filter);
      for (const message of messages) yield* conversation.say(message);
      yield* conversation.call({ ...call, group: group ?? trace.group ?? traceId });
      yield* conversation.flush();
    }
  }

  return {
    *read(document, rounded, line) {
      for (const span of spansIn(document)) {
        const { traceId, spanId, parentId, start } = span;
        const trace: Trace = traces.get(traceId) ?? { start: 0, messages: [], spans: new Recent(HELD_CALLS) };
        traces.set(traceId, trace);
        const named = first(span, CONVERSATION);
        const group = named === undefined ? undefined : String(named);
        trace.group = (isTool(span) ? trace.group : group) ?? trace.group ?? group;
        if (!isTool(span)) {
          if (spanId) trace.spans.set(spanId, { parentId });
          const messages = lastMessages(messagesIn(span), SENT_BYTES);
          if (messages.length > 0) Object.assign(trace, { start, messages });
          continue;
        }
        const name = first(span, NAME) ?? /^execute_tool (.+)/.exec(span.name)?.[1];
        const tool = { id: first(span, CALL_ID), name, args: argumentsOf(span) };
        if (spanId) trace.spans.set(spanId, { parentId, tool });
        const call = {
          ...{ ...tool, id: tool.id ?? spanId, type: "span", rounded },
          ...{ place: `${line}, span ${spanId}`, turn: spanId, identity: [traceId, spanId], time: start || undefined },
        };
        // Messages from a later call to the model are dropped, since they would reveal how this call ended.
        held.push({
          call,
          tool,
          group,
          traceId,
          parentId,
          trace,
          messages: trace.start <= start ? trace.messages : [],
        });
        if (held.length > 2 * HELD_CALLS) yield* release(HELD_CALLS);
      }
    },
    end: () => release(0),
  };
}
