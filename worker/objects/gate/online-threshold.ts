import { type Raise, stepsLeft } from "../../../core/drift/online.ts";
import type { Database } from "../../storage/database.ts";
import type { WatchSpec } from "../protocol.ts";
import type { HarmTable } from "./harm.ts";

interface Level {
  raisedBy: number;
  trials: number;
}

/** What one unit's report did. Once taken back it has no steps, and is kept for when it is made again. */
interface Report extends Raise {
  unit: string;
  /** Of its decision. */
  hour: number;
  /** What it took of each hour's spare; null if it came promptly, and so counted in full. */
  spare: [hour: number, amount: number][] | null;
}

/** How far reports of harm have raised a latched threshold. What each report did is kept, so that it can be undone. */
export class OnlineThreshold {
  /** By unit: the hour of its decision. They wait for the batch's trials. */
  private readonly late = new Map<string, number>();

  constructor(
    private readonly db: Database,
    private readonly spec: WatchSpec,
    private readonly harm: HarmTable,
    private readonly level: Level,
  ) {}

  /** One more trial. Gives how much of a step it could have worn off, and did not need to. */
  wear(): number {
    const { alpha, step } = this.spec;
    const spare = Math.max(0, alpha - this.level.raisedBy / step);
    this.move(-alpha);
    return spare;
  }

  /** One that was taken back takes its old place again, however late it is by now. */
  report(unit: string, hour: number, isLate: boolean): void {
    if (this.db.first("SELECT 1 FROM raises WHERE watch = ? AND unit = ?", this.spec.key, unit)) {
      this.revise(unit, (own) => this.count(own));
    } else if (isLate) this.late.set(unit, hour);
    else this.add(unit, hour, null);
  }

  /** Leaves the threshold where it would be had the report never come. */
  takeBack(unit: string): void {
    if (this.late.delete(unit)) return;
    this.revise(unit, (own, all) => {
      let freed = 0;
      for (const [hour, spare] of own.spare ?? []) {
        this.harm.add(hour, { spare });
        freed += spare;
      }
      this.save(Object.assign(own, { steps: 0, spare: own.spare && [] }));
      // Later reports would have been set against it.
      for (const other of all) if (freed > 0 && other.spare && other.steps > 0) freed -= this.offset(other, freed);
    });
  }

  /** Counted in full, a healthy week's incidents, reported together, would shut the gate for most of the next week. */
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

  /** Sets a late report against what is spare, by `most` steps at most. Gives by how many it did. */
  private offset(report: Report, most: number): number {
    const wanted = Math.min(report.steps, most);
    const { left, taken } = this.harm.offset(report.hour, wanted);
    report.steps -= wanted - left;
    report.spare?.push(...taken);
    this.save(report);
    return wanted - left;
  }

  /** Lets `change` rewrite the past, and moves the threshold by the difference that makes today. */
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
