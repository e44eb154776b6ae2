import type { DecisionHead } from "../../../core/ledger/entries.ts";
import type { Draft } from "../protocol.ts";
import type { Chain } from "./chain.ts";

/** More than a shard can write in the 3 seconds for which a worker tries. */
const REMEMBERED = 20_000;
const RETRIED_FOR_MS = 10_000;

/** Recognises a decision that is resent because its reply was lost. A SQL index would double the rows written. */
export class RecentWrites {
  /** The end of the chain when this instance started. */
  private readonly from: { seq: number; at: number };
  /** By nonce. */
  private newer = new Map<string, number>();
  private older = new Map<string, number>();
  private inherited?: Map<string, number>;
  /** Oldest first. */
  private readonly abandoned = new Set<string>();

  constructor(private readonly chain: Chain) {
    this.from = chain.tip;
  }

  add(nonce: string, seq: number): void {
    if (this.newer.set(nonce, seq).size < REMEMBERED) return;
    this.older = this.newer;
    this.newer = new Map();
  }

  /** Records that a check has failed, in case its write still arrives. */
  abandon(nonce: string): void {
    const [oldest] = this.abandoned.add(nonce);
    if (this.abandoned.size > REMEMBERED) this.abandoned.delete(oldest as string);
  }

  isAbandoned(nonce: string): boolean {
    return this.abandoned.has(nonce);
  }

  /** The last entry with this nonce. Entries from before a restart are searched only for a retry. */
  find(nonce: string, isRetry: boolean): number | undefined {
    return this.newer.get(nonce) ?? this.older.get(nonce) ?? (isRetry ? this.lastBefore().get(nonce) : undefined);
  }

  seqOf({ nonce, head, body }: Draft, isRetry: boolean): number | undefined {
    const seq = this.find(nonce, isRetry);
    // Compare the text too: a corrected check reuses its nonce, and a write may have been rolled back.
    const entry = seq === undefined ? undefined : this.chain.entry(seq);
    return entry?.head === head && entry.body === body ? seq : undefined;
  }

  private lastBefore(): Map<string, number> {
    if (this.inherited) return this.inherited;
    const { seq, at } = this.from;
    const after = Math.max(seq - REMEMBERED, this.chain.firstSince(at - RETRIED_FOR_MS) - 1);
    const heads = this.chain.headsAfter(after, Math.max(0, seq - after));
    this.inherited = new Map(heads.map(({ seq, head }) => [(JSON.parse(head) as DecisionHead).nonce, seq]));
    return this.inherited;
  }
}
