import type { Env } from "../env.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { Commit, MoveInFlight } from "../objects/session/object.ts";
import { sessionObject } from "../objects/session/stub.ts";

/** What a pass acquires before it is recorded: a move in the session, then its approval. Both can be released. */
export class Holds {
  private readonly undo = new Map<"move" | "approval", () => Promise<void>>();

  constructor(
    private readonly env: Env,
    private readonly gate: string,
    private readonly nonce: string,
  ) {}

  get any(): boolean {
    return this.undo.size > 0;
  }

  /** Commits the move. Whatever the result, the session may keep the move or a queue position until `release`. */
  move(session: string, revision: string | null, move: Omit<MoveInFlight, "nonce" | "since">): Promise<Commit> {
    const object = sessionObject(this.env, this.gate, session);
    // Register the undo first, because a call that times out may still have succeeded.
    this.undo.set("move", () => object.release(this.nonce));
    return object.commit(revision, { ...move, nonce: this.nonce });
  }

  /** Spends the approval on this decision. Returns false if it is not available. */
  async approval(id: string): Promise<boolean> {
    const object = approvalObject(this.env, this.gate);
    this.undo.set("approval", () => object.release(id, this.nonce));
    const isSpent = await object.spend(id, this.nonce);
    if (!isSpent) this.undo.delete("approval");
    return isSpent;
  }

  async release(): Promise<void> {
    await Promise.all([...this.undo.values()].map((undo) => undo()));
    this.undo.clear();
  }
}
