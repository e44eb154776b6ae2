import { type Mark, MarkSet } from "../../../core/calls/marks.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, isRecent, MINUTE } from "../../time.ts";
import { gateObject } from "../gate/stub.ts";
import type { GateState, HeadRow, ShardSettings, SyncReply } from "../protocol.ts";
import type { Chain } from "./chain.ts";
import { labelledPoints } from "./labels.ts";
import type { Specs } from "./specs.ts";

const LEASE_MS = 5000;
/** The share of a lease after which it is renewed. */
const RENEW_AFTER = 0.4;
/** Shorter than a worker's patience, so that it hears why. */
const SYNC_TIMEOUT_MS = 2000;
const PAUSE_AFTER_FAILURE_MS = 250;
const ENTRIES_PER_SYNC = 2000;
/** Counting a lot costs about eight rows whatever its size, so a few entries wait for more. */
const HOLD_FEWER_THAN = 20;
const HOLD_FOR_MS = 30 * MINUTE;

const LABELS_SENT = "labelsSent";

export interface Lease {
  state: GateState;
  askedAt: number;
  /** Which exchange it came from. */
  exchange: number;
  term: { isOver: boolean; timer?: ReturnType<typeof setTimeout> };
}

/** Ended by a timer, which a clock that steps back does not delay. In a closure, that would keep the entries alive. */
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

const leaseMs = ({ staleMs = LEASE_MS }: ShardSettings) => Math.min(staleMs, LEASE_MS);

function canWait(entries: HeadRow[], { retentionDays }: ShardSettings): boolean {
  // An entry cannot be pruned until it has been counted.
  const longestMs = Math.min(HOLD_FOR_MS, (retentionDays * DAY) / 10);
  return entries.length < HOLD_FEWER_THAN && entries.every(({ at }) => isRecent(at, longestMs));
}

/** Sends a shard's new entries to the gate object, and holds the lease on the gate's state that comes back. */
export class Sync {
  /** The gate's, as of the lease, and all of this shard's own. Only in memory: a new instance is sent them again. */
  readonly marks = new MarkSet();
  private unsentMarks: Mark[];
  /** Older label entries name no task, so those are sent once, in order. This is how far; +∞ at the end. */
  private labelsSent: number;
  private lease?: Lease;
  private exchanges = 0;
  /** The last entry that the gate object holds, uncounted, in its memory. */
  private held = 0;
  private running?: Promise<void>;
  private failure?: { error: unknown; at: number };

  constructor(
    private readonly env: Env,
    private readonly db: Database,
    private readonly chain: Chain,
    private readonly specs: Specs,
  ) {
    this.labelsSent = db.get<number>(LABELS_SENT) ?? 0;
    this.unsentMarks = chain.memos(chain.synced.seq + 1, chain.tip.seq).flatMap(({ marks = [] }) => marks);
  }

  /** For the marks of an entry that is being written. */
  leave(marks: Mark[]): void {
    this.marks.add(marks, Date.now());
    this.unsentMarks.push(...marks);
  }

  get behind(): boolean {
    return this.chain.synced.seq < this.chain.tip.seq;
  }

  /** Whether the gate object may still count some tasks more than once. */
  get owesTasks(): boolean {
    return this.labelsSent < Infinity;
  }

  /** Whether an exchange would bring the gate object anything new, or renew an ageing lease. */
  isDue(settings: ShardSettings): boolean {
    return Math.max(this.chain.synced.seq, this.held) < this.chain.tip.seq || this.isAgeing(settings);
  }

  /** The lease, if it is live. An ageing one is renewed in the background. */
  leased(settings: ShardSettings): Lease | undefined {
    const { lease } = this;
    if (!lease || lease.term.isOver || !isRecent(lease.askedAt, leaseMs(settings))) return undefined;
    // A failure shows when the lease runs out.
    if (this.isAgeing(settings)) this.run(settings, true).catch(() => {});
    return lease;
  }

  /** Its timer would keep the shard awake. */
  dropLease(): void {
    endTerm(this.lease?.term);
  }

  /** A live lease, or else one that was asked for after this call: that is as new as the caller can know. */
  async renewed(settings: ShardSettings): Promise<Lease> {
    const before = this.exchanges;
    for (;;) {
      await this.run(settings, true);
      const lease = this.lease as Lease;
      if (lease.exchange > before || this.leased(settings)) return lease;
    }
  }

  /** One exchange at a time, and a pause after a failure: the gate object's load must not grow with checks. */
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

  private isAgeing(settings: ShardSettings): boolean {
    const { lease } = this;
    return !lease || lease.term.isOver || !isRecent(lease.askedAt, RENEW_AFTER * leaseMs(settings));
  }

  private async exchange(settings: ShardSettings, mayWait: boolean): Promise<void> {
    const exchange = ++this.exchanges;
    const base = this.chain.synced;
    const entries = this.chain.headsAfter(base.seq, ENTRIES_PER_SYNC);
    const points = this.labelsSent < Infinity ? labelledPoints(this.db, this.labelsSent, ENTRIES_PER_SYNC) : [];
    const labelled = points.flatMap(({ task, ...point }) => (task === undefined ? [] : { ...point, task }));
    const mayHold = mayWait && canWait(entries, settings);
    const ask = async (wanted: string[]): Promise<SyncReply> => {
      const term = beginTerm(leaseMs(settings));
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
