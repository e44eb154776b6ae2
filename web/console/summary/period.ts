import type { Params } from "../address.ts";

const UNIT_MS: Record<string, number> = { h: 3_600_000, d: 86_400_000 };

export const USUAL_AGE = "7d";
export const AGES = [
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["90d", "Last 90 days"],
] as const;

/** In the URL, `since` is a time or an age such as 7d. An age is relative to when the link is opened. */
export function periodOf({ since = USUAL_AGE, until }: Params, now: number): Params {
  const [, amount, unit = ""] = /^(\d{1,4})([hd])$/.exec(since) ?? [];
  const end = Date.parse(until ?? "") || now;
  return { since: amount ? new Date(end - Number(amount) * (UNIT_MS[unit] as number)).toISOString() : since, until };
}
