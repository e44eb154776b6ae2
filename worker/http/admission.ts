import type { MiddlewareHandler } from "hono";
import type { Principal } from "./principal.ts";
import { Problem } from "./problem.ts";

// An isolate that exceeds 128 MB is terminated, along with all of its requests. So each request reserves the memory
// that it is likely to use, and is refused if there is no room.

const MIB = 2 ** 20;
const BUDGET = 64 * MIB;
/** A larger request is admitted as if it needed only this much. It then reserves up to all but `ALWAYS_LEFT`. */
const LARGE = 36 * MIB;
const ALWAYS_LEFT = 4 * MIB;
/** A request that needs more would crash even an idle isolate. */
const MOST_FOR_ONE = 96 * MIB;
const PER_REQUEST = 32 * 1024;
/** A key may reserve this many times the memory that remains free, so there is always some left for another key. */
const SHARE = 2;
/** While another key has priority, a key that has reserved this much may start only ordinary checks. */
const WHILE_YIELDING = 8 * MIB;
const WAITS_FOR_MS = 3000;
/** A key that finds no room after having priority for this long goes to the back of the queue. */
const PRIORITY_MS = 5000;
const ORDINARY = 2 * PER_REQUEST;
/** The runtime ends a request 30 seconds after its caller disconnects, without letting it clean up. */
const ABANDONED_AFTER_MS = 120_000;

const open = new Set<MemoryReservation>();
const heldByKey = new Map<string, number>();
let held = 0;
/**
 * Keys that were refused while they had no other request running, oldest first. The first one has priority. Without
 * this queue, a key that always has a large request ready could starve the others.
 */
const waiting = new Map<string, { bytes: number; refusedAt: number; prioritySince?: number }>();

function priorityKey(): string | undefined {
  for (const [key, { prioritySince = Date.now(), ...refusal }] of waiting) {
    const isWaiting = Math.abs(Date.now() - refusal.refusedAt) < WAITS_FOR_MS;
    if (isWaiting && Math.abs(Date.now() - prioritySince) < PRIORITY_MS) {
      waiting.set(key, { ...refusal, prioritySince });
      return key;
    }
    waiting.delete(key);
    if (isWaiting) waiting.set(key, refusal);
  }
  return undefined;
}

/** The memory that is set aside for one request. */
export class MemoryReservation {
  /** Called when the memory is reclaimed, to end a request that is still waiting for its body. */
  onAbandoned?: () => void;
  private readonly since = Date.now();
  private readonly mustYield: boolean;
  /** The request's own body, and its session's state. */
  private readonly parts = { body: 0, session: 0 };
  private size = 0;

  constructor(private readonly key: string) {
    this.mustYield = (priorityKey() ?? key) !== key;
  }

  /** Throws a 429 if the key has used its share, and a 503 if other keys are using too much. */
  reserve(part: keyof MemoryReservation["parts"], bytes: number): void {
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
    if (this.size + more >= (waiting.get(this.key)?.bytes ?? Infinity)) waiting.delete(this.key);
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
    const cap = this.mustYield && this.size + more > ORDINARY ? WHILE_YIELDING : Infinity;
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
      return new Problem(
        "RateLimited",
        `the key "${key}" has too much under way at once. Send fewer or smaller requests at a time`,
      ).retryAfter(1);
    }
    waiting.set(key, { ...waiting.get(key), bytes: size + more, refusedAt: Date.now() });
    return new Problem("Unavailable", "the worker has no memory to spare just now. Try again in a second");
  }
}

export const admit: MiddlewareHandler<{ Variables: { principal: Principal; memory: MemoryReservation } }> = async (
  c,
  next,
) => {
  const memory = new MemoryReservation(c.get("principal").id);
  c.set("memory", memory);
  const answered = next().finally(() => memory.release());
  // Finish the request even if the caller disconnects. Otherwise it could leave memory, a move or a token reserved, or
  // stall the checks that share its write. A GET reserves none of those for long, and may be a long poll.
  if (c.req.method !== "GET" && c.req.method !== "HEAD") c.executionCtx.waitUntil(answered);
  await answered;
};
