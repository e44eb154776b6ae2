import { type Raise, stepsLeft } from "../../core/drift/online.ts";
import type { WatchSpec } from "../ledger/protocol.ts";
import type { Database } from "../storage/database.ts";
import type { HarmTable } from "./harm.ts";

interface Level {
  raisedBy: number;
  trials: number;
}

type Row = Raise & { unit: string; spare: string };

/** How far reports of harm have raised a latched threshold. What each report did is kept, so that it can be undone. */
export class OnlineThreshold {
  private readonly db: Database;
  private readonly spec: WatchSpec;
  private readonly harm: HarmTable;
  private readonly level: Level;
  /** By unit: the hour of its decision. They wait for the batch's trials. */
  private readonly late = new Map<string, number>();

  constructor(db: Database, spec: WatchSpec, harm: HarmTable, level: Level) {
    this.db = db;
    this.spec = spec;
    this.harm = harm;
    this.level = level;
  }

  /** One more trial. Gives how much of a step it could have worn off, and did not need to. */
  wear(): number {
    const { alpha, step } = this.spec;
    const spare = Math.max(0, alpha - this.level.raisedBy / step);
    this.move(-alpha);
    return spare;
  }

  report(unit: string, hour: number, isLate: boolean): void {
    if (isLate) this.late.set(unit, hour);
    else this.raise(unit, hour, 1, []);
  }

  /** Leaves the threshold where it would be had the report never come. */
  takeBack(unit: string): void {
    if (this.late.delete(unit)) return;
    const { key, alpha } = this.spec;
    const raises = this.db.all<Row>(
      "SELECT unit, steps, trials, spare FROM raises WHERE watch = ? ORDER BY trials",
      key,
    );
    const own = raises.find((raise) => raise.unit === unit);
    if (!own) return;
    const left = (some: Raise[]) => stepsLeft(some, this.level.trials, alpha);
    this.move(left(raises.filter((raise) => raise !== own)) - left(raises));
    for (const [hour, spare] of JSON.parse(own.spare)) this.harm.add(hour, { spare });
    this.db.run("DELETE FROM raises WHERE watch = ? AND unit = ?", key, unit);
  }

  /** Counted in full, a healthy week's incidents, reported together, would shut the gate for most of the next week. */
  settle(): void {
    for (const [unit, hour] of [...this.late].sort(([, a], [, b]) => a - b)) {
      const { left, taken } = this.harm.offset(hour);
      this.raise(unit, hour, left, taken);
    }
    this.late.clear();
  }

  private raise(unit: string, hour: number, steps: number, spare: [hour: number, amount: number][]): void {
    const row = [this.spec.key, unit, hour, this.level.trials, steps, JSON.stringify(spare)];
    this.db.run("INSERT OR REPLACE INTO raises VALUES (?, ?, ?, ?, ?, ?)", ...row);
    this.move(steps);
  }

  private move(steps: number): void {
    this.level.raisedBy = Math.min(Math.max(0, this.level.raisedBy + steps * this.spec.step), Number.MAX_VALUE);
  }
}
