import type { Agent } from "./agent.ts";

export const gemini: Agent = {
  title: "Gemini CLI",
  phaseOf: ({ hook_event_name: name }) =>
    name === "BeforeTool" ? "before" : name === "AfterTool" ? "after" : undefined,
  fields: { session: "session_id", tool: "tool_name", args: "tool_input" },
  project: () => process.env.GEMINI_PROJECT_DIR,
  // Nothing tells a hook whether a person is there, and a headless run would wait for an answer for ever.
  canPrompt: (approver) => approver === "terminal",
  canAllow: () => true,
  reply(answer) {
    if (answer.decision === "none") return undefined;
    const { decision, reason, cause } = answer;
    return { decision, reason, systemMessage: decision === "ask" ? reason : cause };
  },
  // From the schemas of version 0.72.0.
  incidental: new Map([
    ["run_shell_command", { labels: ["description"], options: ["is_background", "delay_ms", "wait_for_previous"] }],
    ["replace", { options: ["instruction"] }],
    ["read_file", { options: ["start_line", "end_line"] }],
  ]),
};
