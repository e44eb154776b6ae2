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
import { type AdapterOptions, type MatchesAction, settingsOf } from "./options.ts";
import { isPending, TwoSteps } from "./two-steps.ts";

/** The parts of a tool's definition that are used here, without its schemas' types. */
interface Definition<AppContext> {
  name: string;
  parameters: unknown;
  outputSchema?: unknown;
  errorFunction?: unknown;
  needsApproval?: boolean | ((run: RunContext<AppContext>, input: unknown, callId?: string) => Promise<boolean>);
  execute(input: unknown, run: RunContext<AppContext>, details?: Parameters<FunctionTool["invoke"]>[2]): unknown;
}

/**
 * The run's `groupId`, or else its trace id, which survives a pause. With tracing off, all runs have the same trace id,
 * so the adapter's own id for the run is used.
 */
function groupOf(run: RunContext): string | undefined {
  const trace = getCurrentTrace();
  return (trace?.traceId !== "no-op" && (trace?.groupId || trace?.traceId)) || readNote<string>(run, "thread");
}

/**
 * The SDK gives messages no id, so the adapter makes up a turn id. It changes whenever a call that needed a person
 * ends. Agents that run in parallel thus share a turn, and a later call with a reused id counts as a new call.
 */
function turnOf(run: RunContext): string {
  const id = readNote<string>(run, "thread") ?? writeNote(run, "thread", crypto.randomUUID());
  return readNote<string>(run, "turn") ?? id;
}

/** Whether `noted` differs from `parsed` only where the model's `text` gave no value. */
function isParsedFrom(noted: unknown, parsed: unknown, text: string): boolean {
  return sameJson(noted, JSON.parse(JSON.stringify(withDefaultsOf(noted, parsed, JSON.parse(text)))));
}

/**
 * Use this in place of the SDK's `tool()`. It takes a tool's definition, because a finished tool does not expose its
 * parsed arguments. A refusal becomes the tool's output, so a tool with an `outputSchema` needs an `errorFunction`.
 *
 * Restoring a run with `contextStrategy: "replace"` discards the adapter's record of paused calls. A call then finds
 * its approval only if its context is unchanged and its schema generates no default.
 */
export function gatedTool<
  G extends AnyGate,
  const Name extends string,
  Schema extends ToolInputParameters,
  Context extends ContextOf<G>,
  AppContext = unknown,
  Output extends ToolOutputSchema | undefined = undefined,
>(
  definition: ToolOptions<Schema, AppContext, Output> & { name: Name },
  options: AdapterOptions<G, RunContext<AppContext>, Context> &
    NoInfer<MatchesAction<G, Name, ToolExecuteArgument<Schema>>>,
): FunctionTool<AppContext, Schema> {
  const own = definition as Definition<AppContext>;
  const { name, outputSchema } = own;
  if (outputSchema && !own.errorFunction) {
    const problem = `the tool "${name}" has an outputSchema, so it needs an errorFunction. Add one that converts a refusal to that schema`;
    throw new GateError("InvalidArgument", problem);
  }
  const settings = settingsOf<G, RunContext<AppContext>, Context>(options);
  const steps = new TwoSteps(settings);
  const attemptOf = (run: RunContext<AppContext>, callId: string, args: unknown) => ({
    ...{ name, args, callId, runtime: run, group: groupOf(run) },
    incidental: addedTo(withoutGenerated(own.parameters, args), args),
  });

  /** Restores a paused call as the approver saw it, since parsing it again may have generated different defaults. */
  function resume(
    run: RunContext<AppContext>,
    callId: string,
    parsed: unknown,
    text: string,
  ): Attempt<RunContext<AppContext>> {
    const calls = new PausedCalls(run, name, callId);
    const matching = calls.own.filter(({ args }) => isParsedFrom(args, parsed, text));
    const paused = matching.find(({ ended }) => !ended);
    if (!paused) {
      const hasLostNotes = !readNote(run, "thread") && run.isToolApproved({ toolName: made.name, callId });
      return { ...(hasLostNotes ? { resumed: true } : { turn: turnOf(run) }), ...attemptOf(run, callId, parsed) };
    }
    calls.end(paused.at);
    // If matching calls differ in their defaults or turns, this note may be another agent's. The call is then not sent
    // as resumed, so it gets the approval only if its context is equal.
    const others = matching.filter((call) => !call.ended || wholeTurn(call) === wholeTurn(paused));
    const resumed = others.every(({ turn, args }) => turn === paused.turn && sameJson(args, paused.args));
    return { ...attemptOf(run, callId, paused.args), turn: paused.turn, resumed };
  }

  const gated: Definition<AppContext> = {
    ...own,
    async needsApproval(run, args, callId = crypto.randomUUID()) {
      // The SDK asks again about a paused call. Leave the check to `execute`, because a guardrail could still stop the
      // tool after the approval was used up.
      const calls = new PausedCalls(run, name, callId);
      const paused = calls.own.find(({ ended, at }) => !ended && calls.markSeen(at));
      const isApproved = run.isToolApproved({ toolName: made.name, callId });
      if (isApproved && (calls.own.some(({ ended }) => !ended) || !readNote(run, "thread"))) return false;
      if (paused) {
        const status = paused.approval && (await settings.gate.client.approval(paused.approval).catch(() => undefined));
        return !status || status.state === "pending";
      }
      const turn = turnOf(run);
      const { needsApproval } = own;
      const needsOwnApproval =
        typeof needsApproval === "function" ? await needsApproval(run, args, callId) : needsApproval;
      const outcome =
        !needsOwnApproval && settings.pause && (await steps.before(run, { ...attemptOf(run, callId, args), turn }));
      const approval = outcome && isPending(outcome) ? outcome.details.approval?.id : undefined;
      // The gate has not seen a call that its own `needsApproval` paused. A separate turn keeps that call from using
      // another agent's approval.
      if (needsOwnApproval || approval)
        calls.add({ turn: needsOwnApproval ? calls.partOf(turn) : turn, args, approval });
      return Boolean(needsOwnApproval || approval);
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
