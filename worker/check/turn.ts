import { attemptsAccount } from "../../core/controls/accounts.ts";
import type { Claim } from "../../core/controls/apply.ts";
import { suppliedParts } from "../../core/decide/parts.ts";
import type { CheckRequest } from "../../core/decide/request.ts";
import { isReadOnly } from "../../core/gate/actions.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Invocation } from "../env.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { CALL_TIMEOUT_MS } from "../storage/reach.ts";

/** How long a try may hold up later ones, however patient its gate is. */
const LONGEST_TURN_MS = 60_000;

/** Those that have been seen to wait for a part. Their every try takes a turn, even one that is answered from a cache. */
const waitingGates = new WeakSet<AnyGate>();

/** Whether the gate counts attempts, and the time that a check takes may depend on its score. */
export function takesTurns(gate: AnyGate): boolean {
  const scoresItself = () => gate.kind !== "rule" && suppliedParts(gate).every((part) => part === "hypotheses");
  return gate.attempts !== undefined && scoresItself();
}

/**
 * A check's place among concurrent tries at its actions. It takes one while its gate's parts are at work, so before
 * anything is known of its score. A gate that waits for nothing finishes its checks in the order in which they came.
 */
export class Turn {
  /** Whether there are earlier tries. Unset while it has no place. */
  private begun?: Promise<boolean>;
  private hasWaited = false;

  constructor(
    private readonly invocation: Invocation,
    private readonly served: ServedGate,
    private readonly nonce: string,
    private readonly key: string,
    private readonly request: CheckRequest,
  ) {}

  /** Call it before the gate is run. What it gives is to be called if the gate waits for a part. */
  prepare(): () => void {
    const { gate } = this.served;
    if (waitingGates.has(gate)) this.begin();
    return () => {
      waitingGates.add(gate);
      this.begin();
    };
  }

  /** Settles once the earlier tries have been counted. Later ones wait for this only if it may use an attempt. */
  async wait({ counters }: Claim): Promise<void> {
    if (this.hasWaited || !(await this.begun)) return;
    this.hasWaited = true;
    const object = approvalObject(this.invocation.env, this.served.name, this.patienceMs);
    const ends = !counters.some(({ adds }) => adds === "room");
    await object.awaitTry(this.nonce, ends);
    if (ends) this.begun = undefined;
  }

  /** Lets later tries go on. If that fails, they do once its time is up. */
  end(): void {
    const end = () => approvalObject(this.invocation.env, this.served.name).endTry(this.nonce);
    if (this.begun) this.invocation.waitUntil(this.begun.then(end, end).catch(() => {}));
  }

  private get patienceMs(): number {
    return Math.min(this.served.gate.timeoutMs + CALL_TIMEOUT_MS, LONGEST_TURN_MS);
  }

  private begin(): void {
    if (this.begun || this.hasWaited) return;
    const { key, request, served } = this;
    const names = new Set(request.candidates.map(({ name }) => name).filter((name) => !isReadOnly(served.gate, name)));
    if (names.size === 0) return;
    const accounts = [...names].map((name) => attemptsAccount({ key, group: request.group }, name));
    this.begun = approvalObject(this.invocation.env, served.name).beginTry(this.nonce, accounts, this.patienceMs);
    // A failure shows when the check comes to be counted.
    this.begun.catch(() => {});
  }
}
