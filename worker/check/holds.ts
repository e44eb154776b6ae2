import type { Env } from "../env.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { Commit, MoveInFlight } from "../objects/session/object.ts";
import { sessionObject } from "../objects/session/stub.ts";

/** What a pass takes before it is recorded: its place in the session, then its approval. */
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

  /** Whatever comes back, the session may hold the move or a place for it until `release`. */
  move(session: string, revision: string | null, move: Omit<MoveInFlight, "nonce" | "since">): Promise<Commit> {
    const object = sessionObject(this.env, this.gate, session);
    // Noted first: a call that times out may still have gone through.
    this.undo.set("move", () => object.release(this.nonce));
    return object.commit(revision, { ...move, nonce: this.nonce });
  }

  /** Whether the approval is now spent on this decision. */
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
