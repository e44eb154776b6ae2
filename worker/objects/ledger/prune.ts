import { LEDGER_FORMAT, type Link, type PruneHead } from "../../../core/ledger/entries.ts";
import type { Env } from "../../env.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, HOUR } from "../../time.ts";
import type { HeadRow, ShardSettings } from "../protocol.ts";
import { forgetBatches } from "./batches.ts";
import { forgetCallIds } from "./call-ids.ts";
import type { Chain } from "./chain.ts";

/** A Durable Object can store 10 GB. */
const DEFAULT_MB = 8000;
const ENTRIES_PER_ROUND = 10_000;
const BYTES_PER_ROUND = 32e6;

/** The oldest entry, or undefined if only a prune record remains. Pruning that record would just write another. */
function oldest(db: Database): HeadRow | undefined {
  const [first, second] = db.all<HeadRow>("SELECT seq, at, head FROM entries ORDER BY seq LIMIT 2");
  return first && (second || !first.head.includes('"kind":"prune"')) ? first : undefined;
}

/** The last entry of the next batch to prune. The batch ends at `last`, or once it contains `bytes`. */
function batchEnd(db: Database, last: number, bytes: number): Link | undefined {
  const query = `SELECT seq, hash, length(CAST(head AS BLOB)) + length(CAST(body AS BLOB)) AS size
    FROM entries WHERE seq <= ? ORDER BY seq LIMIT ${ENTRIES_PER_ROUND}`;
  let end: Link | undefined;
  let taken = 0;
  for (const { seq, hash, size } of db.each<Link & { size: number }>(query, last)) {
    end = { seq, hash };
    taken += size;
    if (taken >= bytes) break;
  }
  return end;
}

export function sizeLimit(env: Env): number {
  const megabytes = Number(env.MARGINGATE_LEDGER_MB);
  return (megabytes > 0 ? megabytes : DEFAULT_MB) * 1e6;
}

/** When to prune next. The delay lets old entries be pruned in batches. */
export function pruningDue(db: Database, { retentionDays }: ShardSettings): number {
  const retention = retentionDays * DAY;
  return Math.ceil((oldest(db)?.at ?? Infinity) + retention + Math.min(HOUR, retention / 10));
}

/** Removes one batch of the oldest entries, if any are due, and records that in the chain. */
export function prune(env: Env, db: Database, chain: Chain, settings: ShardSettings): void {
  if (!oldest(db)) return;
  const limit = sizeLimit(env);
  const aged = pruningDue(db, settings) <= Date.now();
  if (!aged && db.bytes <= limit) return;

  const wanted = aged ? chain.firstSince(Date.now() - settings.retentionDays * DAY) - 1 : chain.tip.seq;
  const surplus = aged ? Infinity : db.bytes - 0.95 * limit;
  // An entry stays until the gate object has counted it.
  const through = batchEnd(db, Math.min(wanted, chain.synced.seq), Math.min(surplus, BYTES_PER_ROUND));
  if (!through) return;
  const last = through.seq;
  const lastAt = (chain.head(last) as HeadRow).at;

  const lost = db.all<{ doer: string; count: number }>(
    "SELECT counts_for AS doer, count(*) AS count FROM labels WHERE decision <= ? AND counts_for NOT NULL GROUP BY 1",
    last,
  );
  const why = aged ? "age" : "size";
  const labels = lost.map(({ doer, count }): [string, number] => [doer, count]);
  const head: PruneHead = { format: LEDGER_FORMAT, kind: "prune", through, why, labels };
  chain.write((append) => {
    forgetCallIds(db, last);
    db.run("DELETE FROM entries WHERE seq <= ?", last);
    db.run("DELETE FROM imports WHERE seq <= ?", last);
    db.run("DELETE FROM labels WHERE decision <= ?", last);
    db.run("DELETE FROM prompts WHERE decision <= ?", last);
    db.run("DELETE FROM children WHERE parent <= ?", last);
    forgetBatches(db, last, lastAt);
    append(JSON.stringify(head));
  });
  log(aged ? "info" : "warn", "ledger.pruned", { gate: settings.gate, shard: settings.shard, through: last, why });
}
