import { type Mark, type MarkCursor, type MarkPage, MarkSet } from "../../../core/calls/marks.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { idempotent, inHomeRegion, reach } from "../../storage/reach.ts";
import { readShards } from "./shard-heads.ts";

const MARKS_PER_ROW = 5000;
const CAUGHT_UP = "marks-caught-up-1";

/** A gate's marks, many to a row, so that a sync costs about one write. */
export class StoredMarks {
  private readonly set = new MarkSet();

  constructor(private readonly db: Database) {
    const marks = db.parsed<Mark[]>("SELECT marks FROM marks ORDER BY rowid").flat();
    if (this.set.add(marks, Date.now())) this.write(this.set.since().marks, true);
  }

  add(marks: Mark[]): void {
    if (marks.length === 0) return;
    const wasCompacted = this.set.add(marks, Date.now());
    this.write(wasCompacted ? this.set.since().marks : marks, wasCompacted);
  }

  since(cursor: MarkCursor | undefined): MarkPage {
    return this.set.since(cursor);
  }

  /** Once, after an upgrade from a release without marks: fetches the marks of existing denials and approvals. */
  async catchUp(env: Env, gate: string): Promise<void> {
    if (this.db.get(CAUGHT_UP)) return;
    const approvals = reach<{ marks(): Mark[] }>(
      "the approval queue",
      inHomeRegion(env, "APPROVALS", gate),
      idempotent("marks"),
    );
    if (readShards(this.db).length > 0) this.add(await approvals.marks());
    this.db.put(CAUGHT_UP, true);
  }

  private write(marks: Mark[], areAll: boolean): void {
    this.db.transaction(() => {
      if (areAll) this.db.run("DELETE FROM marks");
      for (let at = 0; at < marks.length; at += MARKS_PER_ROW)
        this.db.run("INSERT INTO marks VALUES (?)", JSON.stringify(marks.slice(at, at + MARKS_PER_ROW)));
    });
  }
}
