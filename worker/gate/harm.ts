import {
  foldHour,
  freshOutcomeEvidence,
  type OutcomeEvidence,
  type OutcomeHour,
  outcomeLevel,
} from "../../core/drift/outcome-test.ts";
import type { Database } from "../storage/database.ts";

/** One watch's trials and reported harm, by hour of decision time, with the evidence after each hour. */
export class HarmTable {
  private readonly db: Database;
  private readonly watch: string;

  constructor(db: Database, watch: string) {
    this.db = db;
    this.watch = watch;
  }

  /** `spare` is how many reports the hour's decisions could have worn off the online threshold, and did not need to. */
  add(hour: number, { trials = 0, hits = 0, spare = 0 }): void {
    const query = `INSERT INTO hours (watch, hour, trials, hits, spare) VALUES (?1, ?2, ?3, ?4, ?5)
      ON CONFLICT DO UPDATE SET trials = trials + ?3, hits = hits + ?4, spare = spare + ?5`;
    this.db.run(query, this.watch, hour, trials, hits, spare);
  }

  /** Sets late reports against what is spare from their hour on. Gives how many are left over. */
  offset(from: number, reports: number): number {
    const query = "SELECT hour, spare FROM hours WHERE watch = ? AND hour >= ? AND spare > 0 ORDER BY hour";
    const taken = new Map<number, number>();
    let left = reports;
    for (const { hour, spare } of this.db.each<{ hour: number; spare: number }>(query, this.watch, from)) {
      taken.set(hour, Math.min(spare, left));
      left = Math.max(0, left - spare);
      if (left === 0) break;
    }
    for (const [hour, spare] of taken) this.add(hour, { spare: -spare });
    return left;
  }

  /** A unit is one hit, in the hour of its first unsafe decision. Gives that hour before and after the report. */
  report(named: string, nonce: string, hour: number, unsafe: boolean): { before: number | null; after: number | null } {
    // An earlier version may have filed this decision's hit under another name.
    const filed = "SELECT unit FROM hits INDEXED BY hits_by_nonce WHERE nonce = ? AND watch = ?";
    const unit = this.db.first<{ unit: string }>(filed, nonce, this.watch)?.unit ?? named;
    const query = "SELECT min(hour) AS hour FROM hits WHERE watch = ? AND unit = ?";
    const hitHour = () => this.db.first<{ hour: number | null }>(query, this.watch, unit)?.hour ?? null;
    const before = hitHour();
    if (unsafe) this.db.run("INSERT OR IGNORE INTO hits VALUES (?, ?, ?, ?)", this.watch, unit, nonce, hour);
    else this.db.run("DELETE FROM hits WHERE watch = ? AND unit = ? AND nonce = ?", this.watch, unit, nonce);
    const after = hitHour();
    if (before !== after && before !== null) this.add(before, { hits: -1 });
    if (before !== after && after !== null) this.add(after, { hits: 1 });
    return { before, after };
  }

  /** Works the evidence out again from hour `from` on. */
  fold(healthyRate: number, from: number, { keep }: { keep: boolean }): { level: number; peak: number } {
    const lastGood =
      "SELECT evidence FROM hours WHERE watch = ? AND hour < ? AND evidence NOT NULL ORDER BY hour DESC LIMIT 1";
    const checkpoint = this.db.first<{ evidence: string }>(lastGood, this.watch, from);
    let evidence: OutcomeEvidence = checkpoint ? JSON.parse(checkpoint.evidence) : freshOutcomeEvidence();
    let peak = 0;
    const since = 'SELECT hour AS "index", trials, hits FROM hours WHERE watch = ? AND hour >= ? ORDER BY hour';
    for (const hour of this.db.all<OutcomeHour>(since, this.watch, evidence.nextHour)) {
      evidence = foldHour(healthyRate, evidence, hour);
      peak = Math.max(peak, outcomeLevel(evidence));
      if (!keep) continue;
      this.db.run(
        "UPDATE hours SET evidence = ? WHERE watch = ? AND hour = ?",
        JSON.stringify(evidence),
        this.watch,
        hour.index,
      );
    }
    return { level: outcomeLevel(evidence), peak };
  }

  /** Call it after a fold that kept its evidence: the last hour before `hour` stays, as the checkpoint. */
  forgetBefore(hour: number): void {
    const checkpoint = "SELECT max(hour) FROM hours WHERE watch = ?1 AND hour < ?2";
    this.db.run("DELETE FROM hits WHERE watch = ? AND hour < ?", this.watch, hour);
    this.db.run(`DELETE FROM hours WHERE watch = ?1 AND hour < (${checkpoint})`, this.watch, hour);
  }

  clear(): void {
    this.db.run("DELETE FROM hits WHERE watch = ?", this.watch);
    this.db.run("DELETE FROM hours WHERE watch = ?", this.watch);
  }
}
