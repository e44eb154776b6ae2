import { Agent, type RunContext, RunToolApprovalItem } from "@openai/agents";

// The only place for custom data in a run's saved state is the message of a rejected tool call. So the adapter stores
// each of its notes as the rejection of a made-up call. All the agents in a run share these notes.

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

/** The note that is stored for a paused call. */
export interface Paused {
  turn: string;
  args: unknown;
  /** The approval's id. It is absent if the tool's own `needsApproval` paused the call. */
  approval?: string;
  /** The input of the call's agent, as JSON, if that agent was itself started as a tool with parameters. */
  input?: string;
  /** Set once the call has been resumed. */
  ended?: true;
}

export const wholeTurn = ({ turn }: Paused) => turn.split("/")[0];

/**
 * The notes that each run has written or read. The key is the run's `usage` object, which its agents share and which is
 * new in a restored run.
 */
const seenNotes = new WeakMap<object, Set<string>>();

/** The paused calls with one tool name and call id. There can be several, since each agent may have a `call_0`. */
export class PausedCalls {
  readonly #run: RunContext;
  readonly #name: string;
  readonly #input: string | undefined;

  constructor(run: RunContext, tool: string, callId: string) {
    this.#run = run;
    this.#name = `calls ${tool} ${callId}`;
    this.#input = JSON.stringify(run.toolInput);
  }

  /** The calls that may belong to this agent, each with its index. */
  get own(): (Paused & { at: number })[] {
    return this.#all.map((call, at) => ({ ...call, at })).filter(({ input = this.#input }) => input === this.#input);
  }

  add(call: Paused): void {
    this.markSeen(this.#all.length);
    writeNote(this.#run, this.#name, [...this.#all, { ...call, input: this.#input }]);
  }

  /** A sub-turn of `turn`. Calls with other ids share the sub-turn, but other agents' calls with this id do not. */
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

  /**
   * Marks a paused call as seen, and returns whether this is the first time. A restored run asks once about each paused
   * call, so a further call with the same id belongs to another agent.
   */
  markSeen(at: number): boolean {
    const names = seenNotes.get(this.#run.usage) ?? new Set<string>();
    seenNotes.set(this.#run.usage, names);
    return names.size < names.add(`${this.#name} ${at}`).size;
  }

  get #all(): Paused[] {
    return readNote<Paused[]>(this.#run, this.#name) ?? [];
  }
}
