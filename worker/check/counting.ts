import { attemptsAccount } from "../../core/controls/accounts.ts";
import type { Claim } from "../../core/controls/apply.ts";
import { suppliedParts } from "../../core/decide/parts.ts";
import type { CheckRequest } from "../../core/decide/request.ts";
import { isReadOnly } from "../../core/gate/actions.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Env } from "../env.ts";
import type { Taken } from "../objects/approval/counts.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { Place } from "../objects/protocol.ts";
import { CALL_TIMEOUT_MS, wasInterrupted } from "../storage/reach.ts";

/** How long a try may hold up later ones, however patient its gate is. */
const LONGEST_TURN_MS = 60_000;

/** Whether the time that a check takes may depend on its score. */
function scoresItself(gate: AnyGate): boolean {
  return gate.kind !== "rule" && suppliedParts(gate).every((part) => part === "hypotheses");
}

/** One check's dealings with its gate's budgets and attempts. */
export class Counting {
  /** Above 0 while later tries wait for this one. */
  private turnMs = 0;
  /** `taken` is unset until the reply comes: a call that fails may still have gone through. */
  private held?: { claim: string; taken?: Taken };

  constructor(
    private readonly env: Env,
    private readonly place: Place,
    private readonly nonce: string,
    private readonly origin: string | undefined,
  ) {}

  /** Whether this check has had nothing to do with them, as when every amount is 0. */
  get areUntouched(): boolean {
    return this.held === undefined && this.turnMs === 0;
  }

  /** Takes a place among concurrent tries, before anything is known of this one's score. */
  async beginTry(gate: AnyGate, key: string, { candidates, group }: CheckRequest): Promise<void> {
    const names = [...new Set(candidates.map(({ name }) => name))].filter((name) => !isReadOnly(gate, name));
    if (names.length === 0 || !scoresItself(gate)) return;
    const accounts = names.map((name) => attemptsAccount({ key, group }, name));
    this.turnMs = Math.min(gate.timeoutMs + CALL_TIMEOUT_MS, LONGEST_TURN_MS);
    await approvalObject(this.env, this.place.gate).beginTry(this.nonce, accounts, this.turnMs);
  }

  /** A check that tries again with the same claim keeps what it took, so that no other can slip in between. */
  async take(claim: Claim): Promise<Taken> {
    const text = JSON.stringify(claim);
    if (this.held?.claim === text && this.held.taken) return this.held.taken;
    if (this.held) await this.release();
    this.held = { claim: text };
    const object = approvalObject(this.env, this.place.gate, this.turnMs);
    const take = () => object.take(this.nonce, this.place, claim, this.origin);
    const taken = await take().catch(async (error: unknown) => {
      if (!wasInterrupted(error)) throw error;
      await object.giveBack(this.nonce);
      return take();
    });
    this.held.taken = taken;
    this.turnMs = 0;
    return taken;
  }

  /** Gives back what was taken, and lets later tries go on. */
  async release(): Promise<void> {
    const { held } = this;
    const mayHold = held !== undefined && (!held.taken || held.taken.take !== undefined);
    if (mayHold || this.turnMs > 0) await approvalObject(this.env, this.place.gate).giveBack(this.nonce);
    this.held = undefined;
    this.turnMs = 0;
  }
}
