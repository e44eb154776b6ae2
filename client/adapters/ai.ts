import type { InferToolInput, ModelMessage, ToolApprovalStatus, ToolExecutionOptions, ToolSet } from "ai";
import * as sdk from "ai";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Pass } from "../clear.ts";
import { GateError } from "../error.ts";
import { runOn } from "../guard.ts";
import { Refusal, RefusedError } from "../refusal.ts";
import type { ContextOf } from "../typed-gate.ts";
import { marked, positionOf } from "./ai-messages.ts";
import { proposalOf, repeatable } from "./ai-schema.ts";
import { addedTo } from "./defaults.ts";
import { type AdapterOptions, type MatchesAction, type Settings, settingsOf } from "./options.ts";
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

async function lastOf(result: unknown): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(result))) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}

function gated(
  name: string,
  tool: ToolSet[string],
  steps: TwoSteps<Runtime>,
  { pause, group }: Settings<Runtime>,
  names: string[],
) {
  const execute = tool.execute?.bind(tool) as ((input: unknown, execution: Execution) => unknown) | undefined;
  if (!execute)
    throw new GateError(
      "InvalidArgument",
      `the tool "${name}" has no execute function, so it cannot be gated. Add one, or leave the tool out of gateTools`,
    );

  const attemptOf = async (
    args: unknown,
    { toolCallId: callId, messages, context, abortSignal: signal }: Execution,
  ) => ({
    ...{ name, args, incidental: addedTo(proposalOf(args), args), callId, runtime: { messages, context }, signal },
    messages,
    ...(await positionOf(messages, names, callId)),
  });

  const approval: ApprovalFunction = async (input, { toolCallId, messages, toolContext: context }) => {
    const call = { toolCallId, messages, context };
    const attempt = await attemptOf(input, call);
    if (attempt.resumed) return "not-applicable";
    // The SDK ignores a tool's own needsApproval once toolApproval names the tool.
    const own = tool.needsApproval as boolean | undefined | ((input: unknown, call: Execution) => Promise<boolean>);
    if (typeof own === "function" ? await own(input, call) : own) {
      return { type: "user-approval", reason: marked("The tool asks for approval.", attempt) };
    }
    const outcome = pause ? await steps.before(Object(input), attempt) : undefined;
    if (outcome && isPending(outcome)) return { type: "user-approval", reason: marked(outcome.feedback, attempt) };
    // Mark the conversation through an automatic approval, because the model would see a denial's reason. `execute`
    // still refuses the call if the gate did.
    if (!attempt.isMarked && group === undefined)
      return { type: "approved", reason: marked("The gate decides.", attempt) };
    return outcome instanceof Refusal ? { type: "denied", reason: outcome.feedback } : "not-applicable";
  };

  async function passFor(input: unknown, execution: Execution): Promise<Pass> {
    const attempt = await attemptOf(input, execution);
    const outcome = attempt.wasInterrupted
      ? new Refusal(`"${name}" was interrupted, and may have run. Find out before you call it again.`, {
          why: "used",
          callId: attempt.callId,
        })
      : await steps.atRun(Object(input), attempt);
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
  const inputSchema = repeatable(tool.inputSchema);
  return { name, tool: { ...tool, inputSchema, execute: streams ? streaming : once }, approval };
}

/**
 * Gates the AI SDK's tools. Spread the result into `generateText`, `streamText` or an agent's settings. Each tool's key
 * is used as the action's name.
 *
 * A default that a schema generates, such as an idempotency key, is preserved through a pause. But if a transform in
 * the schema returns a different value each time, the SDK drops the resumed call.
 */
export function gateTools<G extends AnyGate, Tools extends ToolSet, Context extends ContextOf<G>>(
  tools: Tools & NoInfer<{ [Name in keyof Tools]: MatchesAction<G, Name, InferToolInput<Tools[Name]>> }>,
  options: AdapterOptions<G, Runtime, Context>,
): GatedTools<Tools> {
  const settings = settingsOf<G, Runtime, Context>(options);
  // Not every package manager enforces the peer range, and version 6 would ignore toolApproval.
  if (settings.pause && !("isStepCount" in sdk)) {
    throw new GateError(
      "InvalidArgument",
      'margingate/ai needs version 7 of "ai" to pause for a person. Upgrade "ai", or set pause: false',
    );
  }
  const steps = new TwoSteps(settings);
  const all = Object.entries(tools as ToolSet).map(([name, tool]) =>
    gated(name, tool, steps, settings, Object.keys(tools)),
  );
  return {
    tools: Object.fromEntries(all.map(({ name, tool }) => [name, tool])),
    toolApproval: Object.fromEntries(all.map(({ name, approval }) => [name, approval])),
  } as GatedTools<Tools>;
}
