import type { Database } from "../../storage/database.ts";
import { isRecent, MINUTE } from "../../time.ts";
import type { Memo } from "../protocol.ts";
import { type SliceRecord, sliceKey } from "../slices.ts";
import type { Chain } from "./chain.ts";

/**
 * Totals what a shard's entries spent from each slice. A restart brings many such queries, so the totals are cached.
 */
export class RecordedAmounts {
  /** The totals by `sliceKey`, for the entries after `after` and up to `through`. */
  private read?: { after: number; through: number; sums: Map<string, bigint>; usedAt: number };

  constructor(
    private readonly db: Database,
    private readonly chain: Chain,
  ) {}

  /** The unspent amount of a slice that is no longer in use. */
  leftOf(slice: SliceRecord): bigint {
    const { since } = slice;
    const tip = this.chain.tip.seq;
    // If entries have been pruned or lost, assume that the whole slice was spent.
    if (since !== tip && !this.chain.head(since + 1)) return 0n;
    const { after = tip, through = tip, sums = new Map<string, bigint>() } = this.read ?? {};
    // Clear the cache first, so that a scan that fails halfway leaves no partial totals.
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
