import { messageOf } from "../../../core/errors.ts";
import { readSetting } from "../../../core/worker-settings.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { MINUTE } from "../../time.ts";
import type { ShardSettings } from "../protocol.ts";
import type { Chain } from "./chain.ts";
import { prune, pruningDue } from "./prune.ts";
import type { HeldSlices } from "./slices.ts";
import type { Sync } from "./sync.ts";

const ROUND_MS = 1000;
/** How long the lease is kept fresh after the last check. The platform charges for each second. */
const DEFAULT_WARM_SECONDS = 15;
/** The platform ends an alarm after 15 minutes. */
const LONGEST_RUN_MS = 10 * MINUTE;

/**
 * A shard's alarm, which syncs, renews the lease and prunes. While the shard is in use, one alarm runs many rounds.
 * Setting an alarm for each round would cost a write, and a plain timer would not prevent eviction.
 */
export class Maintenance {
  private readonly warmMs: number;
  private checkedAt: number;
  /** Whether a round will come within a second or so. */
  private isAwake = false;

  constructor(
    private readonly env: Env,
    private readonly storage: DurableObjectStorage,
    private readonly db: Database,
    private readonly chain: Chain,
    private readonly sync: Sync,
    private readonly slices: HeldSlices,
  ) {
    this.warmMs = 1000 * (readSetting(env, "MARGINGATE_WARM_SECONDS") ?? DEFAULT_WARM_SECONDS);
    this.checkedAt = chain.tip.at;
  }

  noteCheck(): void {
    this.checkedAt = Date.now();
    this.wake();
  }

  wake(): void {
    if (this.isAwake) return;
    this.isAwake = true;
    // Like any write, it is durable before a reply leaves.
    void this.storage.setAlarm(Date.now() + ROUND_MS);
  }

  nextDue(settings: ShardSettings): number {
    return this.isWarm || this.sync.behind ? Date.now() : pruningDue(this.db, settings);
  }

  async run(settings: () => ShardSettings): Promise<void> {
    this.isAwake = true;
    try {
      for (const began = Date.now(); ; ) {
        const hasMore = await this.round(settings());
        if (!(hasMore || this.isWarm) || Math.abs(Date.now() - began) > LONGEST_RUN_MS) break;
        if (!hasMore) await scheduler.wait(ROUND_MS);
      }
      // An idle shard is soon evicted, and would forget its slices.
      if (!this.isWarm) await this.slices.returnAll(settings());
      if (!this.isWarm) this.sync.dropLease();
    } finally {
      this.isAwake = false;
    }
    const due = this.nextDue(settings());
    if (due <= Date.now() + ROUND_MS) this.wake();
    else if (due < Infinity) await this.storage.setAlarm(due);
  }

  private get isWarm(): boolean {
    return Math.abs(Date.now() - this.checkedAt) < this.warmMs;
  }

  /** Returns true if there were more entries than one sync can send. */
  private async round(settings: ShardSettings): Promise<boolean> {
    const { chain, sync, isWarm } = this;
    const before = chain.synced.seq;
    const tip = chain.tip.seq;
    try {
      if (isWarm ? sync.isDue(settings) : sync.behind) await sync.run(settings, isWarm);
      prune(this.env, this.db, chain, settings);
    } catch (error) {
      // The platform eventually drops an alarm that throws, and the entries must still be sent.
      log("error", "sync.failed", { gate: settings.gate, shard: settings.shard, cause: messageOf(error) });
    }
    const synced = chain.synced.seq;
    return synced > before && synced < tip;
  }
}
