import { Agent, type RunContext, RunToolApprovalItem } from "@openai/agents";

// A run's saved state has no place for a tool's own data but the message of a rejection. So a note is the rejection
// of a call that no model makes. A run's agents share its notes.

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
  /** Absent if the tool's own `needsApproval` paused it. */
  approval?: string;
  /** As JSON: what its agent was started with, if that is a tool with parameters. */
  input?: string;
  /** It has been resumed. */
  ended?: true;
}

export const wholeTurn = ({ turn }: Paused) => turn.split("/")[0];

/** By a run's `usage`, which its agents share and a restored run has anew: the notes that it has written or come by. */
const met = new WeakMap<object, Set<string>>();

/** The paused calls of one tool that have one id. Each of a run's agents may have a `call_0`. */
export class PausedCalls {
  readonly #run: RunContext;
  readonly #name: string;
  readonly #input: string | undefined;

  constructor(run: RunContext, tool: string, callId: string) {
    this.#run = run;
    this.#name = `calls ${tool} ${callId}`;
    this.#input = JSON.stringify(run.toolInput);
  }

  /** Those that may be this agent's, with their positions. */
  get own(): (Paused & { at: number })[] {
    return this.#all.map((call, at) => ({ ...call, at })).filter(({ input = this.#input }) => input === this.#input);
  }

  add(call: Paused): void {
    this.isNewlyMet(this.#all.length);
    writeNote(this.#run, this.#name, [...this.#all, { ...call, input: this.#input }]);
  }

  /** A turn within `turn`. Calls with other ids share it, and other agents' calls with this id do not. */
  partOf(turn: string): string {
    return `${turn}/${this.#all.filter((call) => wholeTurn(call) === turn).length}`;
  }

  end(at: number): void {
    writeNote(
      this.#run,
      this.#name,
      this.#all.map((call, own) => (own === at ? { ...call, ended: true } : call)),
    );
  }

  /** A restored run asks once about each call that waits. Any further call with that id is another agent's. */
  isNewlyMet(at: number): boolean {
    const names = met.get(this.#run.usage) ?? new Set<string>();
    met.set(this.#run.usage, names);
    return names.size < names.add(`${this.#name} ${at}`).size;
  }

  get #all(): Paused[] {
    return readNote<Paused[]>(this.#run, this.#name) ?? [];
  }
}
