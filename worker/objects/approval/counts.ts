import type { BudgetUse, LimitChange } from "../../../core/api/replies.ts";
import { fromUnits, toUnits } from "../../../core/controls/amounts.ts";
import { additionsOf, isGranted } from "../../../core/controls/apply.ts";
import type { Counter } from "../../../core/controls/control.ts";
import type { Env } from "../../env.ts";
import type { Exhaustion } from "../../notices.ts";
import type { Database } from "../../storage/database.ts";
import { DAY, HOUR, isRecent, MINUTE } from "../../time.ts";
import { type Count, type Grant, type Miscount, type ReservedAmount, type SliceRequest, sliceKey } from "../slices.ts";
import { Accounts, usedOf } from "./accounts.ts";
import { OutstandingSlices } from "./slices.ts";

/** A Durable Object can store 10 GB, and approvals need room too. */
const DEFAULT_MB = 2000;
const ACCOUNTS_READ = 200;

/** The longest that a shard may spend from a slice. One slice should last for most of an agent's task. */
const TERM_MS = 5 * MINUTE;
/** For this long after an account ran short, shards get only what their waiting decisions need. */
const SHORT_FOR_MS = 10_000;

/** A risk limit is a share of many calls, so a budget that blocks a call now and then affects all the calls between. */
const WITHHOLDING_MS = 30 * DAY;
const WITHHOLDING_UNTIL = "withholdingUntil";

const announcedKey = (budget: string) => `exhausted-1 ${budget}`;

export interface BudgetReading {
  limit: number;
  changed: LimitChange | null;
  /** Fullest first. */
  accounts: BudgetUse[];
  /** True if there are more accounts than these, which are the most recently used. */
  partial: boolean;
}

export type Meter = Pick<Counter, "meter" | "limit" | "windowMs" | "budget">;

/** The working totals for one account, while a slice request is processed. */
interface Tally {
  counter: Counter;
  /** The amount left. Negative if the account is over its limit. */
  room: bigint;
  /** The amount that the accepted decisions will debit. */
  needed: bigint;
  /** The total of the slices that were recalled but not returned. Any part of it may be unspent. */
  missing: bigint;
}

/** One gate's counts for budgets and attempts. */
export class Counts {
  private readonly accounts: Accounts;
  private readonly slices: OutstandingSlices;
  /** When each account last ran short, oldest first. */
  private readonly shortAt = new Map<string, number>();
  private withholdingUntil: number;

  constructor(
    private readonly env: Env,
    private readonly db: Database,
    /** Schedules the alarm for no later than `due`. */
    private readonly wakeBy: (due: number) => void,
  ) {
    this.accounts = new Accounts(db);
    this.withholdingUntil = db.get<number>(WITHHOLDING_UNTIL) ?? 0;
    this.slices = new OutstandingSlices(env, db, this.accounts);
  }

  /** Counts a shard's waiting decisions in order, and grants slices that cover them and later decisions. */
  async grant(request: SliceRequest): Promise<Grant> {
    this.slices.settle(request.returned);
    const recalled = new Set<string>();
    /** The slices that this request has recalled, by `sliceKey`. */
    const awaited = new Set<string>();
    for (;;) {
      // There is no await between reading the totals and granting, so no other request can interleave.
      const tallies = this.talliesOf(request, awaited);
      const short = this.shortOf(request, tallies).filter((account) => !recalled.has(account));
      for (const account of short) this.noteShort(account);
      const held = short.flatMap((account) => this.slices.ofAccount(account));
      for (const account of short) recalled.add(account);
      if (held.length > 0) {
        for (const slice of held) awaited.add(sliceKey(slice));
        await this.slices.recall(held);
        continue;
      }
      const wasWithholding = this.isWithholding;
      const miscounts = request.counts.map((count) => this.count(count, tallies));
      if (wasWithholding || !this.isWithholding) return this.cutSlices(request, miscounts, tallies);
      // Shards report `ofCertified` based on a flag in their slices, which is now wrong, so recall them all. This
      // request has been granted nothing yet, so the recall cannot wait on it.
      await this.revoke(null);
    }
  }

