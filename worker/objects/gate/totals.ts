import { countedAs } from "../../../core/ledger/counted.ts";
import type { DecisionHead, PromptHead } from "../../../core/ledger/entries.ts";
import type { Database } from "../../storage/database.ts";
import {
  addAt,
  addHours,
  type ByHour,
  type Period,
  readSums,
  type Sums,
  storeSums,
} from "../../storage/hourly-sums.ts";

/** Hourly totals move to their table once they cover this many entries and span more than one hour. */
const ENTRIES_PER_STORE = 100;

/**
 * All-time counts of checks by decision, verdict, status and reason. Callers cannot add keys, so its size is bounded.
 */
export type Totals = Map<string, number>;

/** One row that every batch writes. It includes the newest hourly totals, so that they cost no extra write. */
export interface Running {
  totals: Totals;
  unstored: ByHour;
  unstoredEntries: number;
  /** Set if an earlier release counted decisions before this time, and kept no hourly sums. */
  summedSince?: number;
  /** The time of the last decision that was made under a calibration. */
  lastCalibratedAt?: number;
}

export function readRunning(db: Database): Running {
  const running = db.get<Running>("running");
  if (running) return running;
  const earlier = db.get<Totals>("totals");
  return { totals: earlier ?? new Map(), unstored: {}, unstoredEntries: 0, summedSince: earlier && Date.now() };
}

export function readDecisionSums(db: Database, period: Period): { sums: Sums; summedSince?: number } {
  const { unstored, summedSince } = readRunning(db);
  return { sums: readSums(db, period, unstored), summedSince };
}

/** What one batch of entries adds to the all-time and hourly totals. */
export class BatchTotals {
  private readonly totals: Totals = new Map();
  private readonly hours: ByHour = {};
  private entries = 0;
  private lastCalibratedAt = 0;

  decision(head: DecisionHead, at: number): void {
    const { decision, verdict, status, reasonCode, rule = null, action = null } = head;
    const kind = `${decision} ${verdict} ${status} ${reasonCode}`;
    this.totals.set(kind, (this.totals.get(kind) ?? 0) + 1);
    for (const what of countedAs(head)) {
      addAt(this.hours, at, what === "asked" || what === "refused" ? [what, reasonCode, rule, action] : [what]);
    }
    // The renewal was refused, so the earlier pass never ran.
    if (head.renews !== undefined && decision !== "PASS") {
      addAt(this.hours, at, ["ran"], -1);
      if (head.passedAs) addAt(this.hours, at, [head.passedAs], -1);
    }
    if (head.watch !== undefined) this.lastCalibratedAt = Math.max(this.lastCalibratedAt, at);
    this.entries++;
  }

  prompt({ state }: PromptHead, at: number): void {
    addAt(this.hours, at, [`prompt ${state}`]);
    this.entries++;
  }

  save(db: Database): void {
    if (this.entries === 0) return;
    const running = readRunning(db);
    for (const [kind, count] of this.totals) running.totals.set(kind, (running.totals.get(kind) ?? 0) + count);
    running.lastCalibratedAt = Math.max(running.lastCalibratedAt ?? 0, this.lastCalibratedAt) || undefined;
    addHours(running.unstored, this.hours);
    running.unstoredEntries += this.entries;
    if (running.unstoredEntries >= ENTRIES_PER_STORE && Object.keys(running.unstored).length > 1) {
      storeSums(db, running.unstored);
      Object.assign(running, { unstored: {}, unstoredEntries: 0 });
    }
    db.put("running", running);
  }
}
