import type { PersonsAnswer } from "../../../core/api/replies.ts";
import type { Call } from "../../../core/calls/call.ts";
import type { PageRequest, Position, Scanned } from "../../merged-pages.ts";
import type { Database } from "../../storage/database.ts";
import { iso } from "../../time.ts";
import { type ApprovalRecord, stateOf } from "./record.ts";
import type { ApprovalSums } from "./sums.ts";

const APPROVALS_KEPT = 50_000;
// Each call does a bounded amount of work, so that the object can serve checks in between.
const ROWS_PER_CALL = 5000;
const BYTES_PER_CALL = 32_000_000;

type Row = { record: string };

/** The value of the indexed `call` column, which only narrows a search. */
function indexed({ key, callId }: Pick<Call, "key" | "callId">, actionDigest: string, decisionId = ""): string {
  return callId === undefined ? decisionId : JSON.stringify([key, callId, actionDigest]);
}

export interface Listed {
  seq: number;
  at: number;
  bytes: number;
  record: ApprovalRecord;
}

export class ApprovalStore {
  /**
   * Approvals granted before `restoredAt` count as expired, since a backup cannot know whether they were later used.
   */
  constructor(
    private readonly db: Database,
    private readonly restoredAt: number,
    private readonly sums: ApprovalSums,
  ) {}

  get(id: string): ApprovalRecord | undefined {
    return this.select("SELECT record FROM approvals WHERE id = ?", id)[0];
  }

  /**
   * The approvals that may match this call's id, newest first. A joined approval shows the joining call's id and turn.
   */
  withId(call: Call, decisionId?: string): ApprovalRecord[] {
    const query = `SELECT record FROM (
        SELECT seq, record FROM approvals WHERE call IN (?1, ?2)
        UNION ALL SELECT seq, json_patch(record, names) FROM repeats JOIN approvals USING (id) WHERE repeats.call IN (?1, ?2))
      WHERE coalesce(record ->> '$.group' = ?3, TRUE) AND coalesce(record ->> '$.turn' = ?4, TRUE)
        AND record ->> '$.isSuperseded' IS NULL ORDER BY seq DESC LIMIT 200`;
    const ids = [call.digests.exact, call.digests.approval].map((digest) => indexed(call, digest, decisionId));
    return this.select(query, ...ids, call.group ?? null, call.turn ?? null);
  }

  /** The approvals for this action in the call's group, newest first. */
  inGroup({ key, group, digests }: Call): ApprovalRecord[] {
    const query = `SELECT record FROM approvals WHERE key = ? AND record ->> '$.group' = ?
      AND record ->> '$.actionDigest' IN (?, ?) ORDER BY seq DESC LIMIT 200`;
    return this.select(query, key, group ?? null, digests.exact, digests.approval);
  }

  /** Lets a call that joins an approval find it by its own id. The call that opened the approval can still find it. */
  share({ id }: ApprovalRecord, call: Call): void {
    if (call.callId === undefined) return;
    const names = JSON.stringify({ callId: call.callId, turn: call.turn ?? null });
    this.db.run("INSERT INTO repeats VALUES (?, ?, ?)", id, indexed(call, call.digests.approval), names);
  }

  /** All approvals, without their actions and contexts. */
  all(): ApprovalRecord[] {
    return this.select(
      "SELECT json_remove(record, '$.action', '$.exactAction', '$.context', '$.objections', '$.metadata') AS record FROM approvals",
    );
  }

  /** An answer is kept for as long as its decision, even if its approval is deleted to make room. */
  saveAnswer(record: ApprovalRecord, now: number): void {
    const { id, decisionId, retentionMs, answer } = record;
    const row = [decisionId, id, Math.ceil(now + retentionMs), JSON.stringify(answer)];
    this.db.run("INSERT OR REPLACE INTO answers VALUES (?, ?, ?, ?)", ...row);
    this.sums.noteAnswer(record);
  }

  /** By decision. */
  answers(decisionIds: string[]): Map<string, PersonsAnswer> {
    const query = "SELECT * FROM answers WHERE decision IN (SELECT value FROM json_each(?))";
    const rows = this.db.all<Record<"decision" | "approval" | "answer", string>>(query, JSON.stringify(decisionIds));
    return new Map(
      rows.map(({ decision, approval, answer }) => {
        const { approved, by, at, note } = JSON.parse(answer);
        return [decision, { approval, state: approved ? "approved" : "denied", by, at: iso(at), note }];
      }),
    );
  }

  pendingCount(key: string, now: number): number {
    const query = "SELECT count(*) AS count FROM approvals WHERE waiting AND key = ? AND due > ?";
    return this.db.first<{ count: number }>(query, key, now)?.count ?? 0;
  }

  /** The pending approvals, without loading their actions and contexts. */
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
      const record = this.parse(row);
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
    const kept = waiting ? record : { ...record, exactAction: undefined, effects: undefined };
    const due = Math.ceil(record.expiresAt + (waiting ? 0 : record.retentionMs));
    const query = `INSERT INTO approvals (id, key, call, waiting, due, record) VALUES (?, ?, ?, ?, ?, ?)
      ON CONFLICT (id) DO UPDATE SET waiting = excluded.waiting, due = excluded.due, record = excluded.record`;
    const { id, key, actionDigest, decisionId } = record;
    this.db.run(query, id, key, indexed(record, actionDigest, decisionId), Number(waiting), due, JSON.stringify(kept));
  }

  /** Closes overdue approvals, and deletes those past retention. A deleted approval's token becomes invalid. */
  expire(now: number): void {
    const overdue = this.select("SELECT record FROM approvals WHERE waiting AND due <= ? LIMIT 100", now);
    for (const record of overdue) this.save(record, now);
    this.db.run("DELETE FROM answers WHERE due <= ?", now);
    this.db.run("DELETE FROM denials WHERE expires <= ?", now);
    const due = "SELECT max(seq) AS seq FROM approvals INDEXED BY approvals_due WHERE due <= ? AND NOT waiting";
    this.sums.storeIfDue(this.db.first<{ seq: number | null }>(due, now)?.seq ?? null);
    this.db.run("DELETE FROM approvals WHERE due <= ? AND NOT waiting", now);
    this.db.run(
      "DELETE FROM approvals WHERE seq <= (SELECT max(seq) FROM approvals) - ? AND NOT waiting",
      APPROVALS_KEPT,
    );
    this.sums.followDeletion();
  }

  get nextDue(): number {
    return Math.min(
      this.db.least("due", "approvals"),
      this.db.least("due", "answers"),
      this.db.least("expires", "denials"),
    );
  }

  private select(query: string, ...values: unknown[]): ApprovalRecord[] {
    return this.db.all<Row>(query, ...values).map((row) => this.parse(row));
  }

  private parse(row: Row): ApprovalRecord {
    const record: ApprovalRecord = JSON.parse(row.record);
    if (record.answer && record.answer.at < this.restoredAt)
      record.expiresAt = Math.min(record.expiresAt, this.restoredAt);
    return record;
  }
}
