import { needsPerson } from "../../client/clear.ts";
import { Refusal } from "../../client/index.ts";
import type { CheckReply } from "../../client/replies.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { LIMITS } from "../../core/limits.ts";
import { admit, feedbackOf } from "../admit.ts";
import { routeOf } from "../routes.ts";
import type { Settings } from "../settings.ts";
import type { Agent, Answer, ToolCall } from "./agents/agent.ts";
import { failure } from "./answer.ts";
import { roundedNumber } from "./event.ts";
import type { OpenCall } from "./open-calls.ts";

/** Replaces the middle of a long text with a digest, so that different texts stay different. */
function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const middle = `…${sha256HexSync(text)}…`;
  const kept = Math.floor((limit - middle.length) / 2);
  // A cut may leave half a character.
  return `${text.slice(0, kept)}${middle}${text.slice(-kept)}`.replace(/\p{Surrogate}/gu, "");
}

function metadataOf({ cwd, project }: ToolCall): Record<string, string> | undefined {
  if (cwd === undefined || project === undefined) return undefined;
  return { cwd: shorten(cwd, LIMITS.metadataLength), project: shorten(project, LIMITS.metadataLength) };
}

/** Whether the call was proven harmless, certified or approved. Passing the rules alone does not count. */
function maySkipPrompt({ override, reasonCode, status, evaluation: { enforcement } }: CheckReply): boolean {
  if (override?.accepted) return true;
  if (reasonCode === "CERTIFIED") return enforcement === "enforce" && status === "VALID";
  return (reasonCode === "READ_ONLY" || reasonCode === "CONTRACT") && enforcement !== "observe";
}

/** The id only has to be unique. Loading `crypto` for a UUID would add about 5% to the hook's run time. */
const newCallId = () =>
  [Date.now(), process.pid, Math.floor(2 ** 52 * Math.random())].map((n) => n.toString(36)).join("-");

/** Checks a call at the worker. `open` says what must be reported when the tool has ended. */
export async function checkAtWorker(
  settings: Settings,
  agent: Agent,
  call: ToolCall,
  { prompts, signal }: { prompts: boolean; signal: AbortSignal },
): Promise<{ answer: Answer; open?: OpenCall }> {
  const { action, event, session: group = "no session" } = call;
  const route = routeOf(settings.routes, action.name);
  const rounded = typeof route === "object" && roundedNumber(call);
  if (rounded) {
    const reason = `Do not run "${action.name}". The number ${rounded.slice(0, 40)} cannot be checked exactly, and may have been rounded already. Give it as a string, if the tool takes one.`;
    return { answer: { decision: "deny", reason } };
  }

  let cause: string | undefined;
  const outcome = await admit(settings, action, {
    callId: newCallId(),
    ...{ host: event, group, signal, incidental: agent.incidental.get(action.name), metadata: metadataOf(call) },
    // A call that a budget counts needs an approval at the worker: a yes at the prompt is reported too late to count.
    askIf: prompts ? ({ needsToken }) => needsToken === true : undefined,
    onError: (error) => {
      cause = failure(error).cause;
    },
  });
  if (!(outcome instanceof Refusal)) {
    const { decision } = outcome;
    if (!decision) return { answer: { decision: "none" } };
    const moves = typeof route === "object" && route.session?.read !== undefined;
    return {
      answer: maySkipPrompt(decision) ? { decision: "allow", reason: decision.feedback } : { decision: "none" },
      open: moves ? { decisionId: decision.id, awaits: "move" } : undefined,
    };
  }

  const { why, decision } = outcome.details;
  const reason = feedbackOf(outcome);
  if (prompts && why === "blocked" && decision && needsPerson(decision) && !decision.needsToken) {
    return { answer: { decision: "ask", reason, cause }, open: { decisionId: decision.id, awaits: "answer" } };
  }
  return { answer: { decision: "deny", reason, cause } };
}
