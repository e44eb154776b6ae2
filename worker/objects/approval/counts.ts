import type { BudgetUse, LimitChange } from "../../../core/api/replies.ts";
import { fromUnits, toUnits } from "../../../core/controls/amounts.ts";
import { type AttemptsClaim, type Claim, isGranted, type Usage } from "../../../core/controls/claim.ts";
import type { Env } from "../../env.ts";
import type { Exhaustion } from "../../notices.ts";
import type { Database } from "../../storage/database.ts";
import { HOUR, isRecent, MINUTE } from "../../time.ts";
import type { Place, Take } from "../protocol.ts";
import { Accounts, type Meter } from "./accounts.ts";
import { Takes } from "./takes.ts";

/** The object holds 10 GB, and its approvals need room too. */
const DEFAULT_MB = 2000;
const ACCOUNTS_READ = 200;
const REFUSAL = toUnits(1);

const announcedKey = (budget: string) => `exhausted-1 ${budget}`;

export interface Taken {
  usage: Usage;
  /** Absent if nothing was counted. */
  take?: Take;
}

export interface BudgetReading {
  limit: number;
  changed: LimitChange | null;
  /** Fullest first. */
  accounts: BudgetUse[];
  /** There are more accounts than those, which were used last. */
  partial: boolean;
}

interface Addition {
  account: string;
  meter: Meter;
  label: string | null;
  units: bigint;
}

/** One gate's budgets, attempts and denials. */
export class Counts {
  private readonly env: Env;
  private readonly db: Database;
  private readonly accounts: Accounts;
  private readonly takes: Takes;

  constructor(env: Env, db: Database) {
    this.env = env;
    this.db = db;
    this.accounts = new Accounts(db);
    this.takes = new Takes(env, db, this.accounts);
  }

  /** Reads and counts in one step. A pass takes from all its budgets or from none. */
  take(nonce: string, place: Place, claim: Claim): Taken {
    const { accounts } = this;
    const now = Date.now();
    const debits = claim.debits.map((debit) => ({
      ...debit,
      meter: this.meterOf(debit.budget, debit),
      units: toUnits(debit.amount),
    }));
    const exhausted = debits
      .filter(({ budget, account, meter, units, limit }) => {
        return accounts.used(account, meter, now) + units > toUnits(this.changeOf(budget)?.limit ?? limit);
      })
      .map(({ budget }) => budget);
    const { refusals, ...ofAttempts } = this.readAttempts(claim.attempts, now);
    const usage = { exhausted, ...ofAttempts };
    const additions = [...(isGranted(claim, usage) ? debits : []), ...refusals];
    if (additions.length === 0) return { usage };
    this.checkRoom(additions);
    return this.db.transaction(() => {
      const parts = additions.map(({ account, meter, label, units }) =>
        accounts.add(account, meter, label, units, now),
      );
      return { usage, take: this.takes.add(nonce, place, parts, now) };
    });
  }

  /** The budgets that had no room for this claim, and have not been announced lately. */
  announce({ debits }: Claim, { exhausted }: Usage): Exhaustion[] {
    const now = Date.now();
    return debits.flatMap(({ budget, per, limit, windowMs }) => {
      if (!exhausted.includes(budget)) return [];
      const quietMs = Math.min(Math.max(windowMs, MINUTE), HOUR);
      if (isRecent(this.db.get<number>(announcedKey(budget)) ?? -Infinity, quietMs)) return [];
      this.db.put(announcedKey(budget), now);
      return { budget, per, limit: this.changeOf(budget)?.limit ?? limit, windowMs };
    });
  }

  giveBack(nonce: string): void {
    this.db.transaction(() => this.takes.giveBack(nonce));
  }

  deny(id: string, expires: number, note: string | undefined): void {
    this.db.run("INSERT OR REPLACE INTO denials VALUES (?, ?, ?)", id, expires, note ?? null);
  }

  /** Null goes back to the gate's own. */
  setLimit(budget: string, change: LimitChange | null): void {
    this.db.delete(announcedKey(budget));
    if (change) this.db.run("INSERT OR REPLACE INTO limits VALUES (?, ?)", budget, JSON.stringify(change));
    else this.db.run("DELETE FROM limits WHERE budget = ?", budget);
  }

  read(budget: { name: string; per: string; limit: number; windowMs: number }): BudgetReading {
    const changed = this.changeOf(budget.name);
    const limit = changed?.limit ?? budget.limit;
    const recent = this.accounts.recent(this.meterOf(budget.name, budget), ACCOUNTS_READ + 1, Date.now());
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

  async tend(): Promise<void> {
    this.accounts.prune(Date.now());
    this.db.run("DELETE FROM denials WHERE expires <= ?", Date.now());
    await this.takes.settleDue();
  }

  get nextDue(): number {
    const denial = this.db.first<{ due: number | null }>("SELECT min(expires) AS due FROM denials")?.due ?? Infinity;
    return Math.min(this.takes.nextDue, this.accounts.pruningDue, denial);
  }

  private meterOf(budget: string, { per, windowMs }: { per: string; windowMs: number }): Meter {
    return this.accounts.meter(`budget ${per} ${budget}`, windowMs);
  }

  private changeOf(budget: string): LimitChange | null {
    const row = this.db.first<{ change: string }>("SELECT change FROM limits WHERE budget = ?", budget);
    return row ? JSON.parse(row.change) : null;
  }

  private readAttempts(
    claim: AttemptsClaim | undefined,
    now: number,
  ): Omit<Usage, "exhausted"> & { refusals: Addition[] } {
    if (!claim) return { outOfAttempts: false, denial: null, refusals: [] };
    const meter = this.accounts.meter(`attempts ${claim.windowMs}`, claim.windowMs);
    const isOut = (account: string) => this.accounts.used(account, meter, now) >= toUnits(claim.limit);
    const query = "SELECT note FROM denials WHERE id = ? AND expires > ?";
    const denial = this.db.first<{ note: string | null }>(query, claim.action ?? null, now);
    return {
      outOfAttempts: claim.account !== undefined && isOut(claim.account),
      denial: denial ? { note: denial.note ?? undefined } : null,
      // Tries after the last attempt add nothing, or an agent that kept trying would never get another.
      refusals: claim.refused
        .filter((account) => !isOut(account) && !(denial && account === claim.account))
        .map((account) => ({ account, meter, label: null, units: REFUSAL })),
    };
  }

  /** To make room by forgetting an account would let it be spent twice. */
  private checkRoom(additions: Addition[]): void {
    const given = Number(this.env.MARGINGATE_BUDGETS_MB);
    const megabytes = given > 0 ? given : DEFAULT_MB;
    if (this.db.bytes <= megabytes * 1e6 || additions.every(({ account }) => this.accounts.has(account))) return;
    throw new Error(
      `it holds over ${megabytes} MB (MARGINGATE_BUDGETS_MB), and counts nothing new until old counts lapse`,
    );
  }
}
