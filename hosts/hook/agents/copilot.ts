import type { Agent, Incidental } from "./agent.ts";

/** The user answers these tools through their permission prompt, so it must not be skipped. */
const DIALOGS = ["ask_user", "exit_plan_mode"];

const SHELL: Incidental = { labels: ["description"], options: ["shellId", "mode", "detach", "initial_wait"] };

export const copilot: Agent = {
  title: "Copilot CLI",
  phaseOf(event) {
    if (event.toolName === undefined || event.hook_event_name !== undefined) return undefined;
    // Copilot's events have no name. Only an event after the tool has a result or an error.
    return (event.toolResult ?? event.error ?? undefined) === undefined ? "before" : "after";
  },
  fields: { session: "sessionId", tool: "toolName", args: "toolArgs" },
  project: () => process.env.COPILOT_PROJECT_DIR,
  // Only an interactive session sets this variable. A wrong guess is safe: Copilot refuses if it cannot prompt.
  canPrompt: (approver) => (approver === "auto" ? Boolean(process.env.COPILOT_LOADER_PID) : approver === "terminal"),
  canAllow: ({ action }) => !DIALOGS.includes(action.name),
  reply: (answer) =>
    answer.decision === "none"
      ? undefined
      : { permissionDecision: answer.decision, permissionDecisionReason: answer.reason },
  // From the schemas of version 1.0.102.
  incidental: new Map([
    ["bash", SHELL],
    ["powershell", SHELL],
    ["task", { labels: ["description"], options: ["name", "model", "reasoning_effort", "context_tier", "mode"] }],
    ["view", { options: ["view_range", "forceReadLargeFiles"] }],
  ]),
};
