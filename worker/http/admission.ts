import type { MiddlewareHandler } from "hono";
import type { Principal } from "./principal.ts";
import { Problem } from "./problem.ts";

// An isolate that outgrows its 128 MB is ended, with every request in it. So requests are let in by the memory that
// they are likely to hold while they wait.

const MIB = 2 ** 20;
const BUDGET = 64 * MIB;
/** A request that needs more is let in where this much would be, and then leaves others only `ALWAYS_LEFT`. */
const LARGE = 36 * MIB;
const ALWAYS_LEFT = 4 * MIB;
/** More would end an isolate that had nothing else to do. */
const MOST_FOR_ONE = 96 * MIB;
const PER_REQUEST = 32 * 1024;
/** A key may hold this many times what is still free. However many keys flood, some is left for the next. */
const SHARE = 2;
/** While it is another key's turn, a key may begin only ordinary checks once it holds this. */
const WHILE_OWED = 8 * MIB;
const OWED_FOR_MS = 3000;
/** A key that has still found no room by then goes to the back of the line. */
const TURN_MS = 5000;
const ORDINARY = 2 * PER_REQUEST;
/** The runtime ends a request 30 seconds after its caller has gone, without letting it clean up. */
const ABANDONED_AFTER_MS = 120_000;

const open = new Set<Reservation>();
const heldByKey = new Map<string, number>();
let held = 0;
/**
 * Keys that were refused with nothing under way, oldest first. Without turns, a key that always has a large request
 * ready could keep another's out for good.
 */
const owed = new Map<string, { bytes: number; refusedAt: number; turnBegan?: number }>();

function nextInTurn(): string | undefined {
  for (const [key, { turnBegan = Date.now(), ...refusal }] of owed) {
    const isWaiting = Math.abs(Date.now() - refusal.refusedAt) < OWED_FOR_MS;
    if (isWaiting && Math.abs(Date.now() - turnBegan) < TURN_MS) {
      owed.set(key, { ...refusal, turnBegan });
      return key;
    }
    owed.delete(key);
    if (isWaiting) owed.set(key, refusal);
  }
  return undefined;
}

/** The memory that is set aside for one request. */
export class Reservation {
  /** Ends the request, if it is still waiting for its body when its memory is given to another. */
  onAbandoned?: () => void;
  private readonly since = Date.now();
  private readonly mustYield: boolean;
  /** The request's own body, and its session's state. */
  private readonly parts = { body: 0, session: 0 };
  private size = 0;

  constructor(private readonly key: string) {
    this.mustYield = (nextInTurn() ?? key) !== key;
  }

  /** Throws a 429 if the key has had its share, and a 503 if others hold too much. */
  claim(part: keyof Reservation["parts"], bytes: number): void {
    this.parts[part] = bytes;
    const needed = PER_REQUEST + this.parts.body + this.parts.session;
    if (needed > MOST_FOR_ONE) {
      const advice = "Send less, or lists in place of objects whose keys all differ or are numbers";
      throw new Problem(
        "LimitExceeded",
        `the JSON would take about ${Math.round(needed / MIB)} MiB of memory, over the limit of ${MOST_FOR_ONE / MIB}. ${advice}`,
      );
    }
    const more = Math.min(needed, LARGE) - this.size;
    if (!this.fits(more)) {
      for (const other of open) {
        if (Math.abs(Date.now() - other.since) < ABANDONED_AFTER_MS) break;
        if (other === this) continue;
        other.release();
        other.onAbandoned?.();
      }
      if (!this.fits(more)) throw this.refuse(more);
    }
    if (this.size + more >= (owed.get(this.key)?.bytes ?? Infinity)) owed.delete(this.key);
    open.add(this);
    this.resize(Math.max(this.size + more, Math.min(needed, this.size + BUDGET - held - ALWAYS_LEFT)));
  }

  release(): void {
    open.delete(this);
    this.resize(0);
  }

  private get heldByKey(): number {
    return heldByKey.get(this.key) ?? 0;
  }

  private fits(more: number): boolean {
    const cap = this.mustYield && this.size + more > ORDINARY ? WHILE_OWED : Infinity;
    return more <= 0 || this.heldByKey + more <= Math.min(cap, SHARE * (BUDGET - held - more));
  }

  private resize(size: number): void {
    heldByKey.set(this.key, this.heldByKey + size - this.size);
    held += size - this.size;
    this.size = size;
  }

  private refuse(more: number): Problem {
    const { key, size } = this;
    if (this.heldByKey > size) {
      return new Problem("RateLimited", `the key "${key}" has too much under way at once`).retryAfter(1);
    }
    owed.set(key, { ...owed.get(key), bytes: size + more, refusedAt: Date.now() });
    return new Problem("Unavailable", "the worker has no memory to spare just now");
  }
}

export const admit: MiddlewareHandler<{ Variables: { principal: Principal; reservation: Reservation } }> = async (
  c,
  next,
) => {
  const reservation = new Reservation(c.get("principal").id);
  c.set("reservation", reservation);
  const answered = next().finally(() => reservation.release());
  // A caller that hangs up must not strand memory, a held move or token, or the checks that wait on its write. A GET
  // holds none of those, and may be a long poll.
  if (c.req.method !== "GET" && c.req.method !== "HEAD") c.executionCtx.waitUntil(answered);
  await answered;
};
