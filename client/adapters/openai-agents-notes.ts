import { Agent, type RunContext, RunToolApprovalItem } from "@openai/agents";
import { sameJson } from "../json.ts";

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

/** What a run keeps of a call that it paused. */
export interface Paused {
  turn: string;
  args: unknown;
  /** It has been resumed, and has given the model its result. */
  ended?: true;
}

/** The paused calls of one tool that have one id. A run's agents share its notes, and each may have a `call_0`. */
export class PausedCalls {
  readonly #run: RunContext;
  readonly #name: string;

  constructor(run: RunContext, tool: string, callId: string) {
    this.#run = run;
    this.#name = `calls ${tool} ${callId}`;
  }

  get all(): Paused[] {
    return readNote<Paused[]>(this.#run, this.#name) ?? [];
  }

  put(call: Paused): void {
    const others = this.all.filter(({ turn, args }) => turn !== call.turn || !sameJson(args, call.args));
    writeNote(this.#run, this.#name, [...others, call]);
  }
}
