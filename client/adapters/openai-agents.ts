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
import type { Attempt } from "../clear.ts";
import { GateError } from "../error.ts";
import { runOn } from "../guard.ts";
import { sameJson } from "../json.ts";
import { Refusal, RefusedError } from "../refusal.ts";
import type { ContextOf } from "../typed-gate.ts";
import { addedTo, withDefaultsOf, withoutGenerated } from "./defaults.ts";
import { PausedCalls, readNote, wholeTurn, writeNote } from "./openai-agents-notes.ts";
import { type AdapterOptions, type Fitting, settingsOf } from "./options.ts";
import { isPending, TwoSteps } from "./two-steps.ts";

/** A definition as it is used here, whatever its schemas. */
interface Definition<AppContext> {
  name: string;
  parameters: unknown;
  outputSchema?: unknown;
  errorFunction?: unknown;
  needsApproval?: boolean | ((run: RunContext<AppContext>, input: unknown, callId?: string) => Promise<boolean>);
  execute(input: unknown, run: RunContext<AppContext>, details?: Parameters<FunctionTool["invoke"]>[2]): unknown;
}

/** The run's `groupId`, or else its trace, which a resumed run keeps. With tracing off, every run has the same. */
function groupOf(run: RunContext): string | undefined {
  const trace = getCurrentTrace();
  return (trace?.traceId !== "no-op" && (trace?.groupId || trace?.traceId)) || readNote<string>(run, "thread");
}

/**
 * The SDK names no message. A turn here lasts until a call that was put to a person ends, so that agents which run side
 * by side share one, and a later call with the same id is another call.
 */
function turnOf(run: RunContext): string {
  const id = readNote<string>(run, "thread") ?? writeNote(run, "thread", crypto.randomUUID());
  return readNote<string>(run, "turn") ?? id;
}

/** Whether `noted` differs from `parsed` only where the model's `text` gave no value. */
function isParsedFrom(noted: unknown, parsed: unknown, text: string): boolean {
  return sameJson(noted, JSON.parse(JSON.stringify(withDefaultsOf(noted, parsed, JSON.parse(text)))));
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
  const attemptOf = (run: RunContext<AppContext>, callId: string, args: unknown) => ({
    ...{ name, args, callId, runtime: run, group: groupOf(run) },
    incidental: addedTo(withoutGenerated(own.parameters, args), args),
  });

  /** The call as it was put to a person, if it was. Its schema may have generated new defaults since. */
  function resume(
    run: RunContext<AppContext>,
    callId: string,
    parsed: unknown,
    text: string,
  ): Attempt<RunContext<AppContext>> {
    const calls = new PausedCalls(run, name, callId);
    const alike = calls.own.filter(({ args }) => isParsedFrom(args, parsed, text));
    const paused = alike.find(({ ended }) => !ended);
    if (!paused) {
      const hasLostNotes = !readNote(run, "thread") && run.isToolApproved({ toolName: made.name, callId });
      return { ...(hasLostNotes ? { resumed: true } : { turn: turnOf(run) }), ...attemptOf(run, callId, parsed) };
    }
    calls.end(paused.at);
    // Among like calls that differ in their defaults or turns, this may be another agent's, which only its context may claim.
    const others = alike.filter((call) => !call.ended || wholeTurn(call) === wholeTurn(paused));
    const resumed = others.every(({ turn, args }) => turn === paused.turn && sameJson(args, paused.args));
    return { ...attemptOf(run, callId, paused.args), turn: paused.turn, resumed };
  }

  const gated: Definition<AppContext> = {
    ...own,
    async needsApproval(run, args, callId = crypto.randomUUID()) {
      // The SDK asks again about a paused call. Only `execute` checks it, since a guardrail could still stop the tool.
      const calls = new PausedCalls(run, name, callId);
      const paused = calls.own.find(({ ended, at }) => !ended && calls.isNewlyMet(at));
      const isApproved = run.isToolApproved({ toolName: made.name, callId });
      if (isApproved && (calls.own.some(({ ended }) => !ended) || !readNote(run, "thread"))) return false;
      if (paused) {
        const status = paused.approval && (await settings.gate.client.approval(paused.approval).catch(() => undefined));
        return !status || status.state === "pending";
      }
      const turn = turnOf(run);
      const { needsApproval } = own;
      const asksItself = typeof needsApproval === "function" ? await needsApproval(run, args, callId) : needsApproval;
      const outcome =
        !asksItself && settings.pause && (await steps.before(run, { ...attemptOf(run, callId, args), turn }));
      const approval = outcome && isPending(outcome) ? outcome.details.approval?.id : undefined;
      // The gate has not seen a call that asks itself, so only a turn of its own keeps it from another agent's approval.
      if (asksItself || approval) calls.add({ turn: asksItself ? calls.partOf(turn) : turn, args, approval });
      return Boolean(asksItself || approval);
    },
    async execute(parsed, run, details) {
      const { signal, toolCall } = details ?? {};
      const callId = toolCall?.callId ?? crypto.randomUUID();
      const resumed = () => ({ ...resume(run, callId, parsed, toolCall?.arguments ?? "{}"), signal });
      const outcome = await steps.atRun(run, { ...attemptOf(run, callId, parsed), signal }, resumed);
      const wasAsked = outcome instanceof Refusal ? outcome.details.approval : outcome.decision?.override;
      if (wasAsked) writeNote(run, "turn", crypto.randomUUID());
      if (!(outcome instanceof Refusal)) return runOn(outcome, signal, (checked) => own.execute(checked, run, details));
      if (outputSchema) throw new RefusedError(outcome);
      return outcome.feedback;
    },
  };
  const made = tool(gated as typeof definition) as FunctionTool<AppContext, Schema>;
  return made;
}
