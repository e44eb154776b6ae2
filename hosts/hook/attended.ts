import type { ToolEvent } from "./event.ts";

export const APPROVERS = ["auto", "terminal", "console"] as const;
export type Approver = (typeof APPROVERS)[number];

/** In other modes, Claude Code has been reported to take a hook's "ask" for a yes. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan"];

/** The event is the same in a headless run, and a hook never has a terminal, so only these variables tell. */
function isAttended(): boolean {
  const { CLAUDE_CODE_ENTRYPOINT: entry, CLAUDE_CODE_SESSION_ATTENDED: attended } = process.env;
  // Older versions set only the first, and pass on the second from a session that started them.
  if (entry?.startsWith("sdk")) return false;
  // With neither, the caller is some other program that speaks this protocol, and an "ask" is its to show.
  return attended === undefined ? (entry ?? "cli") === "cli" : attended === "1";
}

/** Whether an "ask" would reach a person. */
export function canPrompt(approver: Approver, { permission_mode: mode = "" }: ToolEvent): boolean {
  return PROMPTING_MODES.includes(mode) && (approver === "auto" ? isAttended() : approver === "terminal");
}
