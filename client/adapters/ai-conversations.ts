import type { ModelMessage } from "ai";
import { asGroup } from "./options.ts";

/** Some providers number each conversation's calls from `call_0`, which tells none from another. */
const SHORTEST_UNIQUE_ID = 16;

/** The SDK has no id for a conversation, so each goes by that of its first gated call. */
export class Conversations {
  readonly #tools: string[];
  /** The calls of one step share its messages, which do not hold them yet. */
  readonly #firstOfStep = new WeakMap<ModelMessage[], string>();

  constructor(tools: string[]) {
    this.#tools = tools;
  }

  of(messages: ModelMessage[], toolCallId: string): string | undefined {
    const [earliest] = messages
      .flatMap(({ role, content }) => (role === "assistant" && typeof content !== "string" ? content : []))
      .flatMap((part) => (part.type === "tool-call" && this.#tools.includes(part.toolName) ? part.toolCallId : []));
    const id = earliest ?? this.#firstOfStep.get(messages) ?? toolCallId;
    this.#firstOfStep.set(messages, id);
    return id.length < SHORTEST_UNIQUE_ID ? undefined : asGroup(id);
  }
}
