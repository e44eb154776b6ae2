import { isForAPerson } from "../../client/clear.ts";
import { Refusal } from "../../client/index.ts";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { LIMITS } from "../../core/limits.ts";
import { admit, feedbackOf } from "../admit.ts";
import { routeOf } from "../routes.ts";
import type { Settings } from "../settings.ts";
import type { Answer } from "./answer.ts";
import { type Approver, canPrompt } from "./attended.ts";
import { type HookInput, roundedNumber } from "./event.ts";
import { INCIDENTAL } from "./tools.ts";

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
  const { tool_name: name, tool_input: args, session_id: group = "no session", cwd } = event;
  const rounded = typeof routeOf(settings.routes, name) === "object" && roundedNumber(input);
  if (rounded) {
    const reason = `Do not run "${name}". The number ${rounded.slice(0, 40)} cannot be checked exactly, and may have been rounded already. Give it as a string, if the tool takes one.`;
    return { decision: "deny", reason };
  }

  const prompts = canPrompt(approver, event);
  let cause: string | undefined;
  const outcome = await admit(
    settings,
    { name, args },
    {
      ...{ host: event, group, signal, incidental: INCIDENTAL.get(name) },
      metadata: cwd === undefined ? undefined : { cwd: shorten(cwd, LIMITS.metadataLength) },
      // An answer at the prompt never reaches the gate, so no budget would count the call.
      askIf: prompts ? ({ needsToken }) => needsToken === true : undefined,
      onError: (error) => {
        cause = messageOf(error);
      },
    },
  );
  if (!(outcome instanceof Refusal)) return "no objection";

  const { why, decision } = outcome.details;
  return {
    decision: prompts && why === "blocked" && isForAPerson(decision) && !decision?.needsToken ? "ask" : "deny",
    reason: feedbackOf(outcome),
    cause,
  };
}
