import { ToolMessage } from "@langchain/core/messages";
import type { DynamicStructuredTool, StructuredToolInterface, ToolRunnableConfig } from "@langchain/core/tools";
import { interrupt } from "@langchain/langgraph";
import type { ApprovalStatus } from "../../core/api/replies.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { clear, needsPerson, type Pass } from "../clear.ts";
import { GateError } from "../error.ts";
import { sameJson } from "../json.ts";
import { Refusal } from "../refusal.ts";
import type { ContextOf } from "../typed-gate.ts";
import { addedTo } from "./defaults.ts";
import { conversationOf, earlierInterrupts, sharesItsNode, turnOf } from "./langchain-graph.ts";
import { type AdapterOptions, type MatchesAction, type Settings, settingsOf } from "./options.ts";
import { isPending } from "./two-steps.ts";

/** The value of the interrupt that is raised when a call needs a person. */
export interface ApprovalInterrupt {
  approval: ApprovalStatus;
  action: Action;
  callId: string;
  /** The arguments as the model gave them. */
  proposed?: unknown;
  turn?: string;
}

/** The method that every LangChain tool calls once its schema has parsed the input. */
interface Runnable {
  _call(input: unknown, manager: unknown, config?: ToolRunnableConfig): unknown;
}

/** The earlier interrupt for this call, if the task has already paused with the same arguments from the model. */
async function earlierPause(config: ToolRunnableConfig, name: string): Promise<Partial<ApprovalInterrupt> | undefined> {
  const { id, args: proposed } = config.toolCall ?? {};
  const raised = (await earlierInterrupts(config)) as (Partial<ApprovalInterrupt> | undefined)[];
  return raised.find(
    (value) => value?.action?.name === name && value.callId === id && sameJson(value.proposed, proposed),
  );
}

async function outcomeOf(
  settings: Settings<ToolRunnableConfig>,
  name: string,
  parsed: unknown,
  config: ToolRunnableConfig,
) {
  const { toolCall: { id: callId, args: proposed } = {}, signal, configurable = {} } = config;
  const group = String(configurable.thread_id ?? "") || undefined;
  const attempt = {
    name,
    callId,
    turn: turnOf(config),
    group,
    messages: conversationOf(config),
    incidental: addedTo(proposed, parsed),
    runtime: config,
    signal,
  };
  // With no id or no checkpointer, a paused call could not be found again.
  if (!settings.pause || !callId || !configurable.__pregel_checkpointer)
    return clear(settings, { ...attempt, args: parsed });

  const paused = await earlierPause(config, name);
  const args = paused?.action?.args ?? parsed;
  const turn = paused?.turn ?? attempt.turn;
  const shared = sharesItsNode(config);
  // LangGraph flags only the first step of a resumed run.
  const resumed = paused !== undefined || configurable.__pregel_resuming === true;
  const outcome = await clear(shared ? { ...settings, askOn: [] } : settings, { ...attempt, args, turn, resumed });
  if (!(outcome instanceof Refusal)) return outcome;
  const { why, approval, decision } = outcome.details;
  if (shared && why === "blocked" && needsPerson(decision, settings.askOn)) {
    return new Refusal(`${outcome.feedback} To ask, make this call by itself.`, outcome.details);
  }
  // Resume values are ignored, since only the gate can approve. `interrupt` returns each earlier resume value in order,
  // so call it until it throws.
  while (!shared && isPending(outcome)) interrupt({ approval, action: { name, args }, callId, proposed, turn });
  return outcome;
}

async function* streamed(pass: Pass, events: AsyncGenerator): AsyncGenerator {
  try {
    return yield* events;
  } finally {
    await pass.finish();
  }
}

function gated<Tool extends StructuredToolInterface>(tool: Tool, settings: Settings<ToolRunnableConfig>): Tool {
  const { name, responseFormat } = tool as Tool & { responseFormat?: string };
  const original = tool as unknown as Runnable;
  if (typeof original._call !== "function") {
    throw new GateError(
      "InvalidArgument",
      `the tool "${name}" is not a StructuredTool, so it cannot be gated. Create it with LangChain's tool()`,
    );
  }

  const _call: Runnable["_call"] = async (input, manager, config = {}) => {
    // If a tool takes a single string, the gate sees it as the argument `input`, as the model does.
    const isText = typeof input === "string";
    const outcome = await outcomeOf(settings, name, isText ? { input } : input, config);
    if (outcome instanceof Refusal) {
      const { feedback: content } = outcome;
      const id = config.toolCall?.id;
      const message = id ? new ToolMessage({ name, content, tool_call_id: id, status: "error" }) : content;
      return responseFormat === "content_and_artifact" ? [message, undefined] : message;
    }
    let result: unknown;
    try {
      config.signal?.throwIfAborted();
      result = await original._call(isText ? outcome.args.input : outcome.args, manager, config);
    } finally {
      if (!isGenerator(result)) await outcome.finish();
    }
    return isGenerator(result) ? streamed(outcome, result) : result;
  };

  const overrides = {
    _call: { value: _call },
    // Calling the original `func` would bypass the gate.
    func: { value: _call },
  };
  return Object.create(tool, overrides);
}

function isGenerator(value: unknown): value is AsyncGenerator {
  return Symbol.asyncIterator in Object(value) && "next" in Object(value);
}

type ToolMatchesAction<G extends AnyGate, Tool> =
  // biome-ignore lint/suspicious/noExplicitAny: only the parsed input and the name matter
  Tool extends DynamicStructuredTool<any, infer Input, any, any, any, infer Name>
    ? MatchesAction<G, Name, Input>
    : unknown;

/** Returns gated copies of the tools, for `createAgent` or a `ToolNode`. Each tool's name is the action's name. */
export function gateTools<
  G extends AnyGate,
  const Tools extends readonly StructuredToolInterface[],
  Context extends ContextOf<G>,
>(
  tools: Tools & NoInfer<{ [Position in keyof Tools]: ToolMatchesAction<G, Tools[Position]> }>,
  options: AdapterOptions<G, ToolRunnableConfig, Context>,
): Tools[number][] {
  const settings = settingsOf<G, ToolRunnableConfig, Context>(options);
  return (tools as Tools).map((tool) => gated(tool, settings));
}
