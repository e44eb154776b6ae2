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
import { looksUnique } from "../ids.ts";
import { sortedJson } from "../json.ts";
import { Refusal, RefusedError } from "../refusal.ts";
import type { ContextOf } from "../typed-gate.ts";
import { withDefaultsOf, withoutGenerated } from "./defaults.ts";
import { type Paused, PausedCalls, readNote, writeNote } from "./openai-agents-notes.ts";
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

/** The run's `groupId`, or else its trace, which a resumed run keeps. With tracing off, every run has the same, which names none. */
function conversationNow(): string | undefined {
  const trace = getCurrentTrace();
  return trace?.traceId === "no-op" ? undefined : trace?.groupId || trace?.traceId;
}

const turns = new WeakMap<RunContext, { requests: number; turn: string }>();

/** The SDK names no message, but counts its requests to the model. */
function turnNow(run: RunContext): string {
  const { requests } = run.usage;
  const last = turns.get(run);
  const turn = last?.requests === requests ? last.turn : crypto.randomUUID();
  turns.set(run, { requests, turn });
  return turn;
}

function placeNow(run: RunContext): { conversation?: string; thread: string } {
  const conversation = conversationNow();
  const thread = conversation ?? readNote<string>(run, "thread") ?? writeNote(run, "thread", crypto.randomUUID());
  return { conversation, thread };
}

/** Whether `noted` differs from `parsed` only where the model's `text` gave no value. */
function isParsedFrom(noted: unknown, parsed: unknown, text: string): boolean {
  return sortedJson(noted) === sortedJson(withDefaultsOf(noted, parsed, JSON.parse(text)));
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
  const proposalOf = (args: unknown) => withoutGenerated(own.parameters, args);
  // Another library's schema does not show which values it generates, so there the id must do.
  const isOpaque = "~standard" in Object(own.parameters) && !("shape" in Object(own.parameters));
  const isLike = (noted: unknown, args: unknown) =>
    isOpaque || sortedJson(proposalOf(noted)) === sortedJson(proposalOf(args));
  const attemptOf = (run: RunContext<AppContext>, callId: string, { turn, args }: Partial<Paused>) => ({
    ...{ name, args, proposed: proposalOf(args), callId, turn, runtime: run },
    ...placeNow(run),
    // Nothing tells the agents of a run or a trace apart, so only a call that ended unanswered hands its approval on.
    branch: readNote<string>(run, `unanswered ${name}`) ?? turn ?? callId,
  });

  const gated: Definition<AppContext> = {
    ...own,
    async needsApproval(run, args, callId) {
      const { needsApproval } = own;
      if (typeof needsApproval === "function" ? await needsApproval(run, args, callId) : needsApproval) return true;
      if (!settings.pause || callId === undefined) return false;
      const calls = new PausedCalls(run, name, callId);
      const isReused = calls.all.length > 0;
      const waiting = calls.all.filter(({ ended }) => !ended);
      // The SDK asks again about a call that is being resumed, and its guardrails could still stop the tool.
      if ((!isReused || waiting.length > 0) && run.isToolApproved({ toolName: made.name, callId })) return false;
      // It also asks again about a paused call that was given no answer.
      const paused = waiting.findLast((call) => isLike(call.args, args));
      const call = paused ?? { turn: turnNow(run), args };
      const attempt = { ...attemptOf(run, callId, call), resumed: paused !== undefined };
      const pauses = isPending(await steps.before(run, attempt));
      // With no note of its own, `execute` could take it for another agent's call.
      if (!paused && (pauses || isReused)) calls.put(call);
      return pauses;
    },
    async execute(parsed, run, details) {
      const { signal, toolCall } = details ?? {};
      const callId = toolCall?.callId ?? crypto.randomUUID();
      const calls = new PausedCalls(run, name, callId);
      const paused = toolCall && calls.all.findLast(({ args }) => isParsedFrom(args, parsed, toolCall.arguments));
      // If its note is lost, a resumed call that has an id of its own is looked for in any turn.
      const isAnyTurn = run.isToolApproved({ toolName: made.name, callId }) && looksUnique(callId, name);
      const attempt = attemptOf(run, callId, paused ?? { turn: isAnyTurn ? undefined : turnNow(run), args: parsed });
      const outcome = await steps.atRun(run, { ...attempt, signal });
      if (paused) calls.put({ ...paused, ended: true });
      if (isPending(outcome)) writeNote(run, `unanswered ${name}`, attempt.branch);
      if (!(outcome instanceof Refusal)) return runOn(outcome, signal, (checked) => own.execute(checked, run, details));
      if (outputSchema) throw new RefusedError(outcome);
      return outcome.feedback;
    },
  };
  const made = tool(gated as typeof definition) as FunctionTool<AppContext, Schema>;
  return made;
}
