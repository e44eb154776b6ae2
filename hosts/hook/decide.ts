import { randomUUID } from "node:crypto";
import { isForAPerson } from "../../client/clear.ts";
import { clear, Refusal } from "../../client/index.ts";
import { approvalFeedback } from "../../client/refusal.ts";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { LIMITS } from "../../core/limits.ts";
import { feedbackOf, gateOptions } from "../gate-options.ts";
import { deniedFeedback, routeOf } from "../routes.ts";
import type { Settings } from "../settings.ts";
import type { Answer } from "./answer.ts";
import { type Approver, canPrompt } from "./attended.ts";
import { Calls } from "./calls.ts";
import { type HookInput, roundedNumber } from "./event.ts";

/** Text that is too long keeps both ends, with a digest between them so that it stays unlike any other. */
function shorten(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const middle = `…${sha256HexSync(text)}…`;
  const kept = Math.floor((limit - middle.length) / 2);
  // A cut may leave half a character.
  return `${text.slice(0, kept)}${middle}${text.slice(-kept)}`.replace(/\p{Surrogate}/gu, "");
}

export async function decide(
  settings: Settings,
  approver: Approver,
  input: HookInput,
  signal: AbortSignal,
): Promise<Answer> {
  const { event } = input;
  const { tool_name: name, session_id: session, cwd } = event;
  const route = routeOf(settings.routes, name);
  if (route === "allow") return "no objection";
  if (route === "deny") return { decision: "deny", reason: deniedFeedback(name) };

  const rounded = roundedNumber(input);
  if (rounded) {
    const reason = `Do not run "${name}". The number ${rounded.slice(0, 40)} cannot be checked exactly, and may have been rounded already. Give it as a string, if the tool takes one.`;
    return { decision: "deny", reason };
  }

  const calls = new Calls(settings.client, route.gate, event, signal);
  const call = await calls.current();
  const { args, callId, approval } = call;
  // A denied call may differ from this one in more than its labels, so it must not be checked in its place.
  if (approval?.state === "denied") return { decision: "deny", reason: approvalFeedback(approval) };
  // Like calls share an id, so this is what makes each an episode of its own.
  const turn = approval ? approval.turn : randomUUID();

  const prompts = canPrompt(approver, event);
  const group = session && shorten(session, LIMITS.idLength);
  const metadata = cwd === undefined ? undefined : { cwd: shorten(cwd, LIMITS.metadataLength) };
  let cause: string | undefined;
  const outcome = await clear(
    {
      ...gateOptions(settings, route, { host: event, group, metadata, signal }),
      // An answer at the prompt never reaches the gate, so no budget would count the call.
      askIf: ({ needsToken }) => !prompts || needsToken === true,
      onApproval: () => calls.remember(call),
      onError: (error) => {
        cause = messageOf(error);
      },
    },
    { name, args, callId, turn, thread: group, resumed: Boolean(approval), runtime: undefined, signal },
  );
  if (!(outcome instanceof Refusal)) return "no objection";

  const { why, decision } = outcome.details;
  return {
    decision: prompts && why === "blocked" && isForAPerson(decision) && !decision?.needsToken ? "ask" : "deny",
    reason: feedbackOf(outcome),
    cause,
  };
}
