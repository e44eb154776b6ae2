import { type Mark, MarkSet } from "../../../core/calls/marks.ts";
import { LEASE_MS, readSetting } from "../../../core/worker-settings.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, isRecent, MINUTE } from "../../time.ts";
import { gateObject } from "../gate/stub.ts";
import type { GateState, HeadRow, ShardSettings, SyncReply } from "../protocol.ts";
import type { Chain } from "./chain.ts";
import { labelledPoints } from "./labels.ts";
import type { Specs } from "./specs.ts";

/** The share of a lease after which it is renewed. */
const RENEW_AFTER = 0.4;
/** Shorter than the worker's timeout, so that the worker receives the reason. */
const SYNC_TIMEOUT_MS = 2000;
const PAUSE_AFTER_FAILURE_MS = 250;
const ENTRIES_PER_SYNC = 2000;
/** Counting a batch writes about eight rows whatever its size, so small batches wait for more entries. */
const HOLD_FEWER_THAN = 20;
const HOLD_FOR_MS = 30 * MINUTE;

const LABELS_SENT = "labelsSent";

export interface Lease {
  state: GateState;
  askedAt: number;
  /** The number of the sync that returned this lease. */
  exchange: number;
  term: { isOver: boolean; timer?: ReturnType<typeof setTimeout> };
}

/** A timer ends the term, even if the clock steps back. It is set here so that its closure retains no entries. */
function beginTerm(ms: number): Lease["term"] {
  const term: Lease["term"] = { isOver: false };
  term.timer = setTimeout(() => endTerm(term), ms);
  return term;
}

function endTerm(term: Lease["term"] | undefined): void {
  if (!term) return;
  term.isOver = true;
  clearTimeout(term.timer ?? null);
}

function canWait(entries: HeadRow[], { retentionDays }: ShardSettings): boolean {
  // An entry cannot be pruned until it has been counted.
  const longestMs = Math.min(HOLD_FOR_MS, (retentionDays * DAY) / 10);
  return entries.length < HOLD_FEWER_THAN && entries.every(({ at }) => isRecent(at, longestMs));
}

/** Sends a shard's new entries to the gate object, and keeps the lease on the gate's state that comes back. */
export class Sync {
  /** The gate's marks as of the lease, plus this shard's own. After a restart, the gate object sends them again. */
  readonly marks = new MarkSet();
  private unsentMarks: Mark[];
  /**
   * Older label entries name no task, so their tasks are sent once, in order. This is the progress, or +∞ when done.
   */
  private labelsSent: number;
  private readonly longestLeaseMs: number;
  private lease?: Lease;
  private exchanges = 0;
  /** The last entry that the gate object has buffered in memory but not yet counted. */
  private held = 0;
  private running?: Promise<void>;
  private failure?: { error: unknown; at: number };

  constructor(
    private readonly env: Env,
    private readonly db: Database,
    private readonly chain: Chain,
    private readonly specs: Specs,
  ) {
    this.longestLeaseMs = readSetting(env, "MARGINGATE_LEASE_MS") ?? LEASE_MS;
    this.labelsSent = db.get<number>(LABELS_SENT) ?? 0;
    this.unsentMarks = chain.memos(chain.synced.seq + 1, chain.tip.seq).flatMap(({ marks = [] }) => marks);
  }

  /** Adds the marks of an entry that is being written. */
  leave(marks: Mark[]): void {
    this.marks.add(marks, Date.now());
    this.unsentMarks.push(...marks);
  }

  get behind(): boolean {
    return this.chain.synced.seq < this.chain.tip.seq;
  }

  /** Whether older labels remain to be sent. Until then, the gate object may count some tasks more than once. */
  get hasUnsentLabels(): boolean {
    return this.labelsSent < Infinity;
  }

  /** Whether there are new entries to send, or the lease needs renewing. */
  isDue(settings: ShardSettings): boolean {
    return Math.max(this.chain.synced.seq, this.held) < this.chain.tip.seq || this.isAgeing(settings);
  }

  /** The lease, if it is live. An ageing one is renewed in the background. */
  leased(settings: ShardSettings): Lease | undefined {
    const { lease } = this;
    if (!lease || lease.term.isOver || !isRecent(lease.askedAt, this.leaseMs(settings))) return undefined;
    // A failure is reported when the lease expires.
    if (this.isAgeing(settings)) this.run(settings, true).catch(() => {});
    return lease;
  }

  /** Ends the lease, whose timer would otherwise keep the shard awake. */
  dropLease(): void {
    endTerm(this.lease?.term);
  }

  /** Returns a live lease, or else one requested after this call began, which is as fresh as the caller can get. */
  async renewed(settings: ShardSettings): Promise<Lease> {
    const before = this.exchanges;
    for (;;) {
      await this.run(settings, true);
      const lease = this.lease as Lease;
      if (lease.exchange > before || this.leased(settings)) return lease;
    }
  }

  /** Runs one sync at a time, and pauses after a failure, so that the gate object's load does not grow with traffic. */
  run(settings: ShardSettings, mayHold = false): Promise<void> {
    if (this.failure && isRecent(this.failure.at, PAUSE_AFTER_FAILURE_MS)) return Promise.reject(this.failure.error);
    this.running ??= this.exchange(settings, mayHold)
      .catch((error: unknown) => {
        this.failure = { error, at: Date.now() };
        throw error;
      })
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  private leaseMs({ staleMs = Infinity }: ShardSettings): number {
    return Math.min(staleMs, this.longestLeaseMs);
  }

  private isAgeing(settings: ShardSettings): boolean {
    const { lease } = this;
    return !lease || lease.term.isOver || !isRecent(lease.askedAt, RENEW_AFTER * this.leaseMs(settings));
  }

  private async exchange(settings: ShardSettings, mayWait: boolean): Promise<void> {
    const exchange = ++this.exchanges;
    const base = this.chain.synced;
    const entries = this.chain.headsAfter(base.seq, ENTRIES_PER_SYNC);
    const points = this.labelsSent < Infinity ? labelledPoints(this.db, this.labelsSent, ENTRIES_PER_SYNC) : [];
    const labelled = points.flatMap(({ task, ...point }) => (task === undefined ? [] : { ...point, task }));
    const mayHold = mayWait && canWait(entries, settings);
    const ask = async (wanted: string[]): Promise<SyncReply> => {
      const term = beginTerm(this.leaseMs(settings));
      const specs = wanted.flatMap((key) => this.specs.get(key) ?? []);
      const askedAt = Date.now();
      const marks = [...this.unsentMarks];
      const request = {
        ...{ ...settings, askedAt, base, entries, specs, labelled, bytes: this.db.bytes, mayHold },
        ...{ marks, marksSeen: this.marks.copied },
      };
      const reply = await gateObject(this.env, settings.gate, SYNC_TIMEOUT_MS).sync(request, wanted.length > 0);
      this.unsentMarks.splice(0, marks.length);
      this.marks.copy(reply.marks, Date.now());
      this.dropLease();
      this.lease = { state: reply.state, askedAt, exchange, term };
      return reply;
    };
    let reply = await ask([]);
    if (reply.missingSpecs) reply = await ask(reply.missingSpecs);
    const last = entries.at(-1);
    if (reply.accepted && last) this.chain.synced = last;
    this.held = reply.held && last ? last.seq : 0;
    if (reply.accepted && this.labelsSent < Infinity) {
      this.labelsSent = points[ENTRIES_PER_SYNC - 1]?.seq ?? Infinity;
      this.db.put(LABELS_SENT, this.labelsSent);
    }
  }
}
