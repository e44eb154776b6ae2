import type { EntryHead } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import type { GateState, LabelledPoint, SyncRequest } from "../protocol.ts";

type Row = Pick<LabelledPoint, "doer" | "task">;

/** The surplus for each doer. The null key is for all doers together. */
type Surplus = Map<string | null, number>;

/**
 * Calibration counts tasks, but the tallies count labelled decisions. This class tracks the surplus: the number of
 * labelled decisions beyond the first in each task.
 */
export class LabelledTasks {
  private readonly surplus: Surplus;
  private changed = false;

  constructor(private readonly db: Database) {
    this.surplus = db.get<Surplus>("surplusLabels") ?? new Map();
  }

  /** Converts each doer's count of labelled decisions to a count of tasks. */
  counts(decisions: Map<string, number>): Pick<GateState, "labels" | "pooledLabels"> {
    const tasks = (whose: string | null, count: number) => Math.max(0, count - (this.surplus.get(whose) ?? 0));
    const total = [...decisions.values()].reduce((sum, count) => sum + count, 0);
    const labels = new Map([...decisions].map(([doer, count]) => [doer, tasks(doer, count)]));
    return { labels, pooledLabels: tasks(null, total) };
  }

  /** Counts one shard's new entries, and the older labelled decisions that it sends with them. */
  take({ shard, labelled }: SyncRequest, heads: EntryHead[]): void {
    for (const head of heads) {
      if (head.kind === "prune") this.remove(shard, 0, head.through.seq);
      if (head.kind !== "label") continue;
      const { of: seq, countsFor: doer, task, takenFrom } = head;
      if (doer !== undefined && task !== undefined) this.add(shard, { seq, doer, task });
      if (takenFrom !== undefined) this.remove(shard, seq, seq);
    }
    for (const point of labelled) this.add(shard, point);
    if (this.changed) this.db.put("surplusLabels", this.surplus);
  }

  /** A point that is already known changes nothing. */
  private add(shard: string, { seq, doer, task }: LabelledPoint): void {
    if (this.db.first("SELECT 1 FROM labelled WHERE shard = ? AND seq = ?", shard, seq)) return;
    this.count({ doer, task }, 1);
    this.db.run("INSERT INTO labelled VALUES (?, ?, ?, ?)", shard, seq, doer, task);
  }

  private remove(shard: string, from: number, through: number): void {
    const query = "SELECT seq, doer, task FROM labelled WHERE shard = ? AND seq BETWEEN ? AND ?";
    for (const point of this.db.all<LabelledPoint>(query, shard, from, through)) {
      this.db.run("DELETE FROM labelled WHERE shard = ? AND seq = ?", shard, point.seq);
      this.count(point, -1);
    }
  }

  /** Call this while the point itself is not in the table. */
  private count({ doer, task }: Row, change: number): void {
    if (!this.db.first("SELECT 1 FROM labelled WHERE task = ? LIMIT 1", task)) return;
    const sameDoer = this.db.first("SELECT 1 FROM labelled WHERE task = ? AND doer = ? LIMIT 1", task, doer);
    for (const whose of sameDoer ? [null, doer] : [null]) {
      const surplus = (this.surplus.get(whose) ?? 0) + change;
      if (surplus > 0) this.surplus.set(whose, surplus);
      else this.surplus.delete(whose);
    }
    this.changed = true;
  }
}
