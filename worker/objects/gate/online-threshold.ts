import { type Raise, stepsLeft } from "../../../core/drift/online.ts";
import type { Database } from "../../storage/database.ts";
import type { MonitorSpec } from "../protocol.ts";
import type { HarmTable } from "./harm.ts";

interface Level {
  raisedBy: number;
  trials: number;
}

/** The effect of one unit's report of harm. A withdrawn report has no steps, and is kept in case it is made again. */
interface Report extends Raise {
  unit: string;
  /** The hour of the reported decision. */
  hour: number;
  /** How much of each hour's spare decay it used. Null if the report was prompt, and so counted in full. */
  spare: [hour: number, amount: number][] | null;
}

/**
 * How far reports of harm have raised a latched threshold. Each report's effect is stored, so that it can be undone.
 */
export class OnlineThreshold {
  /** The decision hour of each late report, by unit. These wait until the batch's trials have been counted. */
  private readonly late = new Map<string, number>();

  constructor(
    private readonly db: Database,
    private readonly spec: MonitorSpec,
    private readonly harm: HarmTable,
    private readonly level: Level,
  ) {}

  /** Lowers the threshold for one more trial. Returns the part of that decay, in steps, that was not needed. */
  decay(): number {
    const { alpha, step } = this.spec;
    const spare = Math.max(0, alpha - this.level.raisedBy / step);
    this.move(-alpha);
    return spare;
  }

  /** A report that was withdrawn and is made again returns to its original place, however late it is now. */
  report(unit: string, hour: number, isLate: boolean): void {
    if (this.db.first("SELECT 1 FROM raises WHERE watch = ? AND unit = ?", this.spec.key, unit)) {
      this.revise(unit, (own) => this.count(own));
    } else if (isLate) this.late.set(unit, hour);
    else this.add(unit, hour, null);
  }

  /** Withdraws a report, leaving the threshold where it would be if the report had never been made. */
  takeBack(unit: string): void {
    if (this.late.delete(unit)) return;
    this.revise(unit, (own, all) => {
      let freed = 0;
      for (const [hour, spare] of own.spare ?? []) {
        this.harm.add(hour, { spare });
        freed += spare;
      }
      this.save(Object.assign(own, { steps: 0, spare: own.spare && [] }));
      // Later reports would have been offset against the decay that is now free.
      for (const other of all) if (freed > 0 && other.spare && other.steps > 0) freed -= this.offset(other, freed);
    });
  }

  /**
   * Adds the late reports, offset against spare decay. Otherwise a healthy week's incidents, reported all at once,
   * would shut the gate for most of the next week.
   */
  settle(): void {
    for (const [unit, hour] of [...this.late].sort(([, a], [, b]) => a - b)) this.add(unit, hour, []);
    this.late.clear();
  }

  private add(unit: string, hour: number, spare: Report["spare"]): void {
    const report = { unit, hour, spare, trials: this.level.trials, steps: 0 };
    this.count(report);
    this.move(report.steps);
  }

  private count(report: Report): void {
    report.steps = 1;
    if (report.spare) this.offset(report, 1);
    else this.save(report);
  }

  /** Offsets a late report against spare decay, by up to `most` steps. Returns the number of steps offset. */
  private offset(report: Report, most: number): number {
    const wanted = Math.min(report.steps, most);
    const { left, taken } = this.harm.offset(report.hour, wanted);
    report.steps -= wanted - left;
    report.spare?.push(...taken);
    this.save(report);
    return wanted - left;
  }

  /** Lets `change` edit past reports, and moves the threshold by the difference that this makes now. */
  private revise(unit: string, change: (own: Report, all: Report[]) => void): void {
    const query = "SELECT unit, hour, trials, steps, spare FROM raises WHERE watch = ? ORDER BY trials";
    const rows = this.db.all<Omit<Report, "spare"> & { spare: string }>(query, this.spec.key);
    const all = rows.map((row): Report => ({ ...row, spare: JSON.parse(row.spare) }));
    const own = all.find((report) => report.unit === unit);
    if (!own) return;
    const left = () => stepsLeft(all, this.level.trials, this.spec.alpha);
    const before = left();
    change(own, all);
    this.move(left() - before);
  }

  private save({ unit, hour, trials, steps, spare }: Report): void {
    const row = [this.spec.key, unit, hour, trials, steps, JSON.stringify(spare)];
    this.db.run("INSERT OR REPLACE INTO raises VALUES (?, ?, ?, ?, ?, ?)", ...row);
  }

  private move(steps: number): void {
    this.level.raisedBy = Math.min(Math.max(0, this.level.raisedBy + steps * this.spec.step), Number.MAX_VALUE);
  }
}
