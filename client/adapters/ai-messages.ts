import type { ModelMessage, ToolApprovalRequest } from "ai";
import type { Attempt } from "../clear.ts";
import { digestOf } from "../ids.ts";

// The AI SDK has no id for a conversation or a step, and only a run's messages survive a pause. So the adapter appends
// both ids, as a "mark", to the `reason` of an approval request or an automatic approval. That field stays in the
// messages and is not shown to the model.

type CallPosition = Pick<Attempt, "group" | "turn" | "resumed"> & {
  isMarked: boolean;
  /** The call was approved automatically but has no result, so the tool may already have run. */
  wasInterrupted?: boolean;
};

const MARK = /\[margingate\/(?<version>[12]) (?<group>\S+) (?<turn>\S+)\]$/;

export function marked(reason: string, { group, turn }: CallPosition): string {
  return `${reason} [margingate/2 ${group} ${turn}]`;
}

function partsOf(messages: ModelMessage[]) {
  return messages.flatMap(({ content }) => (typeof content === "string" ? [] : [...content]));
}

const markOf = (part: object) => MARK.exec(String(Object(part).reason))?.groups;

/** The approval request for a call that is being resumed, if it is. The SDK asks about such a call a second time. */
function resumedRequest(messages: ModelMessage[], toolCallId: string): ToolApprovalRequest | undefined {
  const last = messages.at(-1);
  const answers = last?.role === "tool" ? last.content : [];
  if (answers.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) return undefined;
  const answered = answers.flatMap((part) => (part.type === "tool-approval-response" ? [part.approvalId] : []));
  const requests = partsOf(messages).filter((part) => part.type === "tool-approval-request");
  return requests.findLast((part) => part.toolCallId === toolCallId && answered.includes(part.approvalId));
}

/** Each step's turn id. All the calls of a step receive the same messages array, so the array identifies the step. */
const turns = new WeakMap<ModelMessage[], string>();

/** Finds a call's group and turn. The first mark gives the group. `tools` lists the names of the gated tools. */
export async function positionOf(messages: ModelMessage[], tools: string[], toolCallId: string): Promise<CallPosition> {
  const turn = turns.get(messages) ?? crypto.randomUUID();
  turns.set(messages, turn);
  const parts = partsOf(messages);
  const group = parts.map(markOf).find((mark) => mark?.version === "2")?.group;
  const calls = parts.filter((part) => part.type === "tool-call");
  const first = calls.find(({ toolName }) => tools.includes(toolName));
  const resumed = resumedRequest(messages, toolCallId);
  if (resumed) {
    const mark = markOf(resumed);
    // With version 1 marks, the group was the id of the conversation's first gated call.
    return {
      group: mark?.version === "1" ? first?.toolCallId : (mark?.group ?? group),
      turn: mark?.turn,
      resumed: true,
      wasInterrupted: resumed.isAutomatic,
      isMarked: true,
    };
  }
  // If the harness discards marks, identify the conversation by a hash of how it began.
  const beginning = () => digestOf(JSON.stringify([messages.find(({ role }) => role === "user"), first]));
  return { group: group ?? (first ? await beginning() : turn), turn, isMarked: group !== undefined };
}
