import type { ModelMessage, ToolApprovalRequest } from "ai";
import type { Attempt } from "../clear.ts";
import { digestOf } from "../ids.ts";

// The SDK has no id for a conversation or a step, and keeps nothing of a run but its messages. The reason of a request
// for approval, or of a yes to one, stays in them and is not shown to the model, so a mark there names both.

type Place = Pick<Attempt, "group" | "turn" | "resumed"> & {
  isMarked: boolean;
  /** It was let through once already, and its result never came back. */
  isCutOff?: boolean;
};

const MARK = /\[margingate\/(?<version>[12]) (?<group>\S+) (?<turn>\S+)\]$/;

export function marked(reason: string, { group, turn }: Place): string {
  return `${reason} [margingate/2 ${group} ${turn}]`;
}

function partsOf(messages: ModelMessage[]) {
  return messages.flatMap(({ content }) => (typeof content === "string" ? [] : [...content]));
}

const markOf = (part: object) => MARK.exec(String(Object(part).reason))?.groups;

/** The SDK asks again about a call that is being resumed, which is then in the messages already. */
function resumedRequest(messages: ModelMessage[], toolCallId: string): ToolApprovalRequest | undefined {
  const last = messages.at(-1);
  const answers = last?.role === "tool" ? last.content : [];
  if (answers.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) return undefined;
  const answered = answers.flatMap((part) => (part.type === "tool-approval-response" ? [part.approvalId] : []));
  const requests = partsOf(messages).filter((part) => part.type === "tool-approval-request");
  return requests.findLast((part) => part.toolCallId === toolCallId && answered.includes(part.approvalId));
}

/** The calls of one step share its messages, which do not hold them yet. */
const turns = new WeakMap<ModelMessage[], string>();

/** A conversation goes by its first mark. `tools` are the names of those that are gated. */
export async function placeOf(messages: ModelMessage[], tools: string[], toolCallId: string): Promise<Place> {
  const turn = turns.get(messages) ?? crypto.randomUUID();
  turns.set(messages, turn);
  const parts = partsOf(messages);
  const group = parts.map(markOf).find((mark) => mark?.version === "2")?.group;
  const calls = parts.filter((part) => part.type === "tool-call");
  const first = calls.find(({ toolName }) => tools.includes(toolName));
  const resumed = resumedRequest(messages, toolCallId);
  if (resumed) {
    const mark = markOf(resumed);
    // Under the first version of the mark, a conversation went by the id of its first gated call.
    return {
      group: mark?.version === "1" ? first?.toolCallId : (mark?.group ?? group),
      turn: mark?.turn,
      resumed: true,
      isCutOff: resumed.isAutomatic,
      isMarked: true,
    };
  }
  // A harness that keeps no marks still keeps how the conversation began.
  const beginning = () => digestOf(JSON.stringify([messages.find(({ role }) => role === "user"), first]));
  return { group: group ?? (first ? await beginning() : turn), turn, isMarked: group !== undefined };
}
