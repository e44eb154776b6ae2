import { Agent, type RunContext, RunToolApprovalItem } from "@openai/agents";

// A run's saved state has no place for a tool's own data but the message of a rejection. So a note is the rejection
// of a call that no model makes.

const TOOL = "margingate/1";

export function readNote<Note>(run: RunContext, name: string): Note | undefined {
  const text = run.getRejectionMessage(TOOL, name);
  return text === undefined ? undefined : JSON.parse(text);
}

export function writeNote<Note>(run: RunContext, name: string, note: Note): Note {
  const call = { type: "hosted_tool_call", id: name, name: TOOL } as const;
  run.rejectTool(new RunToolApprovalItem(call, new Agent({ name: TOOL })), { message: JSON.stringify(note) });
  return note;
}
