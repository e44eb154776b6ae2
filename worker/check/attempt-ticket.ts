import { attemptsAccount } from "../../core/controls/accounts.ts";
import type { Reservation } from "../../core/controls/apply.ts";
import { suppliedParts } from "../../core/decide/parts.ts";
import type { CheckRequest } from "../../core/decide/request.ts";
import { isReadOnly } from "../../core/gate/actions.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Invocation } from "../env.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { CALL_TIMEOUT_MS } from "../storage/reach.ts";

/** The longest that one attempt may block later ones, whatever the gate's timeout. */
const LONGEST_WAIT_MS = 60_000;

/** Gates that have been seen to wait for a part. All their attempts are queued, even those answered from a cache. */
const waitingGates = new WeakSet<AnyGate>();

/** Whether the gate counts attempts, and the time that a check takes may depend on its score. */
export function queuesAttempts(gate: AnyGate): boolean {
  const scoresItself = () => gate.kind !== "rule" && suppliedParts(gate).every((part) => part === "hypotheses");
  return gate.attempts !== undefined && scoresItself();
}

/**
 * A check's place in the queue of concurrent attempts at the same actions. The check joins the queue while the gate's
 * parts are still running, before its score is known. A gate that never waits needs no queue, because it finishes
 * checks in the order in which they arrived.
 */
export class AttemptTicket {
  /** Resolves to whether earlier attempts are queued. Unset while this check is not in the queue. */
  private begun?: Promise<boolean>;
  private hasWaited = false;

  constructor(
    private readonly invocation: Invocation,
    private readonly served: ServedGate,
    private readonly nonce: string,
    private readonly key: string,
    private readonly request: CheckRequest,
  ) {}

  /** Call this before running the gate. Call the returned function if the gate waits for a part. */
  prepare(): () => void {
    const { gate } = this.served;
    if (waitingGates.has(gate)) this.begin();
    return () => {
      waitingGates.add(gate);
      this.begin();
    };
  }

  /** Waits until earlier attempts are counted. This check then leaves the queue, unless it may use up an attempt. */
  async wait({ counters }: Reservation): Promise<void> {
    if (this.hasWaited || !(await this.begun)) return;
    this.hasWaited = true;
    const object = approvalObject(this.invocation.env, this.served.name, this.maxWaitMs);
    const ends = !counters.some(({ adds }) => adds === "room");
    await object.awaitTry(this.nonce, ends);
    if (ends) this.begun = undefined;
  }

  /** Leaves the queue. If this fails, later attempts continue once this one times out. */
  end(): void {
    const end = () => approvalObject(this.invocation.env, this.served.name).endTry(this.nonce);
    if (this.begun) this.invocation.waitUntil(this.begun.then(end, end).catch(() => {}));
  }

  private get maxWaitMs(): number {
    return Math.min(this.served.gate.timeoutMs + CALL_TIMEOUT_MS, LONGEST_WAIT_MS);
  }

  private begin(): void {
    if (this.begun || this.hasWaited) return;
    const { key, request, served } = this;
    const names = new Set(request.candidates.map(({ name }) => name).filter((name) => !isReadOnly(served.gate, name)));
    if (names.size === 0) return;
    const accounts = [...names].map((name) => attemptsAccount({ key, group: request.group }, name));
    this.begun = approvalObject(this.invocation.env, served.name).beginTry(this.nonce, accounts, this.maxWaitMs);
    // A failure is reported later, by `wait`.
    this.begun.catch(() => {});
  }
}
