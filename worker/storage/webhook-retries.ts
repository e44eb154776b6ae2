import { HOUR, MINUTE } from "../time.ts";

const DELAYS_MS = [1000, 5000, MINUTE, 5 * MINUTE, 30 * MINUTE, 2 * HOUR, 6 * HOUR, 16 * HOUR, 20 * HOUR, 24 * HOUR];
/** Messages that failed together must not all come back together. */
const JITTER = 0.2;
const OVERLOADED = [429, 502, 504];
/** Caps Retry-After, so that a receiver's mistake cannot silence an alarm for long. */
const LONGEST_PAUSE_MS = HOUR;

/** How long a message waits after its try number `tries`, counted from 0. Undefined after the last. */
export function retryDelay(tries: number, random = Math.random): number | undefined {
  const delay = DELAYS_MS[tries];
  return delay && Math.round(delay * (1 + JITTER * random()));
}

/** How long to pause all messages after this reply: its Retry-After, or a short time if the receiver is overloaded. */
export function pauseAfter({ status, headers }: Response, tries: number, now: number): number {
  const header = headers.get("retry-after") ?? "";
  const asked = /^\d+$/.test(header) ? 1000 * Number(header) : Date.parse(header) - now;
  if (asked > 0) return Math.min(asked, LONGEST_PAUSE_MS);
  return OVERLOADED.includes(status) ? Math.min(DELAYS_MS[tries] ?? MINUTE, MINUTE) : 0;
}
