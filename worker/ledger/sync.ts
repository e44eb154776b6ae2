import type { Env } from "../env.ts";
import type { Database } from "../storage/database.ts";
import { gateObject } from "../storage/reach.ts";
import type { Chain } from "./chain.ts";
import { labelledPoints } from "./labels.ts";
import type { GateState, Place, SyncReply } from "./protocol.ts";
import type { Specs } from "./specs.ts";

const LEASE_MS = 5000;
const RENEW_AFTER_MS = 2000;
/** Shorter than a worker's patience, so that it hears why. */
const SYNC_TIMEOUT_MS = 2000;
const PAUSE_AFTER_FAILURE_MS = 250;
const ENTRIES_PER_SYNC = 2000;

const LABELS_SENT = "labelsSent";

export interface ShardSettings extends Place {
  retentionDays: number;
}

/** Sends a shard's new entries to the gate object, and holds the lease on the gate's state that comes back. */
export class Sync {
  private readonly env: Env;
  private readonly db: Database;
  private readonly chain: Chain;
  private readonly specs: Specs;
  /** Older label entries name no task, so those are sent once, in order. This is how far; +∞ at the end. */
  private labelsSent: number;
  private lease?: { state: GateState; askedAt: number };
  private running?: Promise<void>;
  private failure?: { error: unknown; at: number };

  constructor(env: Env, db: Database, chain: Chain, specs: Specs) {
    this.env = env;
    this.db = db;
    this.chain = chain;
    this.specs = specs;
    this.labelsSent = db.get<number>(LABELS_SENT) ?? 0;
  }

  get behind(): boolean {
    return this.chain.synced.seq < this.chain.tip.seq;
  }

  /** Whether the gate object may still count some tasks more than once. */
  get owesTasks(): boolean {
    return this.labelsSent < Infinity;
  }

  /** The gate's state, if the lease is live. An ageing lease is renewed in the background. */
  leased(settings: ShardSettings): GateState | undefined {
    const age = Date.now() - (this.lease?.askedAt ?? -Infinity);
    if (age >= LEASE_MS) return undefined;
    // A failure shows when the lease runs out.
    if (age >= RENEW_AFTER_MS) this.run(settings).catch(() => {});
    return this.lease?.state;
  }

  /** One exchange at a time, and a pause after a failure: the gate object's load must not grow with checks. */
  run(settings: ShardSettings): Promise<void> {
    if (this.failure && Date.now() - this.failure.at < PAUSE_AFTER_FAILURE_MS)
      return Promise.reject(this.failure.error);
    this.running ??= this.exchange(settings)
      .catch((error: unknown) => {
        this.failure = { error, at: Date.now() };
        throw error;
      })
      .finally(() => {
        this.running = undefined;
      });
    return this.running;
  }

  private async exchange(settings: ShardSettings): Promise<void> {
    const base = this.chain.synced;
    const entries = this.chain.headsAfter(base.seq, ENTRIES_PER_SYNC);
    const points = this.labelsSent < Infinity ? labelledPoints(this.db, this.labelsSent, ENTRIES_PER_SYNC) : [];
    const labelled = points.flatMap(({ task, ...point }) => (task === undefined ? [] : { ...point, task }));
    const ask = async (wanted: string[]): Promise<SyncReply> => {
      const askedAt = Date.now();
      const specs = wanted.flatMap((key) => this.specs.get(key) ?? []);
      const request = { ...settings, askedAt, base, entries, specs, labelled, bytes: this.db.bytes };
      const reply = await gateObject(this.env, settings.gate, SYNC_TIMEOUT_MS).sync(request, wanted.length > 0);
      this.lease = { state: reply.state, askedAt };
      return reply;
    };
    let reply = await ask([]);
    if (reply.missingSpecs.length > 0) reply = await ask(reply.missingSpecs);
    const last = entries.at(-1);
    if (reply.accepted && last) this.chain.synced = last;
    if (reply.keptLabelled && this.labelsSent < Infinity) {
      this.labelsSent = points[ENTRIES_PER_SYNC - 1]?.seq ?? Infinity;
      this.db.put(LABELS_SENT, this.labelsSent);
    }
  }
}
