import type { BudgetUse, LimitChange } from "../../../core/api/replies.ts";
import { fromUnits, toUnits } from "../../../core/controls/amounts.ts";
import { type Claim, isGranted } from "../../../core/controls/apply.ts";
import type { Counter } from "../../../core/controls/control.ts";
import type { Env } from "../../env.ts";
import type { Exhaustion } from "../../notices.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, HOUR, MINUTE } from "../../time.ts";
import type { Part, Place, Take } from "../protocol.ts";
import { Accounts } from "./accounts.ts";
import { Takes } from "./takes.ts";

/** The object holds 10 GB, and its approvals need room too. */
const DEFAULT_MB = 2000;
const ACCOUNTS_READ = 200;

/** A limit is a share of many calls, so a budget that bites now and then bears on all those in between. */
const WITHHOLDING_MS = 30 * DAY;
const WITHHOLDING_UNTIL = "withholdingUntil";

const announcedKey = (budget: string) => `exhausted-1 ${budget}`;

export interface Taken {
  /** The accounts that had no room. */
  full: string[];
  /** Absent if nothing was counted. */
  take?: Take;
  /** What the pass added. */
  counted?: Part[];
  /** A count has held back a call that would have passed, in the last 30 days. */
  isWithholding: boolean;
}

export interface BudgetReading {
  limit: number;
  changed: LimitChange | null;
  /** Fullest first. */
  accounts: BudgetUse[];
  /** There are more accounts than those, which were used last. */
  partial: boolean;
}

export type Meter = Pick<Counter, "meter" | "limit" | "windowMs" | "budget">;

/** One gate's counters. */
export class Counts {
  private readonly accounts: Accounts;
  private readonly takes: Takes;
  private withholdingUntil: number;

  constructor(
    private readonly env: Env,
    private readonly db: Database,
  ) {
    this.accounts = new Accounts(db);
    this.withholdingUntil = db.get<number>(WITHHOLDING_UNTIL) ?? 0;
    this.takes = new Takes(env, db, this.accounts);
  }

  /** Reads and counts in one step. */
  take(nonce: string, place: Place, claim: Claim): Taken {
    const { accounts } = this;
    const now = Date.now();
    const counters = claim.counters.map((counter) => {
      const meter = accounts.meter(counter.meter, counter.windowMs);
      const used = accounts.used(counter.account, meter, now);
      const units = toUnits(counter.amount);
      return {
        ...counter,
        meter,
        units,
        isFull: used + units > toUnits(this.changeOf(counter)?.limit ?? counter.limit),
      };
    });
    const full = counters.filter(({ isFull }) => isFull).map(({ account }) => account);
    const passes = isGranted(claim, full);
    if (claim.passes && !passes) this.noteWithheld(now);
    const isWithholding = now < this.withholdingUntil;
    const additions = counters.filter(({ adds, isFull }) => (adds === "pass" ? passes : adds === "room" && !isFull));
    if (additions.length === 0) return { full, isWithholding };
    this.checkRoom(additions);
    return this.db.transaction(() => {
      const added = additions.map(({ account, meter, label, units }) =>
        accounts.add(account, meter, label, units, now),
      );
      const take = this.takes.add(nonce, place, added, now);
      return { full, isWithholding, take, counted: added.filter((_, at) => additions[at]?.adds === "pass") };
    });
  }

  /** The budgets that had no room for this claim, and have not been announced lately. */
  announce({ counters }: Claim, full: string[]): Exhaustion[] {
    return counters.flatMap((counter) => {
      const { budget, account, limit, windowMs } = counter;
      const quietMs = Math.min(Math.max(windowMs, MINUTE), HOUR);
      if (!budget || !full.includes(account) || !this.db.isDue(announcedKey(budget.name), quietMs)) return [];
      return { budget: budget.name, per: budget.per, limit: this.changeOf(counter)?.limit ?? limit, windowMs };
    });
  }

  subtract(parts: Part[]): void {
    for (const part of parts) this.accounts.subtract(part);
  }

  giveBack(nonce: string): void {
    this.db.transaction(() => this.takes.giveBack(nonce));
  }

  /** Null goes back to the gate's own. */
  setLimit(budget: string, change: LimitChange | null): void {
    this.db.delete(announcedKey(budget));
    if (change) this.db.run("INSERT OR REPLACE INTO limits VALUES (?, ?)", budget, JSON.stringify(change));
    else this.db.run("DELETE FROM limits WHERE budget = ?", budget);
  }

  read(budget: Meter): BudgetReading {
    const changed = this.changeOf(budget);
    const limit = changed?.limit ?? budget.limit;
    const recent = this.accounts.recent(
      this.accounts.meter(budget.meter, budget.windowMs),
      ACCOUNTS_READ + 1,
      Date.now(),
    );
    const accounts = recent
      .filter(({ used }) => used > 0n)
      .map(({ label, used }) => ({
        per: label,
        used: fromUnits(used),
        left: Math.max(0, fromUnits(toUnits(limit) - used)),
      }))
      .sort((a, b) => b.used - a.used);
    return { limit, changed, accounts, partial: recent.length > ACCOUNTS_READ };
  }

  async expire(): Promise<void> {
    this.accounts.prune(Date.now());
    await this.takes.settleDue();
  }

  get nextDue(): number {
    return Math.min(this.takes.nextDue, this.accounts.pruningDue);
  }

  /** A day is added, so that a run of refusals costs one write. */
  private noteWithheld(now: number): void {
    if (now + WITHHOLDING_MS <= this.withholdingUntil) return;
    this.db.put(WITHHOLDING_UNTIL, now + WITHHOLDING_MS + DAY);
    this.withholdingUntil = now + WITHHOLDING_MS + DAY;
  }

  private changeOf({ budget }: Meter): LimitChange | null {
    return (
      (budget && this.db.parsed<LimitChange>("SELECT change FROM limits WHERE budget = ?", budget.name)[0]) ?? null
    );
  }

  /** To make room by forgetting an account would let it be spent twice. */
  private checkRoom(additions: { account: string }[]): void {
    const given = Number(this.env.MARGINGATE_BUDGETS_MB);
    const megabytes = given > 0 ? given : DEFAULT_MB;
    if (this.db.bytes <= megabytes * 1e6 || additions.every(({ account }) => this.accounts.has(account))) return;
    throw new Error(
      `it holds over ${megabytes} MB (MARGINGATE_BUDGETS_MB), and counts nothing new until old counts lapse`,
    );
  }
}
