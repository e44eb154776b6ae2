import type { Agent, Answer, Incidental } from "./agent.ts";

/** In other modes, Claude Code has been reported to take a hook's "ask" for a yes. */
const PROMPTING_MODES = ["default", "acceptEdits", "plan"];
/** The prompt of these tools is how the user answers them. */
const DIALOGS = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"];

// A person who would not let a command out of the sandbox may well allow it inside.
const SHELL: Incidental = {
  labels: ["description"],
  options: ["timeout", "run_in_background"],
  privileges: ["dangerouslyDisableSandbox"],
};
const SUBAGENT: Incidental = { labels: ["description"], options: ["model", "effort", "name", "run_in_background"] };

/** The event is the same in a headless run, and a hook never has a terminal, so only these variables tell. */
function isAttended(): boolean {
  const { CLAUDE_CODE_ENTRYPOINT: entry, CLAUDE_CODE_SESSION_ATTENDED: attended } = process.env;
  // Older versions set only the first, and pass on the second from a session that started them.
  if (entry?.startsWith("sdk")) return false;
  // With neither, the caller is some other program that speaks this protocol, and an "ask" is its to show.
  return attended === undefined ? (entry ?? "cli") === "cli" : attended === "1";
}

function reply(answer: Answer): object | undefined {
  if (answer.decision === "none") return undefined;
  const { decision, reason, cause } = answer;
  return {
    hookSpecificOutput: { hookEventName: "PreToolUse", permissionDecision: decision, permissionDecisionReason: reason },
    systemMessage: cause,
  };
}

export const claude: Agent = {
  title: "Claude Code",
  phaseOf({ hook_event_name: name, turn_id }) {
    // Codex's events differ only by this field, and it would run a tool that was answered "ask".
    if (turn_id !== undefined) return undefined;
    if (name === "PreToolUse") return "before";
    return name === "PostToolUse" || name === "PostToolUseFailure" ? "after" : undefined;
  },
  fields: { session: "session_id", tool: "tool_name", args: "tool_input", id: "tool_use_id", mode: "permission_mode" },
  project: () => process.env.CLAUDE_PROJECT_DIR,
  canPrompt: (approver, { mode = "" }) =>
    PROMPTING_MODES.includes(mode) && (approver === "auto" ? isAttended() : approver === "terminal"),
  canAllow: ({ mode, action: { name, args } }) =>
    mode !== "plan" && !DIALOGS.includes(name) && !args.dangerouslyDisableSandbox,
  reply,
  // From the schemas of version 2.1.358.
  incidental: new Map([
    ["Bash", SHELL],
    ["PowerShell", SHELL],
    ["Monitor", { labels: ["description"], options: ["timeout_ms"] }],
    ["Agent", SUBAGENT],
    ["Task", SUBAGENT],
    ["Workflow", { labels: ["description", "title"] }],
    ["SendMessage", { labels: ["summary"] }],
    ["ScheduleWakeup", { labels: ["reason"], options: ["delaySeconds"] }],
    ["OfferChromeSetup", { labels: ["reason"] }],
    ["Read", { options: ["offset", "limit", "pages", "allow_large"] }],
    ["WebFetch", { options: ["prompt", "offset"] }],
  ]),
};
