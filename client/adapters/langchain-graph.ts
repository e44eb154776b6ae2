import { AIMessage, BaseMessage } from "@langchain/core/messages";
import type { ToolRunnableConfig } from "@langchain/core/tools";
import { type BaseCheckpointSaver, type CheckpointTuple, getCurrentTaskInput, INTERRUPT } from "@langchain/langgraph";
import { isRecord } from "../json.ts";

// Reads the state of the running graph from a tool's config.

function messagesOf(input: unknown): BaseMessage[] {
  const messages = isRecord(input) ? input.messages : input;
  return Array.isArray(messages) ? messages.filter(BaseMessage.isInstance) : [];
}

/** The messages before the one that makes the call. */
export function conversationOf({ state }: ToolRunnableConfig & { state?: unknown }): BaseMessage[] {
  const messages = messagesOf(state);
  return messages.slice(0, messages.findLastIndex(AIMessage.isInstance));
}

/** Whether the call's node runs other calls too. Resuming reruns the whole node, so pausing would run those twice. */
export function sharesItsNode(config: ToolRunnableConfig): boolean {
  const input = getCurrentTaskInput(config);
  if (isRecord(input) && "lg_tool_call" in input) return false;
  return (messagesOf(input).findLast(AIMessage.isInstance)?.tool_calls?.length ?? 0) > 1;
}

/** The checkpoint that the step started from, and restarts from when it is resumed. */
function checkpointOf({ configurable = {} }: ToolRunnableConfig) {
  const { thread_id, checkpoint_ns: ofTask = "", checkpoint_map: ids = {} } = configurable;
  const checkpoint_id: string | undefined = ids[ofTask.split("|").slice(0, -1).join("|")];
  // A task started by another task uses the checkpoint of their graph.
  return { thread_id, checkpoint_id, checkpoint_ns: Object.keys(ids).find((graph) => ids[graph] === checkpoint_id) };
}

/** The task's id under the functional API, where the whole run is one step and each call is a task. */
function calledTaskOf({ metadata, configurable }: ToolRunnableConfig): string | undefined {
  return Array.isArray(Object(metadata?.langgraph_path)[1]) ? configurable?.__pregel_task_id : undefined;
}

/** The call's turn id. It prefers the id of the model's message, which survives forks and new runs. */
export function turnOf(config: ToolRunnableConfig & { state?: unknown }): string | undefined {
  const { toolCall: { id: callId } = {}, configurable: { thread_id, __pregel_checkpointer: saver } = {} } = config;
  const last = messagesOf(config.state).findLast(AIMessage.isInstance);
  if (last?.id && last.tool_calls?.some(({ id }) => id === callId)) return JSON.stringify([thread_id, last.id]);
  // With no checkpointer, a harness resumes by repeating the call, and only the call's id stays the same.
  return saver ? (calledTaskOf(config) ?? checkpointOf(config).checkpoint_id) : undefined;
}

function interruptsIn({ pendingWrites = [] }: CheckpointTuple, ofTask?: string): unknown[] {
  return pendingWrites
    .flatMap(([task, channel, raised]) => (channel === INTERRUPT && task === (ofTask ?? task) ? raised : []))
    .map((raised) => Object(raised).value);
}

/** The values of interrupts raised by this task before it was resumed, or by its step before a fork. */
export async function earlierInterrupts(config: ToolRunnableConfig): Promise<unknown[]> {
  const saver: BaseCheckpointSaver = config.configurable?.__pregel_checkpointer;
  let saved = await saver.getTuple({ configurable: checkpointOf(config) });
  const values = saved ? interruptsIn(saved, config.configurable?.__pregel_task_id) : [];
  while (saved?.parentConfig && ["update", "fork"].includes(saved.metadata?.source ?? "")) {
    saved = await saver.getTuple(saved.parentConfig);
    if (saved) values.push(...interruptsIn(saved));
  }
  return values;
}
