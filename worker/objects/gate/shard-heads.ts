import type { ShardStatus } from "../../../core/api/replies.ts";
import { GENESIS, type PruneHead } from "../../../core/ledger/entries.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import type { HeadRow, SyncRequest } from "../protocol.ts";

const BREAKS_KEPT = 100;

export interface ShardRecord extends ShardStatus {
  askedAt: number;
}

export function readShards(db: Database): ShardRecord[] {
  return db.parsed("SELECT record FROM shards");
}

export function readShard(db: Database, shard: string): ShardRecord | undefined {
  return db.parsed<ShardRecord>("SELECT record FROM shards WHERE shard = ?", shard)[0];
}

export function newShard(shard: string): ShardRecord {
  return {
    shard,
    head: GENESIS,
    pruned: GENESIS,
    prunedBySizeAt: null,
    breaks: [],
    bytes: 0,
    syncedAt: "",
    askedAt: 0,
  };
}

/** The entries that have not been counted yet. If the shard no longer has the head that it reported, that is a break. */
export function unseenEntries(
  { head }: ShardRecord,
  { base, entries }: SyncRequest,
): { unseen: HeadRow[]; broken: boolean } {
  const known = [base, ...entries].findIndex(({ seq, hash }) => seq === head.seq && hash === head.hash);
  return { unseen: entries.slice(Math.max(known, 0)), broken: known < 0 };
}

export function advanceShard(
  db: Database,
  record: ShardRecord,
  request: SyncRequest,
  broken: boolean,
  prunes: PruneHead[],
): void {
  const now = iso(Date.now());
  if (broken) {
    // Keep the earliest breaks, so that later ones cannot push out the evidence.
    if (record.breaks.length < BREAKS_KEPT) record.breaks.push({ ...record.head, at: now });
    log("error", "ledger.broken", { gate: request.gate, shard: request.shard, seq: record.head.seq });
  }
  for (const { through, why } of prunes) {
    record.pruned = through;
    if (why === "size") record.prunedBySizeAt = now;
  }
  const { seq, hash } = request.entries.at(-1) ?? request.base;
  const next: ShardRecord = {
    ...record,
    head: { seq, hash },
    bytes: request.bytes,
    syncedAt: now,
    askedAt: request.askedAt,
  };
  db.run("INSERT OR REPLACE INTO shards VALUES (?, ?)", record.shard, JSON.stringify(next));
}
