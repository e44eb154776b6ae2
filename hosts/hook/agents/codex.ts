import { repositoryRoot } from "../project.ts";
import type { Agent } from "./agent.ts";
import { claude } from "./claude.ts";

export const codex: Agent = {
  title: "Codex",
  phaseOf({ hook_event_name: name, turn_id }) {
    if (turn_id === undefined) return undefined;
    return name === "PreToolUse" ? "before" : name === "PostToolUse" ? "after" : undefined;
  },
  fields: claude.fields,
  // The event's cwd is the model's choice for this command. The hook itself runs where the session began.
  project: () => repositoryRoot(process.cwd()),
  // Codex treats "ask" and "allow" as a failure of the hook.
  canPrompt: () => false,
  canAllow: () => false,
  reply: claude.reply,
  incidental: new Map([["Bash", { labels: ["description"] }]]),
};