  /** The budgets that had no room for this decision, and have not been announced recently. */
  announce({ reservation }: Count, full: string[]): Exhaustion[] {
    return reservation.counters.flatMap((counter) => {
      const { budget, account, limit, windowMs } = counter;
      const quietMs = Math.min(Math.max(windowMs, MINUTE), HOUR);
      if (!budget || !full.includes(account) || !this.db.isDue(announcedKey(budget.name), quietMs)) return [];
      return {
        budget: budget.name,
        per: budget.per,
        unit: budget.unit,
        limit: this.changeOf(counter)?.limit ?? limit,
        windowMs,
      };
    });
  }

  subtract(reserved: ReservedAmount[]): void {
    for (const [account, bucket, units] of reserved) this.accounts.subtract([account, bucket, units]);
  }

  /** A null change restores the gate's own limit. Returns false if an unreachable shard may still use the old limit. */
  setLimit(budget: string, change: LimitChange | null): Promise<boolean> {
    this.db.delete(announcedKey(budget));
    if (change) this.db.run("INSERT OR REPLACE INTO limits VALUES (?, ?)", budget, JSON.stringify(change));
    else this.db.run("DELETE FROM limits WHERE budget = ?", budget);
    return this.revoke(budget);
  }

  async read(budgets: Meter[]): Promise<BudgetReading[]> {
    const recent = budgets.map(({ meter, windowMs }) =>
      this.accounts.recent(this.accounts.meter(meter, windowMs), ACCOUNTS_READ + 1, Date.now()),
    );
    const unspent = await this.slices.unspent(recent.flat().flatMap(({ account }) => this.slices.ofAccount(account)));
    return budgets.map((budget, position) => {
      const changed = this.changeOf(budget);
      const limit = changed?.limit ?? budget.limit;
      const balances = recent[position] ?? [];
      const accounts = balances
        .map((balance) => ({ per: balance.label, used: usedOf(balance, unspent) }))
        .filter(({ used }) => used > 0n)
        .map(({ per, used }) => ({ per, used: fromUnits(used), left: Math.max(0, fromUnits(toUnits(limit) - used)) }))
        .sort((a, b) => b.used - a.used);
      return { limit, changed, accounts, partial: balances.length > ACCOUNTS_READ };
    });
  }

  async expire(): Promise<void> {
    this.accounts.prune(Date.now());
    await this.slices.sweep();
  }

  get nextDue(): number {
    return Math.min(this.slices.nextDue, this.accounts.pruningDue);
  }

  private get isWithholding(): boolean {
    return Date.now() < this.withholdingUntil;
  }

  private revoke(budget: string | null): Promise<boolean> {
    const held = this.slices.revoke(budget);
    if (held.length > 0) this.wakeBy(Date.now());
    return this.slices.recall(held);
  }

  /** By account. */
  private talliesOf({ counts }: SliceRequest, awaited: Set<string>): Map<string, Tally> {
    const tallies = new Map<string, Tally>();
    for (const counter of counts.flatMap(({ reservation }) => reservation.counters)) {
      if (tallies.has(counter.account)) continue;
      const used = this.accounts.used(
        counter.account,
        this.accounts.meter(counter.meter, counter.windowMs),
        Date.now(),
      );
      const room = toUnits(this.changeOf(counter)?.limit ?? counter.limit) - used;
      const out = awaited.size > 0 ? this.slices.ofAccount(counter.account) : [];
      const missing = out.reduce((sum, slice) => sum + (awaited.has(sliceKey(slice)) ? BigInt(slice.units) : 0n), 0n);
      tallies.set(counter.account, { counter, room, needed: 0n, missing });
    }
    return tallies;
  }

  /** The accounts that may lack room for one of the decisions. */
  private shortOf({ counts }: SliceRequest, tallies: Map<string, Tally>): string[] {
    const added = new Map<string, bigint>();
    const short = new Set<string>();
    for (const { account, amount, adds } of counts.flatMap(({ reservation }) => reservation.counters)) {
      const sum = (added.get(account) ?? 0n) + toUnits(amount);
      if (sum > (tallies.get(account) as Tally).room) short.add(account);
      if (adds !== "never") added.set(account, sum);
    }
    return [...short];
  }

  private noteShort(account: string): void {
    for (const [each, at] of this.shortAt) {
      if (isRecent(at, SHORT_FOR_MS)) break;
      this.shortAt.delete(each);
    }
    this.shortAt.delete(account);
    this.shortAt.set(account, Date.now());
  }

