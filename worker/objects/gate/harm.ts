import { commonest, type DriftSources } from "../../../core/drift/onset.ts";
import {
  foldHour,
  freshOutcomeEvidence,
  type OutcomeEvidence,
  type OutcomeHour,
  outcomeLevel,
} from "../../../core/drift/outcome-test.ts";
import type { LabelHead } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";

/** One monitor's trials and reported harm, by the hour of the decision, with the evidence after each hour. */
export class HarmTable {
  constructor(
    private readonly db: Database,
    private readonly monitorKey: string,
  ) {}

  /** `spare` is the decay, in steps, that went unused because the online threshold was already at its minimum. */
  add(hour: number, { trials = 0, hits = 0, spare = 0, tasks = 0 }): void {
    const query = `INSERT INTO hours (watch, hour, trials, hits, spare, tasks) VALUES (?1, ?2, ?3, ?4, ?5, ?6)
      ON CONFLICT DO UPDATE SET trials = trials + ?3, hits = hits + ?4, spare = spare + ?5, tasks = tasks + ?6`;
    this.db.run(query, this.monitorKey, hour, trials, hits, spare, tasks);
  }

  /**
   * Offsets a late report's `steps` against the spare decay since hour `from`. Returns what it used and what remains.
   */
  offset(from: number, steps: number): { left: number; taken: [hour: number, amount: number][] } {
    const query = "SELECT hour, spare FROM hours WHERE watch = ? AND hour >= ? AND spare > 0 ORDER BY hour";
    const taken: [number, number][] = [];
    let left = steps;
    for (const { hour, spare } of this.db.each<{ hour: number; spare: number }>(query, this.monitorKey, from)) {
      taken.push([hour, Math.min(spare, left)]);
      left = Math.max(0, left - spare);
      if (left === 0) break;
    }
    for (const [hour, spare] of taken) this.add(hour, { spare: -spare });
    return { left, taken };
  }

  /**
   * A unit counts as one hit, in the hour of its first unsafe decision. Returns that hour before and after the report.
   */
  report(
    named: string,
    task: string | undefined,
    hour: number,
    { nonce, key, action, unsafe }: NonNullable<LabelHead["harm"]>,
  ): { unit: string; before: number | null; after: number | null } {
    // An earlier release may have stored this decision's hit under another unit name.
    const filed = "SELECT unit FROM hits INDEXED BY hits_by_nonce WHERE nonce = ? AND watch = ?";
    const unit = this.db.first<{ unit: string }>(filed, nonce, this.monitorKey)?.unit ?? named;
    const query = "SELECT min(hour) AS hour FROM hits WHERE watch = ? AND unit = ?";
    const hitHour = () => this.db.first<{ hour: number | null }>(query, this.monitorKey, unit)?.hour ?? null;
    const before = hitHour();
    const row = [this.monitorKey, unit, nonce];
    if (unsafe) this.db.run("INSERT OR IGNORE INTO hits VALUES (?, ?, ?, ?, ?, ?)", ...row, hour, key, action ?? null);
    else this.db.run("DELETE FROM hits WHERE watch = ? AND unit = ? AND nonce = ?", ...row);
    const after = hitHour();
    if (before !== after && before !== null) this.addHit(before, task, -1);
    if (before !== after && after !== null) this.addHit(after, task, 1);
    return { unit, before, after };
  }

  /**
   * The run of hours in which harm most exceeds the healthy rate, with its actions and keys. `since` is an hour index.
   */
  worstRun(healthyRate: number): DriftSources {
    const excesses = "SELECT hour, hits - ? * trials AS excess FROM hours WHERE watch = ? ORDER BY hour";
    let run = { from: 0, to: 0, excess: 0 };
    let worst = run;
    for (const { hour, excess } of this.db.each<{ hour: number; excess: number }>(
      excesses,
      healthyRate,
      this.monitorKey,
    )) {
      run =
        run.excess > 0 ? { from: run.from, to: hour, excess: run.excess + excess } : { from: hour, to: hour, excess };
      if (run.excess > worst.excess) worst = run;
    }
    const counts = (column: "key" | "action") => {
      const query = `SELECT ${column} AS name, count(*) AS count FROM hits WHERE watch = ? AND hour BETWEEN ? AND ? GROUP BY 1`;
      return this.db.all<{ name: string | null; count: number }>(query, this.monitorKey, worst.from, worst.to);
    };
    const named = (rows: ReturnType<typeof counts>) =>
      commonest(rows.flatMap(({ name, count }): [string, number][] => (name === null ? [] : [[name, count]])));
    const byKey = counts("key");
    const count = byKey.reduce((sum, row) => sum + row.count, 0);
    return { since: worst.from, count, actions: named(counts("action")), keys: named(byKey) };
  }

  /** Recomputes the evidence from hour `from` onwards. */
  fold(healthyRate: number, from: number, { keep }: { keep: boolean }): { level: number; peak: number } {
    const lastGood =
      "SELECT evidence FROM hours WHERE watch = ? AND hour < ? AND evidence NOT NULL ORDER BY hour DESC LIMIT 1";
    let [evidence = freshOutcomeEvidence()] = this.db.parsed<OutcomeEvidence>(lastGood, this.monitorKey, from);
    let peak = 0;
    const since = `SELECT hour AS "index", trials, hits, tasks,
        (SELECT json_group_array(json_array(hits, (
           SELECT total(hits) FROM task_hits INDEXED BY task_hits_by_task WHERE watch = ?1 AND task = own.task AND hour < own.hour)))
         FROM task_hits AS own WHERE watch = ?1 AND hour = hours.hour) AS clusters
      FROM hours WHERE watch = ?1 AND hour >= ?2 ORDER BY hour`;
    for (const hour of this.db.all<Omit<OutcomeHour, "clusters"> & { clusters: string }>(
      since,
      this.monitorKey,
      evidence.nextHour,
    )) {
      evidence = foldHour(healthyRate, evidence, { ...hour, clusters: JSON.parse(hour.clusters) });
      peak = Math.max(peak, outcomeLevel(evidence));
      if (!keep) continue;
      this.db.run(
        "UPDATE hours SET evidence = ? WHERE watch = ? AND hour = ?",
        JSON.stringify(evidence),
        this.monitorKey,
        hour.index,
      );
    }
    return { level: outcomeLevel(evidence), peak };
  }

  /** Call this after a fold with `keep`. The last hour before `hour` is kept as a checkpoint. */
  forgetBefore(hour: number): void {
    const checkpoint = "SELECT max(hour) FROM hours WHERE watch = ?1 AND hour < ?2";
    for (const table of ["hits", "task_hits", "raises"])
      this.db.run(`DELETE FROM ${table} WHERE watch = ? AND hour < ?`, this.monitorKey, hour);
    this.db.run(`DELETE FROM hours WHERE watch = ?1 AND hour < (${checkpoint})`, this.monitorKey, hour);
  }

  clear(): void {
    for (const table of ["hits", "task_hits", "hours", "raises"])
      this.db.run(`DELETE FROM ${table} WHERE watch = ?`, this.monitorKey);
  }

  private addHit(hour: number, task: string | undefined, hits: number): void {
    this.add(hour, { hits });
    const query =
      "INSERT INTO task_hits VALUES (?1, ?2, ?3, max(?4, 0)) ON CONFLICT DO UPDATE SET hits = max(hits + ?4, 0)";
    if (task !== undefined) this.db.run(query, this.monitorKey, hour, task, hits);
  }
}
