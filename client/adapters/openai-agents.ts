import {
  type FunctionTool,
  getCurrentTrace,
  type RunContext,
  type ToolExecuteArgument,
  type ToolInputParameters,
  type ToolOptions,
  type ToolOutputSchema,
  tool,
} from "@openai/agents";
import type { AnyGate } from "../../core/gate/types.ts";
import { GateError } from "../error.ts";
import { runOn } from "../guard.ts";
import { Refusal, RefusedError } from "../refusal.ts";
import type { ContextOf } from "../typed-gate.ts";
import { type AdapterOptions, asGroup, type Fitting, settingsOf } from "./options.ts";
import { isPending, TwoSteps } from "./two-steps.ts";

/** A definition as it is used here, whatever its schemas. */
interface Definition<AppContext> {
  name: string;
  outputSchema?: unknown;
  errorFunction?: unknown;
  needsApproval?: boolean | ((run: RunContext<AppContext>, input: unknown, callId?: string) => Promise<boolean>);
  execute(input: unknown, run: RunContext<AppContext>, details?: Parameters<FunctionTool["invoke"]>[2]): unknown;
}

/** The run's `groupId`, or else its trace, which a resumed run keeps. With tracing off, every run has the same, which names none. */
function conversationNow(): string | undefined {
  const trace = getCurrentTrace();
  return trace?.traceId === "no-op" ? undefined : asGroup(trace?.groupId ?? trace?.traceId);
}

/** In place of the SDK's `tool()`. It takes the definition, since only that sees the arguments once they are parsed. */
export function gatedTool<
  G extends AnyGate,
  const Name extends string,
  Schema extends ToolInputParameters,
  Context extends ContextOf<G>,
  AppContext = unknown,
  Output extends ToolOutputSchema | undefined = undefined,
>(
  definition: ToolOptions<Schema, AppContext, Output> & { name: Name },
  options: AdapterOptions<G, RunContext<AppContext>, Context> & NoInfer<Fitting<G, Name, ToolExecuteArgument<Schema>>>,
): FunctionTool<AppContext, Schema> {
  const own = definition as Definition<AppContext>;
  const { name, outputSchema } = own;
  if (outputSchema && !own.errorFunction) {
    const problem = `the tool "${name}" has an outputSchema, so it needs an errorFunction to put a refusal in that shape`;
    throw new GateError("InvalidArgument", problem);
  }
  const settings = settingsOf<G, RunContext<AppContext>, Context>(options);
  const steps = new TwoSteps(settings);

  const gated: Definition<AppContext> = {
    ...own,
    async needsApproval(run, args, callId) {
      const { needsApproval } = own;
      if (typeof needsApproval === "function" ? await needsApproval(run, args, callId) : needsApproval) return true;
      // The SDK asks again about a call that is being resumed, and its guardrails could still stop the tool.
      if (!settings.pause || callId === undefined || run.isToolApproved({ toolName: made.name, callId })) return false;
      // It also asks again about a paused call that was given no answer, and that looks just like a new one.
      const attempt = { name, args, callId, conversation: conversationNow(), runtime: run };
      return isPending(await steps.before(run, { ...attempt, resumed: "maybe" }));
    },
    async execute(args, run, details) {
      const { signal, toolCall } = details ?? {};
      const callId = toolCall?.callId ?? crypto.randomUUID();
      const outcome = await steps.atRun(run, {
        name,
        args,
        callId,
        conversation: conversationNow(),
        runtime: run,
        signal,
      });
      if (!(outcome instanceof Refusal)) return runOn(outcome, signal, (checked) => own.execute(checked, run, details));
      if (outputSchema) throw new RefusedError(outcome);
      return outcome.feedback;
    },
  };
  const made = tool(gated as typeof definition) as FunctionTool<AppContext, Schema>;
  return made;
}