  /** Returns null if the decision is accepted, and then adds its amounts to `tallies`. */
  private count({ reservation, full: known, statesOfCertified }: Count, tallies: Map<string, Tally>): Miscount | null {
    const tallyOf = ({ account }: Counter) => tallies.get(account) as Tally;
    const full = reservation.counters
      .filter((counter) => known.includes(counter.account) || toUnits(counter.amount) > tallyOf(counter).room)
      .map(({ account }) => account);
    const additions = additionsOf(reservation, full);
    const isInDoubt = (counter: Counter) => {
      const { room, missing } = tallyOf(counter);
      if (missing === 0n || !full.includes(counter.account)) return false;
      // Either the amount might fit after all, or it would overdraw an account that a shard is still spending from.
      return toUnits(counter.amount) <= room + missing || additions.includes(counter);
    };
    if (reservation.counters.some(isInDoubt))
      return { failure: "a ledger shard that holds a slice of this budget, or of these attempts, cannot be reached" };
    if (reservation.passes && !isGranted(reservation, full)) this.noteWithheld();
    const { isWithholding } = this;
    if (full.some((account) => !known.includes(account)) || (isWithholding && statesOfCertified))
      return { full, isWithholding };
    if (!additions.every(({ account }) => this.hasSpaceFor(account))) {
      const held = `budget storage is full (over ${this.megabytes} MB)`;
      return { failure: `${held}: raise MARGINGATE_BUDGETS_MB` };
    }
    for (const counter of additions) {
      tallyOf(counter).room -= toUnits(counter.amount);
      tallyOf(counter).needed += toUnits(counter.amount);
    }
    return null;
  }

  private cutSlices(request: SliceRequest, miscounts: Grant["miscounts"], tallies: Map<string, Tally>): Grant {
    const now = Date.now();
    const cuts = [...tallies.values()].flatMap((tally) => {
      const { counter, needed } = tally;
      const spare = request.wanted.includes(counter.account) ? this.spareOf(tally) : 0n;
      const meter = this.accounts.meter(counter.meter, counter.windowMs);
      return needed + spare > 0n ? { counter, meter, units: needed + spare, longestMs: spare > 0n ? TERM_MS : 0 } : [];
    });
    let due = Infinity;
    const slices = this.db.transaction(() =>
      cuts.map(({ counter: { account, label, budget }, meter, units, longestMs }) => {
        const slice = this.accounts.add(account, meter, label, units, now, longestMs);
        due = Math.min(due, this.slices.add(request, slice, budget?.name ?? null));
        return slice;
      }),
    );
    if (due < Infinity) this.wakeBy(due);
    return { miscounts, slices, isWithholding: this.isWithholding };
  }

  /**
   * The extra amount to grant: half of what is left, so that other shards get some, but at least one more decision's.
   */
  private spareOf({ counter: { account, amount }, room }: Tally): bigint {
    const one = toUnits(amount);
    const isShort = isRecent(this.shortAt.get(account) ?? -Infinity, SHORT_FOR_MS);
    if (room < one || isShort || !this.hasSpaceFor(account)) return 0n;
    return room / 2n > one ? room / 2n : one;
  }

  /** Stores an extra day, so that a run of refusals costs only one write. */
  private noteWithheld(): void {
    const until = Date.now() + WITHHOLDING_MS;
    if (until <= this.withholdingUntil) return;
    this.db.put(WITHHOLDING_UNTIL, until + DAY);
    this.withholdingUntil = until + DAY;
  }

  /** The limit in force. */
  limitOf(budget: { name: string; limit: number }): number {
    return this.changeOf({ budget })?.limit ?? budget.limit;
  }

  private changeOf({ budget }: { budget?: { name: string } }): LimitChange | null {
    return (
      (budget && this.db.parsed<LimitChange>("SELECT change FROM limits WHERE budget = ?", budget.name)[0]) ?? null
    );
  }

  private get megabytes(): number {
    const given = Number(this.env.MARGINGATE_BUDGETS_MB);
    return given > 0 ? given : DEFAULT_MB;
  }

  /** A full store refuses new accounts. Evicting an old account would let its budget be spent twice. */
  private hasSpaceFor(account: string): boolean {
    return this.db.bytes <= this.megabytes * 1e6 || this.accounts.has(account);
  }
}
