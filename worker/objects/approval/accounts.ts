import type { Database } from "../../storage/database.ts";
import { HOUR } from "../../time.ts";
import type { GrantedSlice, Part } from "../slices.ts";

/** Amounts added within this share of a window share one bucket, which expires with the last of them. */
const BUCKET_SHARE = 0.01;
const PRUNED_AT_ONCE = 5000;

type Bucket = [first: number, last: number, units: string];

export interface Meter {
  id: number;
  windowMs: number;
}

/** A snapshot of an account. */
export interface Balance {
  account: string;
  label: string | null;
  buckets: Bucket[];
}

function inWindow(stored: string | undefined, windowMs: number, now: number): Bucket[] {
  const buckets: Bucket[] = stored === undefined ? [] : JSON.parse(stored);
  return buckets.filter(([, last]) => now - last < windowMs);
}

/** The account's total, minus any `unspent` parts that belong to it. */
export function usedOf({ account, buckets }: Omit<Balance, "label">, unspent: Part[] = []): bigint {
  const own = unspent.filter((part) => part[0] === account && buckets.some(([first]) => first === part[1]));
  const sum = (rows: (Bucket | Part)[]) => rows.reduce((total, [, , units]) => total + BigInt(units), 0n);
  return sum(buckets) - sum(own);
}

/**
 * Totals over rolling windows. An account is one row of bounded size, deleted once it has all expired or been refunded.
 */
export class Accounts {
  private readonly meters: Map<string, Meter>;

  constructor(private readonly db: Database) {
    const rows = db.all<Meter & { name: string }>("SELECT meter AS id, name, window_ms AS windowMs FROM meters");
    this.meters = new Map(rows.map(({ name, ...meter }) => [name, meter]));
  }

  /**
   * Finds or creates a meter. A changed window applies at once to stored amounts. Do not call this in a transaction.
   */
  meter(name: string, windowMs: number): Meter {
    const known = this.meters.get(name);
    if (known?.windowMs === windowMs) return known;
    const query = `INSERT INTO meters (name, window_ms) VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET window_ms = ?2
      RETURNING meter AS id, window_ms AS windowMs`;
    const meter = this.db.first<Meter>(query, name, windowMs) as Meter;
    this.meters.set(name, meter);
    return meter;
  }

  has(account: string): boolean {
    return this.stored(account) !== undefined;
  }

  used(account: string, { windowMs }: Meter, now: number): bigint {
    return usedOf({ account, buckets: inWindow(this.stored(account), windowMs, now) });
  }

  /**
   * Adds units that may be spent up to `longestMs` from now, or until their bucket closes if that is sooner. They
   * expire as if they were spent at the last possible moment.
   */
  add(
    account: string,
    meter: Meter,
    label: string | null,
    units: bigint,
    now: number,
    longestMs: number,
  ): GrantedSlice {
    const buckets = inWindow(this.stored(account), meter.windowMs, now);
    const [open, spanMs] = [buckets.at(-1), BUCKET_SHARE * meter.windowMs];
    const joins = open !== undefined && now - open[0] < spanMs;
    const bucket: Bucket = joins ? open : [now, now, "0"];
    if (!joins) buckets.push(bucket);
    const termMs = Math.floor(Math.min(longestMs, bucket[0] + spanMs - now));
    bucket[1] = Math.max(bucket[1], now + termMs);
    bucket[2] = String(BigInt(bucket[2]) + units);
    const query = "INSERT OR REPLACE INTO accounts VALUES (?, ?, ?, ?, ?)";
    this.db.run(query, account, meter.id, bucket[1], label, JSON.stringify(buckets));
    return { part: [account, bucket[0], String(units)], termMs };
  }

  /** Does nothing if the part has expired. */
  subtract([account, first, units]: Part): void {
    const buckets: Bucket[] = JSON.parse(this.stored(account) ?? "[]");
    const bucket = buckets.find(([began]) => began === first);
    if (!bucket) return;
    bucket[2] = String(BigInt(bucket[2]) - BigInt(units));
    if (buckets.every(([, , held]) => held === "0")) this.db.run("DELETE FROM accounts WHERE id = ?", account);
    else this.db.run("UPDATE accounts SET buckets = ? WHERE id = ?", JSON.stringify(buckets), account);
  }

  /** The most recently used accounts, newest first. */
  recent({ id, windowMs }: Meter, count: number, now: number): Balance[] {
    const query = "SELECT id, label, buckets FROM accounts WHERE meter = ? AND last > ? ORDER BY last DESC LIMIT ?";
    return this.db
      .all<{ id: string; label: string | null; buckets: string }>(query, id, now - windowMs, count)
      .map(({ id, label, buckets }) => ({ account: id, label, buckets: inWindow(buckets, windowMs, now) }));
  }

  /** Removes one batch of each meter's expired accounts. */
  prune(now: number): void {
    const query = "DELETE FROM accounts WHERE id IN (SELECT id FROM accounts WHERE meter = ? AND last <= ? LIMIT ?)";
    for (const { id, windowMs } of this.meters.values()) this.db.run(query, id, now - windowMs, PRUNED_AT_ONCE);
  }

  /** A little after the oldest account expires, so that accounts are pruned in batches. */
  get pruningDue(): number {
    const dueTimes = [...this.meters.values()].map(({ id, windowMs }) => {
      const oldest = this.db.first<{ last: number | null }>(
        "SELECT min(last) AS last FROM accounts WHERE meter = ?",
        id,
      );
      return (oldest?.last ?? Infinity) + windowMs + Math.min(HOUR, windowMs / 10);
    });
    return Math.ceil(Math.min(...dueTimes));
  }

  private stored(account: string): string | undefined {
    return this.db.first<{ buckets: string }>("SELECT buckets FROM accounts WHERE id = ?", account)?.buckets;
  }
}
