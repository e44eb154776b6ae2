import { DAY, HOUR } from "../time.ts";
import type { Database } from "./database.ts";

export const SUMS_TABLE = "CREATE TABLE sums (day INTEGER PRIMARY KEY, total TEXT NOT NULL, hours TEXT NOT NULL)";
export const SUMS_KEPT_MS = 400 * DAY;

/** Limits on the total length of keys. Callers choose action names, and a day's row must stay under 2 MB. */
const ROOM = { hour: 16_000, day: 64_000 };

/** Counts, keyed by a `SumKey` as JSON. */
export type Sums = Record<string, number>;
/** By hours since 1970. */
export type ByHour = Record<number, Sums>;
export type SumKey = [what: string, reasonCode?: string, rule?: string | null, action?: string | null];

/** Whole hours, in milliseconds. `until` is exclusive. */
export interface Period {
  since: number;
  until: number;
}

export function addAt(byHour: ByHour, at: number, key: SumKey, amount = 1): void {
  const hour = Math.floor(at / HOUR);
  const sums = byHour[hour] ?? {};
  const text = JSON.stringify(key);
  sums[text] = (sums[text] ?? 0) + amount;
  byHour[hour] = sums;
}

/**
 * Once `room` is used up, new keys lose their action. The rest of a key comes from the gate's code, so it is bounded.
 */
export function addSums(sums: Sums, more: Sums, room = Infinity): Sums {
  let left = room === Infinity ? room : Object.keys(sums).reduce((rest, key) => rest - key.length, room);
  for (const [key, amount] of Object.entries(more)) {
    const isNew = sums[key] === undefined;
    if (isNew) left -= key.length;
    const kept = isNew && left < 0 ? withoutAction(key) : key;
    sums[kept] = (sums[kept] ?? 0) + amount;
  }
  return sums;
}

function withoutAction(key: string): string {
  const parts: SumKey = JSON.parse(key);
  return parts.length === 4 ? JSON.stringify(parts.with(3, null)) : key;
}

export function addHours(byHour: ByHour, more: ByHour): ByHour {
  for (const [hour, sums] of Object.entries(more)) byHour[+hour] = addSums(byHour[+hour] ?? {}, sums, ROOM.hour);
  return byHour;
}

function addWithin(total: Sums, byHour: ByHour, { since, until }: Period): void {
  for (const [hour, sums] of Object.entries(byHour))
    if (+hour * HOUR >= since && +hour * HOUR < until) addSums(total, sums);
}

/** Stores one row for each day. The row includes the day's total, so reading a whole day need not add up its hours. */
export function storeSums(db: Database, byHour: ByHour): void {
  const days = Map.groupBy(Object.entries(byHour), ([hour]) => Math.floor((+hour * HOUR) / DAY));
  for (const [day, added] of days) {
    const row = db.first<{ total: string; hours: string }>("SELECT total, hours FROM sums WHERE day = ?", day);
    const total = added.reduce((all, [, sums]) => addSums(all, sums, ROOM.day), JSON.parse(row?.total ?? "{}"));
    const hours = addHours(JSON.parse(row?.hours ?? "{}"), Object.fromEntries(added));
    db.run("INSERT OR REPLACE INTO sums VALUES (?, ?, ?)", day, JSON.stringify(total), JSON.stringify(hours));
    if (!row) db.run("DELETE FROM sums WHERE day < ?", day - SUMS_KEPT_MS / DAY);
  }
}

/** `unstored` contains the recent totals that are not in the table yet. */
export function readSums(db: Database, period: Period, unstored: ByHour): Sums {
  const query = `SELECT day >= ?1 AND day + 1 <= ?2 AS isWhole, iif(day >= ?1 AND day + 1 <= ?2, total, hours) AS sums
    FROM sums WHERE day > ?1 - 1 AND day < ?2`;
  const rows = db.all<{ isWhole: number; sums: string }>(query, period.since / DAY, period.until / DAY);
  const total: Sums = {};
  for (const { isWhole, sums } of rows) {
    if (isWhole) addSums(total, JSON.parse(sums));
    else addWithin(total, JSON.parse(sums), period);
  }
  addWithin(total, unstored, period);
  return total;
}
