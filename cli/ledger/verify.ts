import type { ChainPage, ShardStatus } from "../../core/api/replies.ts";
import { type EntryHead, entryHash, type Link, type StoredEntry } from "../../core/ledger/entries.ts";
import { formatDecisionId } from "../../core/ledger/ids.ts";

export interface Fault {
  kind: "edited" | "deleted" | "cut-off" | "rewritten" | "inserted" | "break";
  /** The entries concerned, both ends included. */
  from: number;
  to: number;
  /** If the entry still reads as a decision. */
  decisionId?: string;
  /** When the gate object saw a break. */
  at?: string;
}

export interface ShardVerdict extends Pick<ShardStatus, "shard" | "head" | "prunedBySizeAt"> {
  checked: number;
  prunedThrough: number;
  faults: Fault[];
}

function headOf({ head }: StoredEntry): Partial<EntryHead> {
  try {
    return Object(JSON.parse(head));
  } catch {
    return {};
  }
}

/** Follows one shard's chain from its pruning anchor. */
class Walk {
  readonly verdict: ShardVerdict;
  /** Missing entries, each run with the entry after it. A later note of pruning may yet account for them. */
  gaps: { from: number; next: StoredEntry }[] = [];
  /** The last entry taken, with its hash as stored and as recomputed, so that one edit is one fault. */
  last: { seq: number; hashes: string[] };
  readonly #gate: string;

  constructor(gate: string, { shard, head, pruned, prunedBySizeAt, breaks }: ShardStatus) {
    const faults = breaks.map(({ seq, at }): Fault => ({ kind: "break", from: seq, to: seq, at }));
    this.verdict = { shard, head, checked: 0, prunedThrough: pruned.seq, prunedBySizeAt, faults };
    this.last = { seq: pruned.seq, hashes: [pruned.hash] };
    this.#gate = gate;
  }

  take(entry: StoredEntry): void {
    const { last, verdict } = this;
    verdict.checked++;
    if (entry.seq <= last.seq) {
      this.#blame("inserted", entry);
      return;
    }
    this.last = { seq: entry.seq, hashes: [entry.hash] };
    if (entry.seq > last.seq + 1) this.gaps.push({ from: last.seq + 1, next: entry });
    else if (!this.#follows(entry, last.hashes)) {
      this.last.hashes.push(entryHash(last.hashes[0] as string, entry));
      return;
    }
    if (entry.seq === verdict.head.seq && entry.hash !== verdict.head.hash) {
      verdict.faults.push({ kind: "rewritten", from: verdict.prunedThrough + 1, to: entry.seq });
    }
    const head = this.gaps.length > 0 ? headOf(entry) : undefined;
    if (head?.kind === "prune" && head.through) this.#pruned(head.through);
  }

  finish(): ShardVerdict {
    const { verdict, last } = this;
    for (const { from, next } of this.gaps) verdict.faults.push({ kind: "deleted", from, to: next.seq - 1 });
    if (last.seq < verdict.head.seq) verdict.faults.push({ kind: "cut-off", from: last.seq + 1, to: verdict.head.seq });
    verdict.faults.sort((a, b) => a.from - b.from);
    return verdict;
  }

  #follows(entry: StoredEntry, previous: string[]): boolean {
    const sound = previous.some((hash) => entryHash(hash, entry) === entry.hash);
    if (!sound) this.#blame("edited", entry);
    return sound;
  }

  #pruned(through: Link): void {
    for (const { next } of this.gaps) if (next.seq === through.seq + 1) this.#follows(next, [through.hash]);
    this.gaps = this.gaps
      .filter(({ next }) => next.seq > through.seq + 1)
      .map(({ from, next }) => ({ from: Math.max(from, through.seq + 1), next }));
    this.verdict.prunedThrough = Math.max(this.verdict.prunedThrough, through.seq);
  }

  #blame(kind: Fault["kind"], entry: StoredEntry): void {
    const { seq } = entry;
    const head = headOf(entry);
    const { nonce, late } = head.kind === "decision" ? head : {};
    const decisionId = nonce && formatDecisionId({ gate: this.#gate, shard: this.verdict.shard, seq, late, nonce });
    this.verdict.faults.push({ kind, from: seq, to: seq, decisionId });
  }
}

/**
 * Recomputes a shard's chain as far as the head that the gate object holds. Entries that are pruned meanwhile leave a
 * gap, but the same transaction adds a note of that to the chain, so a gap is a fault only if the chain ends without one.
 */
export async function verifyShard(
  gate: string,
  status: ShardStatus,
  entriesAfter: (seq: number) => Promise<ChainPage>,
): Promise<ShardVerdict> {
  const walk = new Walk(gate, status);
  for (let after = 0; ; ) {
    const { entries, more } = await entriesAfter(after);
    for (const entry of entries) walk.take(entry);
    if (!more || (walk.last.seq >= status.head.seq && walk.gaps.length === 0)) return walk.finish();
    after = (entries.at(-1) as StoredEntry).seq;
  }
}

export function describeFault({ kind, from, to, decisionId, at }: Fault): string {
  const named =
    from === to ? `entry ${from}${decisionId ? ` (decision ${decisionId})` : ""}` : `entries ${from} to ${to}`;
  const was = `${named} ${from === to ? "was" : "were"}`;
  switch (kind) {
    case "edited":
      return `${was} edited, or the entry before it was given a new hash`;
    case "deleted":
      return `${was} deleted`;
    case "cut-off":
      return `${was} cut off the end`;
    case "inserted":
      return `${was} put in where the ledger had been pruned`;
    case "rewritten":
      return `entry ${to} is not the one that the gate object saw: the chain was rewritten at or before it`;
    case "break":
      return `a break was recorded at ${at}: the shard no longer had entry ${to} as it had reported it`;
  }
}
