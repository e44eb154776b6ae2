import type { Invocation } from "../env.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { Draft, Receipt, Sender } from "../objects/protocol.ts";
import { CALL_TIMEOUT_MS, StorageUnavailable } from "../storage/reach.ts";
import { isRecent } from "../time.ts";

const BYTES_PER_BATCH = 2_000_000;
/** After this long, the next write may start without waiting, so a distant shard costs a check only one round trip. */
const OVERTAKE_AFTER_MS = 8;
/** How often waiters further back check whether the leading request has died. */
const LOOK_EVERY_MS = 200;
/** For this long after two checks overlap, a write first waits for checks that have already arrived. */
const BUSY_FOR_MS = 50;
const GATHERING_ROUNDS = 8;

interface Waiter {
  draft: Draft;
  sent: boolean;
  outcome?: { receipt: Receipt } | { error: unknown };
  wake?: () => void;
}

/**
 * Sleeps until woken, or for `ms`. Each waiter makes its own promise, since a promise dies with the request that made
 * it. The timer also stops the runtime from cancelling the request as hung.
 */
async function sleep(waiter: Waiter, ms: number): Promise<void> {
  const { promise, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, ms);
  waiter.wake = resolve;
  await promise;
  clearTimeout(timer);
}

/**
 * Lets an isolate's concurrent checks share one write to a shard. In a worker, I/O belongs to the request that began
 * it, so there is no background writer: one request leads a write and then wakes the next in line.
 */
export class GroupCommit {
  private readonly queue: Waiter[] = [];
  private lead?: { since: number; isSent: boolean };
  private overlappedAt = -Infinity;

  constructor(private readonly settings: Sender) {}

  async append(invocation: Invocation, draft: Draft): Promise<Receipt> {
    const waiter: Waiter = { draft, sent: false };
    const began = Date.now();
    this.queue.push(waiter);
    if (this.lead) this.overlappedAt = began;
    while (!waiter.outcome && isRecent(began, CALL_TIMEOUT_MS)) {
      if (!waiter.sent && this.leadHoldsFor() === 0) invocation.waitUntil(this.write(invocation));
      const unsentMs = waiter === this.queue[0] ? this.leadHoldsFor() : LOOK_EVERY_MS;
      await sleep(waiter, waiter.sent ? began + CALL_TIMEOUT_MS - Date.now() : unsentMs);
    }
    if (!waiter.sent) this.queue.splice(this.queue.indexOf(waiter), 1);
    if (!waiter.outcome) throw new StorageUnavailable(`ledger shard ${this.settings.shard} did not answer in time`);
    if ("error" in waiter.outcome) throw waiter.outcome.error;
    return waiter.outcome.receipt;
  }

  private leadHoldsFor(): number {
    const { lead } = this;
    if (!lead) return 0;
    const limit = lead.isSent ? OVERTAKE_AFTER_MS : LOOK_EVERY_MS;
    // A request's clock stops at its last I/O, so another request's clock may be slightly ahead.
    return Math.max(0, limit - Math.abs(Date.now() - lead.since));
  }

  /** Yields to other requests while the queue keeps growing. A call to a shard costs more than a check does. */
  private async gather(): Promise<void> {
    for (let round = 0, queued = -1; round < GATHERING_ROUNDS && queued < this.queue.length; round++) {
      queued = this.queue.length;
      await scheduler.wait(0);
    }
  }

  private takeBatch(): Waiter[] {
    let bytes = 0;
    const full = this.queue.findIndex(({ draft }) => {
      const over = bytes > BYTES_PER_BATCH;
      bytes += draft.body.length;
      return over;
    });
    const batch = this.queue.splice(0, full < 0 ? this.queue.length : full);
    for (const waiter of batch) waiter.sent = true;
    return batch;
  }

  private async write({ env }: Invocation): Promise<void> {
    const lead = { since: Date.now(), isSent: false };
    this.lead = lead;
    if (Math.abs(lead.since - this.overlappedAt) < BUSY_FOR_MS) await this.gather();
    const batch = this.takeBatch();
    Object.assign(lead, { since: Date.now(), isSent: true });
    this.queue[0]?.wake?.();
    try {
      const drafts = batch.map(({ draft }) => draft);
      const receipts = drafts.length > 0 ? await ledgerShard(env, this.settings).append(this.settings, drafts) : [];
      for (const [position, waiter] of batch.entries()) waiter.outcome = { receipt: receipts[position] as Receipt };
    } catch (error) {
      for (const waiter of batch) waiter.outcome = { error };
    }
    if (this.lead === lead) {
      this.lead = undefined;
      this.queue[0]?.wake?.();
    }
    for (const waiter of batch) waiter.wake?.();
  }
}
