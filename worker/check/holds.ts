import type { TokenRefusal } from "../../core/decide/override.ts";
import type { Env } from "../env.ts";
import type { Token } from "../objects/approval/record.ts";
import type { Commit, MoveInFlight } from "../objects/session/object.ts";
import { approvalObject, sessionObject } from "../storage/reach.ts";

/** What a pass takes before it is recorded: its place in the session, then its token. */
export class Holds {
  private readonly env: Env;
  private readonly gate: string;
  private readonly nonce: string;
  private readonly undo = new Map<"move" | "token", () => Promise<void>>();

  constructor(env: Env, gate: string, nonce: string) {
    this.env = env;
    this.gate = gate;
    this.nonce = nonce;
  }

  get any(): boolean {
    return this.undo.size > 0;
  }

  /** Whatever comes back, the session may hold the move or a place for it until `release`. */
  move(session: string, revision: string | null, move: Omit<MoveInFlight, "nonce" | "since">): Promise<Commit> {
    const object = sessionObject(this.env, this.gate, session);
    // Noted first: a call that times out may still have gone through.
    this.undo.set("move", () => object.release(this.nonce));
    return object.commit(revision, { ...move, nonce: this.nonce }, true);
  }

  /** Null if the token is now spent on this decision. */
  async token({ id, secret }: Token): Promise<TokenRefusal | null> {
    const object = approvalObject(this.env, this.gate);
    this.undo.set("token", () => object.release(id, this.nonce));
    const refusal = await object.spend(id, secret, this.nonce);
    if (refusal) this.undo.delete("token");
    return refusal;
  }

  async release(): Promise<void> {
    await Promise.all([...this.undo.values()].map((undo) => undo()));
    this.undo.clear();
  }
}
