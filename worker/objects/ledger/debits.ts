import type { Database } from "../../storage/database.ts";
import { isRecent, MINUTE } from "../../time.ts";
import type { Memo } from "../protocol.ts";
import { type SliceRecord, sliceKey } from "../slices.ts";
import type { Chain } from "./chain.ts";

/** What a shard's entries took from slices. After a restart it is asked of many in turn, so a reading is kept for a while. */
export class RecordedDebits {
  /** Of the entries after `after`, up to `through`, by `sliceKey`. */
  private read?: { after: number; through: number; sums: Map<string, bigint>; usedAt: number };

  constructor(
    private readonly db: Database,
    private readonly chain: Chain,
  ) {}

  /** For a slice that will be debited no more. */
  leftOf(slice: SliceRecord): bigint {
    const { since } = slice;
    const tip = this.chain.tip.seq;
    // Where entries have been pruned or lost, nothing is known to be left.
    if (since !== tip && !this.chain.head(since + 1)) return 0n;
    const { after = tip, through = tip, sums = new Map<string, bigint>() } = this.read ?? {};
    // Dropped first, so that a reading which fails halfway is not added to.
    this.read = undefined;
    this.sum(sums, since, after);
    this.sum(sums, through, tip);
    this.read = { after: Math.min(after, since), through: tip, sums, usedAt: Date.now() };
    return BigInt(slice.units) - (sums.get(sliceKey(slice)) ?? 0n);
  }

  forgetIfUnused(): void {
    if (this.read && !isRecent(this.read.usedAt, MINUTE)) this.read = undefined;
  }

  private sum(sums: Map<string, bigint>, after: number, through: number): void {
    if (after >= through) return;
    const query = "SELECT memo FROM entries WHERE seq > ? AND seq <= ? AND memo NOT NULL";
    for (const { memo } of this.db.each<{ memo: string }>(query, after, through)) {
      const { counted = [], tried = [] }: Memo = JSON.parse(memo);
      for (const [account, , units, grant = ""] of [...counted, ...tried]) {
        const key = sliceKey({ grant, account });
        sums.set(key, (sums.get(key) ?? 0n) + BigInt(units));
      }
    }
  }
}
