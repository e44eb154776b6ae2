import { ruleOf } from "../../../core/ledger/counted.ts";
import type { Database } from "../../storage/database.ts";
import { addAt, type ByHour, type Period, readSums, type Sums, storeSums } from "../../storage/hourly-sums.ts";
import type { ApprovalRecord } from "./record.ts";

const APPROVALS_PER_STORE = 50;
/** Waiting times are counted in bins, each this many times as wide as the one before. */
export const WAIT_BIN_RATIO = 1.2;

type Summed = Pick<ApprovalRecord, "openedAt" | "reasonCode" | "objections" | "answer"> & { name?: string };

interface Progress {
  through: number;
  last: number;
  /** Approvals from before this were opened under a release that kept no sums. */
  since: number;
}

function addAnswer(hours: ByHour, { openedAt, reasonCode, objections, answer, name }: Summed): void {
  if (!answer) return;
  const waitedMs = Math.max(1, answer.at - openedAt);
  const rule = ruleOf(reasonCode, objections) ?? null;
  addAt(hours, openedAt, [answer.approved ? "approved" : "denied", reasonCode, rule, name ?? null]);
  addAt(hours, openedAt, ["waitedMs"], waitedMs);
  addAt(hours, openedAt, [`wait ${Math.round(Math.log(waitedMs) / Math.log(WAIT_BIN_RATIO))}`]);
}

/**
 * Hourly totals of approvals, by when they were opened. To save writes, approvals are added to the totals in batches,
 * up to a `seq`. Newer approvals are read from their own records.
 */
export class ApprovalSums {
  constructor(private readonly db: Database) {}

  /** Call this before deleting approvals. `deleted` is the highest `seq` to be deleted, or null if there is none. */
  storeIfDue(deleted: number | null): void {
    const { through, last } = this.progress();
    if (last - through < APPROVALS_PER_STORE && (deleted ?? 0) <= through) return;
    storeSums(this.db, this.after(through));
    this.db.run("UPDATE summed SET through = ?", last);
  }

  /** Call this after a deletion, because SQLite reuses the `seq` of a deleted last row. */
  followDeletion(): void {
    const { through, last } = this.progress();
    if (through > last) this.db.run("UPDATE summed SET through = ?", last);
  }

  /** Adds a new answer to the totals, if its approval has already been summed. */
  noteAnswer(record: ApprovalRecord): void {
    const query = "SELECT 1 FROM approvals, summed WHERE id = ? AND seq <= through AND since <= ?";
    if (!this.db.first(query, record.id, record.openedAt)) return;
    const hours: ByHour = {};
    addAnswer(hours, { ...record, name: record.action?.name });
    storeSums(this.db, hours);
  }

  /** `waiting` are the approvals that are pending now. */
  read(period: Period, waiting: Pick<ApprovalRecord, "openedAt">[]): Sums {
    const { through, since } = this.progress();
    const unstored = this.after(through);
    for (const { openedAt } of waiting) if (openedAt >= since) addAt(unstored, openedAt, ["pending"]);
    return readSums(this.db, period, unstored);
  }

  private progress(): Progress {
    const query = "SELECT through, since, (SELECT coalesce(max(seq), 0) FROM approvals) AS last FROM summed";
    return this.db.first(query) as Progress;
  }

  private after(seq: number): ByHour {
    const query = `SELECT json_extract(record, '$.openedAt', '$.reasonCode', '$.objections', '$.answer', '$.action.name')
      FROM approvals WHERE seq > ?`;
    type Row = [number, Summed["reasonCode"], Summed["objections"], Summed["answer"], string];
    const hours: ByHour = {};
    for (const [openedAt, reasonCode, objections, answer, name] of this.db.parsed<Row>(query, seq)) {
      addAt(hours, openedAt, ["opened"]);
      addAnswer(hours, { openedAt, reasonCode, objections, answer, name });
    }
    return hours;
  }
}
