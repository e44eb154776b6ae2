import type { ModelMessage, ToolApprovalRequest } from "ai";
import type { Attempt } from "../attempt.ts";
import { looksUnique } from "../ids.ts";

// The SDK has no id for a conversation or a step, and keeps nothing of a paused run but its messages.

type Place = Pick<Attempt, "conversation" | "thread" | "turn">;

const MARK = /\[margingate\/1 (?<thread>[\w-]+) (?<turn>[\w-]+)\]$/;

/** The reason of a request for approval stays in the messages, and the model is not shown it. */
export function marked(reason: string, { thread, turn }: Place): string {
  return `${reason} [margingate/1 ${thread} ${turn}]`;
}

function markOf({ reason = "" }: ToolApprovalRequest): Place | undefined {
  return MARK.exec(reason)?.groups;
}

function assistantParts(messages: ModelMessage[]) {
  return messages.flatMap(({ role, content }) => (role === "assistant" && typeof content !== "string" ? content : []));
}

function requestsIn(messages: ModelMessage[]): ToolApprovalRequest[] {
  return assistantParts(messages).filter((part) => part.type === "tool-approval-request");
}

/** The SDK asks again about a call that is being resumed, which is then in the messages already. */
export function resumedRequest(messages: ModelMessage[], toolCallId: string): ToolApprovalRequest | undefined {
  const last = messages.at(-1);
  const answers = last?.role === "tool" ? last.content : [];
  if (answers.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) return undefined;
  const answered = answers.flatMap((part) => (part.type === "tool-approval-response" ? [part.approvalId] : []));
  return requestsIn(messages).findLast((part) => part.toolCallId === toolCallId && answered.includes(part.approvalId));
}

export class Places {
  readonly #tools: string[];
  /** The calls of one step share its messages, which do not hold them yet. */
  readonly #steps = new WeakMap<ModelMessage[], { turn: string; toolName: string; toolCallId: string }>();

  constructor(tools: string[]) {
    this.#tools = tools;
  }

  /** A conversation goes by the id of its first gated call, and its thread by the turn of its first pause. */
  of(messages: ModelMessage[], toolName: string, toolCallId: string): Place {
    const step = this.#steps.get(messages) ?? { turn: crypto.randomUUID(), toolName, toolCallId };
    this.#steps.set(messages, step);
    const calls = assistantParts(messages).filter((part) => part.type === "tool-call");
    const first = calls.find((call) => this.#tools.includes(call.toolName)) ?? step;
    const conversation = looksUnique(first.toolCallId, first.toolName) ? first.toolCallId : undefined;
    const thread = requestsIn(messages).map(markOf).find(Boolean)?.thread;

    const resumed = resumedRequest(messages, toolCallId);
    if (!resumed) return { conversation, thread, turn: step.turn };
    // With no mark, a call that has an id of its own is looked for in any turn.
    const unmarked = looksUnique(toolCallId, toolName) ? undefined : resumed.approvalId;
    return { conversation, thread, turn: markOf(resumed)?.turn ?? unmarked };
  }
}
