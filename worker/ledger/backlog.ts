import { messageOf } from "../../core/errors.ts";
import { newBatchId } from "../../core/ledger/ids.ts";
import type { Invocation } from "../env.ts";
import { log } from "../log.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { BatchReceipt, EntryTexts, Sender, Subject } from "../objects/protocol.ts";
import { isRecent } from "../time.ts";

/** How long a batch stays open for more decisions. */
const GATHER_MS = 50;
const BATCH_LENGTH = 1_000_000;
/** Past either limit, checks write before replying. Together the limits bound what a crashed isolate can lose. */
const OLDEST_MS = 1000;
const ISOLATE_LENGTH = 4_000_000;
/** The platform ends a request's background work 30 seconds after its reply. A later check then takes over. */
const SEND_FOR_MS = 22_000;
const SENDER_LIFE_MS = 30_000;
const PAUSE_MS = 500;

/** The number of characters waiting to be written, across all gates. */
let isolateLength = 0;
/** The backlogs that have entries to write. */
const backlogs = new Set<Backlog>();

interface Waiting {
  settings: Sender;
  id: string;
  entries: EntryTexts[];
  /** By doer. */
  subjects: Map<string, Subject>;
  length: number;
  begunAt: number;
  /** When a request last began to send the batch, or −∞ if that request has given up. */
  takenAt: number;
  hasFailed: boolean;
}

export interface BacklogEvents {
  written(shard: string, subjects: Subject[], receipt: BatchReceipt, sentAt: number): void;
  failed(shard: string): void;
}

/** The decisions of one gate that an isolate has answered and not yet written. */
export class Backlog {
  /** Oldest first. */
  private readonly waiting = new Set<Waiting>();
  private open?: Waiting;

  constructor(private readonly events: BacklogEvents) {}

  get hasRoom(): boolean {
    for (const { begunAt, hasFailed } of this.waiting) {
      // A request's clock stops at its last I/O, so another request's clock may be slightly ahead.
      if (hasFailed || Math.abs(Date.now() - begunAt) > OLDEST_MS) return false;
    }
    return isolateLength < ISOLATE_LENGTH;
  }

  /** Queues an entry. Its row number is not known yet, so `draft` gets a `late` id instead, which is also returned. */
  add(invocation: Invocation, settings: Sender, subject: Subject, draft: (late: string) => EntryTexts): string {
    const { open } = this;
    const isOpen = open?.settings === settings && open.length < BATCH_LENGTH;
    const id = isOpen ? open.id : newBatchId(Date.now());
    const late = `${id}-${isOpen ? open.entries.length : 0}`;
    // `draft` may throw, so call it before changing any state.
    const entry = draft(late);
    const batch = isOpen ? open : this.begin(invocation, settings, id);
    const length = entry.head.length + entry.body.length;
    batch.entries.push(entry);
    batch.subjects.set(subject.doer, subject);
    batch.length += length;
    isolateLength += length;
    return late;
  }

  /** Resends the batches, of any gate, that earlier requests failed to write. */
  static resume(invocation: Invocation): void {
    for (const backlog of backlogs) {
      for (const batch of backlog.waiting) {
        const isLeft = Math.abs(Date.now() - batch.takenAt) > SENDER_LIFE_MS;
        if (isLeft) invocation.waitUntil(backlog.send(invocation, batch, 0));
      }
    }
  }

  private begin(invocation: Invocation, settings: Sender, id: string): Waiting {
    const now = Date.now();
    const batch: Waiting = {
      ...{ settings, id, entries: [], subjects: new Map(), length: 0 },
      ...{ begunAt: now, takenAt: now, hasFailed: false },
    };
    this.waiting.add(batch);
    backlogs.add(this);
    this.open = batch;
    invocation.waitUntil(this.send(invocation, batch, GATHER_MS));
    return batch;
  }

  private async send({ env }: Invocation, batch: Waiting, delayMs: number): Promise<void> {
    const began = Date.now();
    const { settings, id, entries } = batch;
    batch.takenAt = began;
    for (let pauseMs = delayMs; isRecent(began, SEND_FOR_MS); pauseMs = PAUSE_MS * (1 + Math.random())) {
      await scheduler.wait(pauseMs);
      if (this.open === batch) this.open = undefined;
      const subjects = [...batch.subjects.values()];
      const sentAt = Date.now();
      try {
        const receipt = await ledgerShard(env, settings).appendBatch(settings, { id, entries, subjects });
        if (this.waiting.delete(batch)) isolateLength -= batch.length;
        if (this.waiting.size === 0) backlogs.delete(this);
        this.events.written(settings.shard, subjects, receipt, sentAt);
        return;
      } catch (error) {
        if (batch.hasFailed) continue;
        batch.hasFailed = true;
        this.events.failed(settings.shard);
        const { gate, shard } = settings;
        log("error", "ledger.unwritten", { gate, shard, entries: entries.length, cause: messageOf(error) });
      }
    }
    batch.takenAt = -Infinity;
  }
}
