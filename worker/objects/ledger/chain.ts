import { hash as digest } from "node:crypto";
import { entryHash, GENESIS, type Link, type StoredEntry } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import type { HeadRow, Memo } from "../protocol.ts";

// `body` comes last, so that reading heads leaves large inputs on disk.
export const SHARD_MIGRATIONS = [
  `CREATE TABLE entries (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, hash TEXT NOT NULL, head TEXT NOT NULL, body TEXT NOT NULL);
   CREATE TABLE labels (decision INTEGER PRIMARY KEY, entry INTEGER NOT NULL, counts_for TEXT);
   CREATE TABLE children (parent INTEGER PRIMARY KEY, nonce TEXT NOT NULL);
   CREATE TABLE specs (key TEXT PRIMARY KEY, added INTEGER NOT NULL) WITHOUT ROWID;`,
  "CREATE TABLE takes (ticket INTEGER, nonce TEXT, PRIMARY KEY (ticket, nonce)) WITHOUT ROWID",
  "CREATE TABLE batches (id TEXT PRIMARY KEY, first INTEGER NOT NULL, last INTEGER NOT NULL) WITHOUT ROWID",
  "ALTER TABLE entries ADD COLUMN memo TEXT",
  "CREATE TABLE prompts (decision INTEGER PRIMARY KEY, entry INTEGER NOT NULL)",
  `CREATE TABLE imports (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, id TEXT NOT NULL UNIQUE);
   CREATE INDEX imports_by_time ON imports (at);
   CREATE TABLE call_ids (id TEXT, task TEXT, seq INTEGER, PRIMARY KEY (id, task, seq)) WITHOUT ROWID;`,
  "DROP TABLE takes",
];

/** Adds an entry, and gives its seq. */
export type Append = (head: string, body?: string, memo?: Memo) => number;

const nativeSha256 = (text: string) => digest("sha256", text, "hex");

/** A shard's hash-chained entries. */
export class Chain {
  private last: Link & { at: number };

  constructor(private readonly db: Database) {
    // If the chain was rewritten, reporting it as it now stands makes the gate object record a break.
    const acknowledged = this.head(this.synced.seq);
    if (acknowledged && acknowledged.hash !== this.synced.hash) this.synced = acknowledged;
    const stored = db.first<HeadRow>("SELECT seq, at, hash FROM entries ORDER BY seq DESC LIMIT 1");
    // If the newest entries were removed, going on from the last one synced leaves a gap that shows.
    this.last = stored && stored.seq >= this.synced.seq ? stored : { ...this.synced, at: stored?.at ?? 0 };
  }

  get tip(): Link & { at: number } {
    return this.last;
  }

  /** The last entry that the gate object has acknowledged. Those after it are the outbox. */
  get synced(): Link {
    return this.db.get<Link>("synced") ?? GENESIS;
  }

  set synced({ seq, hash }: Link) {
    this.db.put("synced", { seq, hash });
  }

  /** Runs `work` in a transaction, giving it the one way to add an entry. */
  write<Result>(work: (append: Append) => Result): Result {
    let last = this.last;
    const at = Math.max(Date.now(), last.at);
    const result = this.db.transaction(() =>
      work((head, body = "", memo) => {
        const seq = last.seq + 1;
        const hash = entryHash(last.hash, { seq, at, head, body }, nativeSha256);
        this.db.run(
          "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?)",
          seq,
          at,
          hash,
          head,
          body,
          memo ? JSON.stringify(memo) : null,
        );
        last = { seq, at, hash };
        return seq;
      }),
    );
    this.last = last;
    return result;
  }

  entry(seq: number): StoredEntry | undefined {
    return this.db.first("SELECT seq, at, hash, head, body FROM entries WHERE seq = ?", seq);
  }

  /** Of the entries from `first` to `last` that have one. */
  memos(first: number, last = first): Memo[] {
    return this.db.parsed("SELECT memo FROM entries WHERE seq BETWEEN ? AND ? AND memo NOT NULL", first, last);
  }

  head(seq: number): HeadRow | undefined {
    return this.db.first("SELECT seq, at, hash, head FROM entries WHERE seq = ?", seq);
  }

  headsAfter(seq: number, limit: number): HeadRow[] {
    return this.db.all("SELECT seq, at, hash, head FROM entries WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit);
  }

  /** Where the first entry made at `time` or later is, or would be. Times never fall along the chain. */
  firstSince(time: number): number {
    let low = 1;
    let high = this.last.seq + 1;
    while (low < high) {
      const middle = Math.floor((low + high) / 2);
      const next = this.db.first<HeadRow>("SELECT at FROM entries WHERE seq >= ? ORDER BY seq LIMIT 1", middle);
      if (next && next.at < time) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
