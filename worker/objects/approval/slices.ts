import { messageOf } from "../../../core/errors.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { idempotent, reach } from "../../storage/reach.ts";
import { isRecent } from "../../time.ts";
import { shardAt } from "../ledger/place.ts";
import type { Place } from "../protocol.ts";
import {
  type GrantedSlice,
  type Leftover,
  type Part,
  type SliceHolder,
  type SliceRecord,
  type SliceRequest,
  sliceKey,
} from "../slices.ts";
import type { Accounts } from "./accounts.ts";

/** Shorter than the timeout of a shard that is waiting for a grant. */
const RECALL_TIMEOUT_MS = 1500;
/** Expired slices are recalled in batches, this far apart. A busy shard has returned its own by then. */
const SWEEP_EVERY_MS = 10_000;
const RECALLED_AT_ONCE = 5000;
const SWEPT_AT_ONCE = 50_000;

const RETRIES = idempotent<SliceHolder>("leftOfSlices");

export interface Outstanding extends SliceRecord, Place {
  bucket: number;
}

const SELECT = "SELECT account, request AS grant, gate, shard, bucket, units, since FROM slices";

/** The slices granted to shards. Each counts as spent until its shard reports what is left of it. */
export class OutstandingSlices {
  /** The recalls in progress, by `sliceKey`. Each resolves to whether the slice was returned. */
  private readonly recalls = new Map<string, Promise<boolean>>();
  private sweptAt = -Infinity;

  constructor(
    private readonly env: Env,
    private readonly db: Database,
    private readonly accounts: Accounts,
  ) {}

  /** Call this in the transaction that adds the part to its account. Returns when the slice should be recalled. */
  add({ grant, gate, shard, since }: SliceRequest, { part, termMs }: GrantedSlice, budget: string | null): number {
    const [account, bucket, units] = part;
    const due = Date.now() + termMs + SWEEP_EVERY_MS;
    const query = "INSERT INTO slices VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)";
    this.db.run(query, account, grant, gate, shard, budget, bucket, units, since, due);
    return due;
  }

  /** Refunds what is left of each slice. A slice that is reported twice is refunded only once. */
  settle(leftovers: Leftover[]): void {
    if (leftovers.length === 0) return;
    const query = "DELETE FROM slices WHERE account = ? AND request = ? RETURNING bucket";
    this.db.transaction(() => {
      for (const { account, grant, left } of leftovers) {
        const slice = this.db.first<{ bucket: number }>(query, account, grant);
        if (slice && left !== "0") this.accounts.subtract([account, slice.bucket, left]);
      }
    });
  }

  ofAccount(account: string): Outstanding[] {
    return this.db.all(`${SELECT} WHERE account = ?`, account);
  }

  /** Expires one budget's slices, or all if `budget` is null, so that the alarm keeps recalling any not returned. */
  revoke(budget: string | null): Outstanding[] {
    this.db.run("UPDATE slices SET due = 0 WHERE ?1 IS NULL OR budget = ?1", budget);
    return this.db.all(`${SELECT} WHERE ?1 IS NULL OR budget = ?1`, budget);
  }

  /**
   * Makes the shards stop spending these slices, and refunds what is left. Returns false if a shard was unreachable.
   */
  async recall(slices: Outstanding[]): Promise<boolean> {
    for (const batch of batchesOf(slices.filter((slice) => !this.recalls.has(sliceKey(slice))))) {
      const recall = this.recallBatch(batch).finally(() => {
        for (const slice of batch) this.recalls.delete(sliceKey(slice));
      });
      for (const slice of batch) this.recalls.set(sliceKey(slice), recall);
    }
    const recalls = new Set(slices.map((slice) => this.recalls.get(sliceKey(slice))));
    return (await Promise.all(recalls)).every(Boolean);
  }

  /** The amounts that the shards have not spent yet. Unreachable shards are left out. */
  async unspent(slices: Outstanding[]): Promise<Part[]> {
    const read = async (batch: Outstanding[]) => {
      const left = await this.leftOf(batch, false);
      return left ? batch.map(({ account, bucket }, at): Part => [account, bucket, left[at] as string]) : [];
    };
    return (await Promise.all(batchesOf(slices).map(read))).flat();
  }

  get nextDue(): number {
    const pauseUntil = isRecent(this.sweptAt, SWEEP_EVERY_MS) ? this.sweptAt + SWEEP_EVERY_MS : 0;
    return Math.max(this.db.least("due", "slices"), pauseUntil);
  }

  async sweep(): Promise<void> {
    const now = Date.now();
    const due = this.db.all<Outstanding>(`${SELECT} WHERE due <= ? LIMIT ?`, now + SWEEP_EVERY_MS / 2, SWEPT_AT_ONCE);
    const hasMore = (await this.recall(due)) && due.length === SWEPT_AT_ONCE;
    if (due.length > 0 && !hasMore) this.sweptAt = now;
  }

  private async recallBatch(batch: Outstanding[]): Promise<boolean> {
    const left = await this.leftOf(batch, true);
    if (left) this.settle(batch.map(({ grant, account }, at) => ({ grant, account, left: left[at] as string })));
    return left !== undefined;
  }

  private async leftOf(batch: Outstanding[], closes: boolean): Promise<string[] | undefined> {
    const { gate, shard } = batch[0] as Place;
    try {
      return await reach(
        `ledger shard ${shard}`,
        shardAt(this.env, { gate, shard }),
        RETRIES,
        RECALL_TIMEOUT_MS,
      ).leftOfSlices(batch, closes);
    } catch (error) {
      log("error", "slices.unreachable", { gate, shard, cause: messageOf(error) });
      return undefined;
    }
  }
}

/** Splits slices into batches that each belong to one shard. */
function batchesOf(slices: Outstanding[]): Outstanding[][] {
  const batches: Outstanding[][] = [];
  for (const held of Map.groupBy(slices, ({ shard }) => shard).values()) {
    for (let at = 0; at < held.length; at += RECALLED_AT_ONCE) batches.push(held.slice(at, at + RECALLED_AT_ONCE));
  }
  return batches;
}
