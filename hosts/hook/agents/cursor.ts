import { isWithin } from "../project.ts";
import type { Agent } from "./agent.ts";

export const cursor: Agent = {
  title: "Cursor",
  phaseOf({ hook_event_name: name }) {
    if (name === "preToolUse") return "before";
    return name === "postToolUse" || name === "postToolUseFailure" ? "after" : undefined;
  },
  fields: { session: "conversation_id", tool: "tool_name", args: "tool_input", id: "tool_use_id" },
  project({ workspace_roots: given, cwd }) {
    const roots = Array.isArray(given) ? given.filter((root) => typeof root === "string") : [];
    return roots.find((root) => typeof cwd === "string" && cwd !== "" && isWithin(root, cwd)) ?? roots[0];
  },
  // Cursor runs the tool if the hook answers this event with "ask".
  canPrompt: () => false,
  canAllow: () => true,
  reply(answer) {
    // With failClosed, Cursor treats empty output as a failure.
    if (answer.decision === "none") return {};
    const { decision, reason, cause } = answer;
    if (decision === "allow") return { permission: decision };
    return { permission: "deny", user_message: cause ?? reason, agent_message: reason };
  },
  incidental: new Map([["Shell", { labels: ["description"], options: ["timeout", "is_background"] }]]),
};
