import type { Agent, Answer, Incidental } from "./agent.ts";

/** In other modes, Claude Code has been reported to run the tool when a hook answers "ask". */
const PROMPTING_MODES = ["default", "acceptEdits", "plan"];
/** The user answers these tools through their permission prompt, so it must not be skipped. */
const DIALOGS = ["AskUserQuestion", "EnterPlanMode", "ExitPlanMode"];

// A person who would not let a command out of the sandbox may well allow it inside.
const SHELL: Incidental = {
  labels: ["description"],
  options: ["timeout", "run_in_background"],
  privileges: ["dangerouslyDisableSandbox"],
};
const SUBAGENT: Incidental = { labels: ["description"], options: ["model", "effort", "name", "run_in_background"] };

/** Whether a person is present. Only these variables say so: a headless run sends the same event. */
function isAttended(): boolean {
  const { CLAUDE_CODE_ENTRYPOINT: entry, CLAUDE_CODE_SESSION_ATTENDED: attended } = process.env;
  // Older versions set only ENTRYPOINT, and may inherit ATTENDED from a parent session.
  if (entry?.startsWith("sdk")) return false;
  // If neither is set, the caller is another program that uses this protocol, and it must show the prompt.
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
