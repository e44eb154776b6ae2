import type { InferToolInput, ModelMessage, ToolApprovalStatus, ToolExecutionOptions, ToolSet } from "ai";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Pass } from "../clear.ts";
import { GateError } from "../error.ts";
import { runOn } from "../guard.ts";
import { Refusal, RefusedError } from "../refusal.ts";
import type { ContextOf } from "../typed-gate.ts";
import { Conversations } from "./ai-conversations.ts";
import { type AdapterOptions, type Fitting, settingsOf } from "./options.ts";
import { isPending, TwoSteps } from "./two-steps.ts";

/** `context` is the tool's entry in `toolsContext`. */
export interface Runtime {
  messages: ModelMessage[];
  context: unknown;
}

type Execution = ToolExecutionOptions<unknown>;
type ApprovalFunction = (
  input: unknown,
  options: { toolCallId: string; messages: ModelMessage[]; toolContext: unknown },
) => Promise<ToolApprovalStatus>;

export interface GatedTools<Tools> {
  tools: Tools;
  toolApproval: { [Name in keyof Tools]: ApprovalFunction };
}

/** The SDK asks again about a call that is being resumed, which is then in the messages already. */
function isResuming(messages: ModelMessage[], toolCallId: string): boolean {
  const last = messages.at(-1);
  const answers = last?.role === "tool" ? last.content : [];
  if (answers.some((part) => part.type === "tool-result" && part.toolCallId === toolCallId)) return false;
  const answered = answers.flatMap((part) => (part.type === "tool-approval-response" ? [part.approvalId] : []));
  return messages
    .flatMap(({ role, content }) => (role === "assistant" && typeof content !== "string" ? content : []))
    .some(
      (part) =>
        part.type === "tool-approval-request" && part.toolCallId === toolCallId && answered.includes(part.approvalId),
    );
}

async function lastOf(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}

function gated(name: string, tool: ToolSet[string], steps: TwoSteps<Runtime>, pause: boolean, names: Conversations) {
  const execute = tool.execute?.bind(tool) as ((input: unknown, execution: Execution) => unknown) | undefined;
  if (!execute) throw new GateError("InvalidArgument", `the tool "${name}" has no execute, so nothing can gate it`);

  const approval: ApprovalFunction = async (input, { toolCallId, messages, toolContext: context }) => {
    // This comes before the gate is asked, or not, so that the first call is the one that names its step.
    const conversation = names.of(messages, toolCallId);
    if (isResuming(messages, toolCallId)) return "not-applicable";
    // The SDK ignores a tool's own needsApproval once toolApproval names the tool.
    const own = tool.needsApproval as boolean | undefined | ((input: unknown, call: Execution) => Promise<boolean>);
    if (typeof own === "function" ? await own(input, { toolCallId, messages, context }) : own) return "user-approval";
    if (!pause) return "not-applicable";
    const outcome = await steps.before(Object(input), {
      name,
      args: input,
      callId: toolCallId,
      conversation,
      runtime: { messages, context },
    });
    if (!(outcome instanceof Refusal)) return "not-applicable";
    return { type: isPending(outcome) ? "user-approval" : "denied", reason: outcome.feedback };
  };

  async function passFor(input: unknown, { toolCallId, messages, context, abortSignal }: Execution): Promise<Pass> {
    const conversation = names.of(messages, toolCallId);
    const attempt = {
      name,
      args: input,
      callId: toolCallId,
      conversation,
      runtime: { messages, context },
      signal: abortSignal,
    };
    const outcome = await steps.atRun(Object(input), attempt);
    if (outcome instanceof Refusal) throw new RefusedError(outcome);
    return outcome;
  }

  const once = async (input: unknown, execution: Execution) =>
    runOn(await passFor(input, execution), execution.abortSignal, (args) => lastOf(execute(args, execution)));

  const streaming = async function* (input: unknown, execution: Execution) {
    const pass = await passFor(input, execution);
    try {
      execution.abortSignal?.throwIfAborted();
      yield* execute(pass.args, execution) as AsyncIterable<unknown>;
    } finally {
      await pass.finish();
    }
  };

  const streams = Object.prototype.toString.call(tool.execute) === "[object AsyncGeneratorFunction]";
  return { name, tool: { ...tool, execute: streams ? streaming : once }, approval };
}

/** Spread the result into `generateText`, `streamText` or an agent's settings. A tool's key is its action's name. */
export function gateTools<G extends AnyGate, Tools extends ToolSet, Context extends ContextOf<G>>(
  tools: Tools & NoInfer<{ [Name in keyof Tools]: Fitting<G, Name, InferToolInput<Tools[Name]>> }>,
  options: AdapterOptions<G, Runtime, Context>,
): GatedTools<Tools> {
  const settings = settingsOf<G, Runtime, Context>(options);
  const steps = new TwoSteps(settings);
  const names = new Conversations(Object.keys(tools));
  const all = Object.entries(tools as ToolSet).map(([name, tool]) => gated(name, tool, steps, settings.pause, names));
  return {
    tools: Object.fromEntries(all.map(({ name, tool }) => [name, tool])),
    toolApproval: Object.fromEntries(all.map(({ name, approval }) => [name, approval])),
  } as GatedTools<Tools>;
}
