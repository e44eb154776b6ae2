import type { Database } from "../../storage/database.ts";
import { HOUR } from "../../time.ts";
import type { Part } from "../protocol.ts";

/** Amounts that come within this share of a window are kept as one, which lapses with the last of them. */
const SLICE_SHARE = 0.01;
const PRUNED_AT_ONCE = 5000;

type Slice = [first: number, last: number, units: string];

interface Meter {
  id: number;
  windowMs: number;
}

function inWindow(stored: string | undefined, windowMs: number, now: number): Slice[] {
  const slices: Slice[] = stored === undefined ? [] : JSON.parse(stored);
  return slices.filter(([, last]) => now - last < windowMs);
}

function sum(slices: Slice[]): bigint {
  return slices.reduce((total, [, , units]) => total + BigInt(units), 0n);
}

/** Sums over rolling windows. An account is one row of bounded size, and goes once all of it has lapsed. */
export class Accounts {
  private readonly meters: Map<string, Meter>;

  constructor(private readonly db: Database) {
    const rows = db.all<Meter & { name: string }>("SELECT meter AS id, name, window_ms AS windowMs FROM meters");
    this.meters = new Map(rows.map(({ name, ...meter }) => [name, meter]));
  }

  /** A new window applies at once to what is still stored. Not for use within a transaction. */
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
    return sum(inWindow(this.stored(account), windowMs, now));
  }

  add(account: string, meter: Meter, label: string | null, units: bigint, now: number): Part {
    const slices = inWindow(this.stored(account), meter.windowMs, now);
    const open = slices.at(-1);
    const joins = open !== undefined && now - open[0] < SLICE_SHARE * meter.windowMs;
    const slice: Slice = joins ? open : [now, now, "0"];
    if (!joins) slices.push(slice);
    slice[1] = Math.max(slice[1], now);
    slice[2] = String(BigInt(slice[2]) + units);
    const query = "INSERT OR REPLACE INTO accounts VALUES (?, ?, ?, ?, ?)";
    this.db.run(query, account, meter.id, slice[1], label, JSON.stringify(slices));
    return [account, slice[0], String(units)];
  }

  /** Does nothing if the part has lapsed. */
  subtract([account, first, units]: Part): void {
    const slices: Slice[] = JSON.parse(this.stored(account) ?? "[]");
    const slice = slices.find(([began]) => began === first);
    if (!slice) return;
    slice[2] = String(BigInt(slice[2]) - BigInt(units));
    this.db.run("UPDATE accounts SET slices = ? WHERE id = ?", JSON.stringify(slices), account);
  }

  /** The accounts that were used last, newest first. */
  recent({ id, windowMs }: Meter, count: number, now: number): { label: string | null; used: bigint }[] {
    const query = "SELECT label, slices FROM accounts WHERE meter = ? AND last > ? ORDER BY last DESC LIMIT ?";
    return this.db
      .all<{ label: string | null; slices: string }>(query, id, now - windowMs, count)
      .map(({ label, slices }) => ({ label, used: sum(inWindow(slices, windowMs, now)) }));
  }

  /** Removes one lot of each meter's lapsed accounts. */
  prune(now: number): void {
    const query = "DELETE FROM accounts WHERE id IN (SELECT id FROM accounts WHERE meter = ? AND last <= ? LIMIT ?)";
    for (const { id, windowMs } of this.meters.values()) this.db.run(query, id, now - windowMs, PRUNED_AT_ONCE);
  }

  /** A little after the oldest account lapses, so that they go in lots. */
  get pruningDue(): number {
    const dues = [...this.meters.values()].map(({ id, windowMs }) => {
      const oldest = this.db.first<{ last: number | null }>(
        "SELECT min(last) AS last FROM accounts WHERE meter = ?",
        id,
      );
      return (oldest?.last ?? Infinity) + windowMs + Math.min(HOUR, windowMs / 10);
    });
    return Math.ceil(Math.min(...dues));
  }

  private stored(account: string): string | undefined {
    return this.db.first<{ slices: string }>("SELECT slices FROM accounts WHERE id = ?", account)?.slices;
  }
}
