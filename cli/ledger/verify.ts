import type { ChainPage, ShardStatus } from "../../core/api/replies.ts";
import { type EntryHead, entryHash, type Link, type StoredEntry } from "../../core/ledger/entries.ts";
import { formatDecisionId } from "../../core/ledger/ids.ts";

export interface Fault {
  kind: "edited" | "deleted" | "cut-off" | "rewritten" | "inserted" | "break";
  /** The entries concerned, both ends included. */
  from: number;
  to: number;
  /** Set if the entry can still be parsed as a decision. */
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

/**
 * Recomputes a shard's chain, from the last pruned entry to the head that the gate object has stored. Entries that are
 * pruned during the check leave a gap. Pruning also appends a "prune" entry, so a gap is a fault only if no such entry
 * explains it.
 */
export async function verifyShard(
  gate: string,
  { shard, head, pruned, prunedBySizeAt, breaks }: ShardStatus,
  entriesAfter: (seq: number) => Promise<ChainPage>,
): Promise<ShardVerdict> {
  const faults = breaks.map(({ seq, at }): Fault => ({ kind: "break", from: seq, to: seq, at }));
  let checked = 0;
  let prunedThrough = pruned.seq;
  /** Missing entries, each run with the entry after it. A later note of pruning may yet account for them. */
  let gaps: { from: number; next: StoredEntry }[] = [];
  /** The last entry checked, with its stored and recomputed hashes. Accepting either makes one edit one fault. */
  let last = { seq: pruned.seq, hashes: [pruned.hash] };

  function addFault(kind: Fault["kind"], entry: StoredEntry): void {
    const { seq } = entry;
    const stated = headOf(entry);
    const { nonce, late } = stated.kind === "decision" ? stated : {};
    faults.push({ kind, from: seq, to: seq, decisionId: nonce && formatDecisionId({ gate, shard, seq, late, nonce }) });
  }

  function follows(entry: StoredEntry, previous: string[]): boolean {
    const sound = previous.some((hash) => entryHash(hash, entry) === entry.hash);
    if (!sound) addFault("edited", entry);
    return sound;
  }

  function notePruning(through: Link): void {
    for (const { next } of gaps) if (next.seq === through.seq + 1) follows(next, [through.hash]);
    gaps = gaps
      .filter(({ next }) => next.seq > through.seq + 1)
      .map(({ from, next }) => ({ from: Math.max(from, through.seq + 1), next }));
    prunedThrough = Math.max(prunedThrough, through.seq);
  }

  function checkEntry(entry: StoredEntry): void {
    const before = last;
    last = { seq: entry.seq, hashes: [entry.hash] };
    if (entry.seq > before.seq + 1) gaps.push({ from: before.seq + 1, next: entry });
    else if (!follows(entry, before.hashes)) {
      last.hashes.push(entryHash(before.hashes[0] as string, entry));
      return;
    }
    if (entry.seq === head.seq && entry.hash !== head.hash) {
      faults.push({ kind: "rewritten", from: prunedThrough + 1, to: entry.seq });
    }
    const stated = gaps.length > 0 ? headOf(entry) : undefined;
    if (stated?.kind === "prune" && stated.through) notePruning(stated.through);
  }

  for (let after = 0; ; ) {
    const { entries, more } = await entriesAfter(after);
    checked += entries.length;
    for (const entry of entries) {
      if (entry.seq > last.seq) checkEntry(entry);
      else addFault("inserted", entry);
    }
    if (!more || (last.seq >= head.seq && gaps.length === 0)) break;
    after = (entries.at(-1) as StoredEntry).seq;
  }
  for (const { from, next } of gaps) faults.push({ kind: "deleted", from, to: next.seq - 1 });
  if (last.seq < head.seq) faults.push({ kind: "cut-off", from: last.seq + 1, to: head.seq });
  faults.sort((a, b) => a.from - b.from);
  return { shard, head, checked, prunedThrough, prunedBySizeAt, faults };
}

export function describeFault({ kind, from, to, decisionId, at }: Fault): string {
  const named =
    from === to ? `entry ${from}${decisionId ? ` (decision ${decisionId})` : ""}` : `entries ${from} to ${to}`;
  const was = `${named} ${from === to ? "was" : "were"}`;
  return {
    edited: `${was} edited, or the entry before it was given a new hash`,
    deleted: `${was} deleted`,
    "cut-off": `${was} cut off the end`,
    inserted: `${was} put in where the ledger had been pruned`,
    rewritten: `entry ${to} is not the one that the gate object saw: the chain was rewritten at or before it`,
    break: `a break was recorded at ${at}: the shard no longer had entry ${to} as it had reported it`,
  }[kind];
}
