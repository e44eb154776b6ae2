import type { PageRequest, Position, Scanned } from "../../merged-pages.ts";
import type { Database } from "../../storage/database.ts";
import { WEBHOOKS_TABLE } from "../../storage/webhooks.ts";
import { type ApprovalRecord, type ApprovalRequest, stateOf } from "./record.ts";
import { CONTROLS_TABLES } from "./schema.ts";

// `due` is when the row next needs tending: when its wait ends, then when it is deleted.
export const APPROVAL_MIGRATIONS = [
  `CREATE TABLE approvals (seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, key TEXT NOT NULL, call TEXT NOT NULL,
     waiting INTEGER NOT NULL, due INTEGER NOT NULL, record TEXT NOT NULL);
   CREATE INDEX approvals_by_call ON approvals (call);
   CREATE INDEX approvals_waiting ON approvals (key) WHERE waiting;
   CREATE INDEX approvals_due ON approvals (due);
   ${WEBHOOKS_TABLE}`,
  CONTROLS_TABLES,
  `ALTER TABLE approvals ADD COLUMN question TEXT;
   CREATE INDEX approvals_by_question ON approvals (key, question) WHERE question IS NOT NULL;`,
  `CREATE TABLE repeats (id TEXT NOT NULL REFERENCES approvals (id) ON DELETE CASCADE, call TEXT NOT NULL,
     names TEXT NOT NULL);
   CREATE INDEX repeats_by_id ON repeats (id);
   CREATE INDEX repeats_by_call ON repeats (call);`,
];

const APPROVALS_KEPT = 50_000;
// The object serves checks between these calls, so each does a bounded piece of work.
const ROWS_PER_CALL = 5000;
const BYTES_PER_CALL = 32_000_000;

type Row = { record: string };

const parse = ({ record }: Row): ApprovalRecord => JSON.parse(record);

/** What an approval is looked up by. */
export type Lookup = Pick<ApprovalRequest, "key" | "callId" | "actionDigest" | "call" | "turn"> & {
  decisionId?: string;
};

/** The indexed `call` column. It narrows the search, and the record's own `call` settles it. */
function indexed({ key, callId, actionDigest, decisionId }: Lookup): string | undefined {
  return callId === undefined ? decisionId : JSON.stringify([key, callId, actionDigest]);
}

export interface Listed {
  seq: number;
  at: number;
  bytes: number;
  record: ApprovalRecord;
}

export class ApprovalStore {
  private readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  get(id: string): ApprovalRecord | undefined {
    const row = this.db.first<Row>("SELECT record FROM approvals WHERE id = ?", id);
    return row && parse(row);
  }

  /** Those that ask for this action in this call, newest first. One that the call shares is given under its names. */
  forCall(lookup: Lookup): ApprovalRecord[] {
    const query = `SELECT record FROM (
        SELECT seq, record FROM approvals WHERE call = ?1
        UNION ALL SELECT seq, json_patch(record, names) FROM repeats JOIN approvals USING (id) WHERE repeats.call = ?1)
      WHERE coalesce(record ->> '$.call' = ?2, TRUE) AND (?3 IS NULL OR record ->> '$.turn' = ?3)
      ORDER BY seq DESC LIMIT 100`;
    return this.db.all<Row>(query, indexed(lookup), lookup.call ?? null, lookup.turn ?? null).map(parse);
  }

  /** Lets a repeat find an approval too. The call that opened it still does, and so still goes by its answer. */
  share(record: ApprovalRecord, repeat: ApprovalRequest): ApprovalRecord {
    const { callId, turn, group, call } = repeat;
    const names = { callId, turn, group, call };
    const patch = JSON.stringify(names, (_, name) => name ?? null);
    this.db.run("INSERT INTO repeats VALUES (?, ?, ?)", record.id, indexed(repeat), patch);
    return { ...record, ...names };
  }

