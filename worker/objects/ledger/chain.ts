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

/** Adds an entry, and returns its seq. */
export type Append = (head: string, body?: string, memo?: Memo) => number;

const nativeSha256 = (text: string) => digest("sha256", text, "hex");

/** A shard's hash-chained entries. */
export class Chain {
  private last: Link & { at: number };

  constructor(private readonly db: Database) {
    // If the chain was rewritten, report its current hash, so that the gate object records a break.
    const acknowledged = this.head(this.synced.seq);
    if (acknowledged && acknowledged.hash !== this.synced.hash) this.synced = acknowledged;
    const stored = db.first<HeadRow>("SELECT seq, at, hash FROM entries ORDER BY seq DESC LIMIT 1");
    // If the newest entries were removed, continue from the last synced one, so that the gap is visible.
    this.last = stored && stored.seq >= this.synced.seq ? stored : { ...this.synced, at: stored?.at ?? 0 };
  }

  get tip(): Link & { at: number } {
    return this.last;
  }

  /** The last entry that the gate object has acknowledged. Later entries still have to be sent. */
  get synced(): Link {
    return this.db.get<Link>("synced") ?? GENESIS;
  }

  set synced({ seq, hash }: Link) {
    this.db.put("synced", { seq, hash });
  }

  /** Runs `work` in a transaction. Its `append` argument is the only way to add an entry. */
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

  /** The memos of the entries from `first` to `last`. */
  memos(first: number, last = first): Memo[] {
    return this.db.parsed("SELECT memo FROM entries WHERE seq BETWEEN ? AND ? AND memo NOT NULL", first, last);
  }

  head(seq: number): HeadRow | undefined {
    return this.db.first("SELECT seq, at, hash, head FROM entries WHERE seq = ?", seq);
  }

  headsAfter(seq: number, limit: number): HeadRow[] {
    return this.db.all("SELECT seq, at, hash, head FROM entries WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit);
  }

  /** The seq of the first entry at or after `time`, or the next seq if there is none. Entry times never decrease. */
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
