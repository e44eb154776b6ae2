import { isForAPerson } from "../../client/clear.ts";
import { type Action, clear, Refusal } from "../../client/index.ts";
import { actionDigest } from "../../core/decide/override.ts";
import { messageOf } from "../../core/errors.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { feedbackOf, gateOptions } from "../gating/gate-options.ts";
import { deniedFeedback, routeOf } from "../gating/routes.ts";
import type { Settings } from "../gating/settings.ts";
import type { Answer } from "./answer.ts";
import type { ToolEvent } from "./event.ts";

export type Approver = "terminal" | "console";

/** In other modes, Claude Code has been reported to take a hook's "ask" for a yes. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan"];

/**
 * A retry comes with a new tool id and in a new process. So a call is named by its session, its action, and how many
 * approvals of that action have been used or have expired: the gate remembers those, and the hook keeps no state.
 */
async function nameCall({ client }: Settings, gate: string, session: string, action: Action, signal: AbortSignal) {
  const stem = sha256HexSync(`${session} ${actionDigest(action)}`).slice(0, 32);
  for (let turn = 0; ; turn++) {
    const callId = `${stem}-${turn}`;
    const approval = await client.findApproval({ gate, callId, action }, { signal });
    if (!approval || !(approval.used || approval.state === "expired")) return { callId, resumed: Boolean(approval) };
  }
}

export async function decide(
  settings: Settings,
  approver: Approver,
  event: ToolEvent,
  signal: AbortSignal,
): Promise<Answer> {
  const { tool_name: name, tool_input: args, session_id: session, permission_mode: mode = "", cwd } = event;
  const route = routeOf(settings.routes, name);
  if (route === "allow") return "no objection";
  if (route === "deny") return { decision: "deny", reason: deniedFeedback(name) };

  const prompts = approver === "terminal" && PROMPTING_MODES.includes(mode);
  // The same command does something else in another folder, so an approval is for this one.
  const metadata = cwd === undefined ? undefined : { cwd };
  const call = await nameCall(settings, route.gate, session ?? "", { name, args }, signal);
  const outcome = await clear(
    {
      ...gateOptions(settings, route, { host: event, group: session, metadata, signal }),
      // An answer at the prompt never reaches the gate, so no budget would count the call.
      askIf: ({ needsToken }) => !prompts || needsToken === true,
      onError: () => {},
    },
    { name, args, ...call, runtime: undefined, signal },
  );
  if (!(outcome instanceof Refusal)) return "no objection";

  const { why, decision, error } = outcome.details;
  return {
    decision: prompts && why === "blocked" && isForAPerson(decision) && !decision?.needsToken ? "ask" : "deny",
    reason: feedbackOf(outcome),
    cause: why === "failed" ? messageOf(error) : undefined,
  };
}