  /** Those that put the same question, newest first. */
  forQuestion({ key, question }: ApprovalRequest): ApprovalRecord[] {
    const query = "SELECT record FROM approvals WHERE key = ? AND question = ? ORDER BY seq DESC LIMIT 100";
    return question === undefined ? [] : this.db.all<Row>(query, key, question).map(parse);
  }

  pendingCount(key: string, now: number): number {
    const query = "SELECT count(*) AS count FROM approvals WHERE waiting AND key = ? AND due > ?";
    return this.db.first<{ count: number }>(query, key, now)?.count ?? 0;
  }

  /** Without reading their actions and contexts into memory. */
  waiting(now: number): Pick<ApprovalRecord, "doer" | "session" | "actor" | "openedAt">[] {
    const query = `SELECT json_extract(record, '$.doer', '$.session', '$.actor', '$.openedAt') AS record FROM approvals
      INDEXED BY approvals_waiting WHERE waiting AND due > ?`;
    return this.db.all<Row>(query, now).map(({ record }) => {
      const [doer, session, actor, openedAt] = JSON.parse(record);
      return { doer, session: session ?? undefined, actor: actor ?? undefined, openedAt };
    });
  }

  page(
    { from, newestFirst, limit, bytes: room = Infinity }: PageRequest,
    onlyWaiting: boolean,
    isWanted: (record: ApprovalRecord) => boolean,
  ): Scanned<Listed> {
    const query = `SELECT seq, record FROM approvals WHERE seq ${newestFirst ? "<" : ">"} ?
      ${onlyWaiting ? "AND seq IN (SELECT seq FROM approvals WHERE waiting)" : ""} ORDER BY seq ${newestFirst ? "DESC" : ""}`;
    const items: Listed[] = [];
    const read = { rows: 0, bytes: 0 };
    let listed = 0;
    let reached: Position | undefined;
    let at = newestFirst ? Infinity : 0;
    for (const row of this.db.each<Row & { seq: number }>(query, from ?? (newestFirst ? Number.MAX_SAFE_INTEGER : 0))) {
      if (reached) return { items, reached };
      const record = parse(row);
      const [seq, bytes] = [row.seq, row.record.length];
      // The clock may have stepped back between two rows.
      at = (newestFirst ? Math.min : Math.max)(at, record.openedAt);
      if (isWanted(record)) {
        items.push({ seq, at, bytes, record });
        listed += bytes;
      }
      read.rows++;
      read.bytes += bytes;
      const isFull = items.length >= limit || listed >= room;
      if (isFull || read.rows >= ROWS_PER_CALL || read.bytes >= BYTES_PER_CALL) reached = { seq, at };
    }
    return { items, reached: null };
  }

  save(record: ApprovalRecord, now: number): void {
    const waiting = stateOf(record, now) === "pending";
    const kept = waiting ? record : { ...record, exactAction: undefined };
    const due = Math.ceil(record.expiresAt + (waiting ? 0 : record.retentionMs));
    const query = `INSERT INTO approvals (id, key, call, question, waiting, due, record) VALUES (?, ?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET waiting = excluded.waiting, due = excluded.due, record = excluded.record`;
    const { id, key, question = null } = record;
    this.db.run(query, id, key, indexed(record), question, Number(waiting), due, JSON.stringify(kept));
  }

  /** Closes what has waited too long and deletes what is past retention. A deleted approval's token is invalid. */
  tend(now: number): void {
    const overdue = this.db.all<Row>("SELECT record FROM approvals WHERE waiting AND due <= ? LIMIT 100", now);
    for (const row of overdue) this.save(parse(row), now);
    this.db.run("DELETE FROM approvals WHERE due <= ? AND NOT waiting", now);
    this.db.run(
      "DELETE FROM approvals WHERE seq <= (SELECT max(seq) FROM approvals) - ? AND NOT waiting",
      APPROVALS_KEPT,
    );
  }

  get nextDue(): number {
    return this.db.first<{ due: number | null }>("SELECT min(due) AS due FROM approvals")?.due ?? Infinity;
  }
}
