import { toUnits } from "../../../core/controls/amounts.ts";
import { additionsOf } from "../../../core/controls/apply.ts";
import type { Counter } from "../../../core/controls/control.ts";
import { messageOf } from "../../../core/errors.ts";
import { newNonce } from "../../../core/ledger/ids.ts";
import type { Env } from "../../env.ts";
import type { Database } from "../../storage/database.ts";
import { wasInterrupted } from "../../storage/reach.ts";
import { isRecent } from "../../time.ts";
import { approvalObject } from "../approval/stub.ts";
import type { Memo, Place } from "../protocol.ts";
import {
  type Count,
  type Grant,
  type Leftover,
  type Miscount,
  type SliceName,
  type SliceRecord,
  sliceKey,
} from "../slices.ts";
import type { Chain } from "./chain.ts";
import { RecordedAmounts } from "./recorded-amounts.ts";

/** The shard times out this long before the worker would, so that the worker receives the reason. */
const MARGIN_MS = 500;

interface Slice extends SliceName, Pick<Counter, "limit" | "windowMs"> {
  bucket: number;
  left: bigint;
  askedAt: number;
  termMs: number;
  isWithholding: boolean;
}

export type ReservedAmounts = Pick<Memo, "counted" | "tried">;

/** Debits a decision's amounts. Returns undefined if only the approval object can tell whether they fit. */
export type Debiter = (count: Count) => { reserved: ReservedAmounts } | { miscount: Miscount } | undefined;

function debit(count: Count, slices: Map<string, Slice>): { reserved: ReservedAmounts } {
  const reserved: ReservedAmounts = {};
  for (const { account, amount, adds } of additionsOf(count.reservation, count.full)) {
    const [slice, units] = [slices.get(account), toUnits(amount)];
    if (!slice || slice.left < units) throw new Error("a slice does not hold what was granted");
    slice.left -= units;
    const kind = adds === "pass" ? "counted" : "tried";
    reserved[kind] = [...(reserved[kind] ?? []), [account, slice.bucket, String(units), slice.grant]];
  }
  return { reserved };
}

/**
 * The slices that a shard may spend. They are only in memory, so a new instance never spends an earlier instance's
 * slices. It works out from the ledger what is left of them.
 */
export class HeldSlices {
  /** The slice that may be debited, for each account. */
  private readonly open = new Map<string, Slice>();
  /** Finished slices that the approval object has not been told about, by `sliceKey`. */
  private readonly closed = new Map<string, Leftover>();
  /** Requests in progress, by grant id. Each resolves once the decisions that waited for it are written. */
  private readonly requests = new Map<string, Promise<void>>();
  /** For each account, the request in progress that asks for a new slice of it. */
  private readonly wanted = new Map<string, Promise<void>>();
  private readonly recorded: RecordedAmounts;

  constructor(
    private readonly env: Env,
    db: Database,
    private readonly chain: Chain,
  ) {
    this.recorded = new RecordedAmounts(db, chain);
  }

  /** Debits from the open slices. */
  readonly debit: Debiter = (count) => {
    for (const counter of count.reservation.counters) {
      if (count.full.includes(counter.account)) continue;
      const slice = this.withRoomFor(counter);
      if (!slice) return undefined;
      if (slice.isWithholding && count.statesOfCertified) return { miscount: { full: [], isWithholding: true } };
    }
    const goesOver = additionsOf(count.reservation, count.full).some(({ account }) => count.full.includes(account));
    return goesOver ? undefined : debit(count, this.open);
  };

  /** Asks the approval object to count these decisions, then calls `write` with a function that debits each once. */
  async request(place: Place, counts: Count[], write: (debit: Debiter) => Promise<void>): Promise<void> {
    const once = () => this.requestOnce(place, counts, write);
    // Retry with a new grant id, since the first request may have been granted. That slice is later refunded in full.
    const failure = await once().then((first) => (wasInterrupted(first?.error) ? once() : first));
    if (failure) await write(() => ({ miscount: { failure: messageOf(failure.error) } }));
  }

  /** Waits for requests in progress, if they may provide all the missing slices. Returns undefined otherwise. */
  expected(counts: Count[]): Promise<unknown> | undefined {
    const lacking = counts
      .flatMap(({ reservation }) => reservation.counters)
      .filter((counter) => !this.withRoomFor(counter));
    const requests = lacking.map(({ account }) => this.wanted.get(account));
    return requests.every(Boolean) ? Promise.all(requests) : undefined;
  }

  /** The unspent amount of each slice. With `closes`, the shard stops spending from them. */
  async leftOf(records: SliceRecord[], closes: boolean): Promise<string[]> {
    // This cannot deadlock: the approval object has already answered any request whose slice it asks about.
    await Promise.all(records.map(({ grant }) => this.requests.get(grant)));
    const openAs = ({ account, grant }: SliceName) =>
      this.open.get(account)?.grant === grant ? this.open.get(account) : undefined;
    return records.map((record) => {
      const slice = openAs(record);
      const left = String((slice ?? this.closed.get(sliceKey(record)))?.left ?? this.recorded.leftOf(record));
      if (closes && slice) this.open.delete(record.account);
      if (closes) this.closed.delete(sliceKey(record));
      return left;
    });
  }

  /** If this fails, the approval object recalls the slices when they expire. */
  async returnAll(place: Place): Promise<void> {
    for (const slice of this.open.values()) this.close(slice);
    if (this.closed.size > 0) await this.requestOnce(place, [], async () => {});
  }

  /** Call this when a write is rolled back, since the amounts in memory are then wrong. */
  forget(): void {
    this.open.clear();
    this.closed.clear();
  }

  private withRoomFor({ account, amount, limit, windowMs }: Counter): Slice | undefined {
    const slice = this.open.get(account);
    // During a deploy, a worker may have a different limit or window from the one that the slice was granted for.
    const isLive = slice?.limit === limit && slice.windowMs === windowMs && isRecent(slice.askedAt, slice.termMs);
    return isLive && slice.left >= toUnits(amount) ? slice : undefined;
  }

  private close(slice: Slice | undefined): void {
    if (!slice) return;
    const { grant, account, left } = slice;
    if (this.open.get(account) === slice) this.open.delete(account);
    this.closed.set(sliceKey(slice), { grant, account, left: String(left) });
  }

  private async requestOnce(
    { gate, shard }: Place,
    counts: Count[],
    write: (debit: Debiter) => Promise<void>,
  ): Promise<{ error: unknown } | undefined> {
    const counters = new Map(
      counts.flatMap(({ reservation }) => reservation.counters.map((each) => [each.account, each])),
    );
    const lacking = [...counters.values()].filter((each) => !this.withRoomFor(each) && !this.wanted.has(each.account));
    const wanted = lacking.map(({ account }) => account);
    const [grant, askedAt, { promise, resolve }] = [newNonce(), Date.now(), Promise.withResolvers<void>()];
    for (const account of wanted) {
      this.wanted.set(account, promise);
      this.close(this.open.get(account));
    }
    const returned = [...this.closed.values()];
    this.closed.clear();
    this.recorded.forgetIfUnused();
    this.requests.set(grant, promise);
    try {
      const request = { gate, shard, grant, since: this.chain.tip.seq, counts, wanted, returned };
      let reply: Grant;
      try {
        reply = await approvalObject(this.env, gate, -MARGIN_MS).grant(request);
      } catch (error) {
        return { error };
      }
      const { miscounts, isWithholding } = reply;
      const slices = new Map<string, Slice>();
      for (const { part, termMs } of reply.slices) {
        const [account, bucket, units] = part;
        const { limit, windowMs } = counters.get(account) as Counter;
        const left = BigInt(units);
        slices.set(account, { grant, account, bucket, left, limit, windowMs, askedAt, termMs, isWithholding });
      }
      await write((count) => {
        const miscount = miscounts[counts.indexOf(count)];
        if (miscount === null) return debit(count, slices);
        return { miscount: miscount ?? { failure: "it was not counted" } };
      });
      for (const slice of slices.values()) {
        this.close(slice.termMs > 0 ? this.open.get(slice.account) : slice);
        if (slice.termMs > 0) this.open.set(slice.account, slice);
      }
      return undefined;
    } finally {
      for (const account of wanted) this.wanted.delete(account);
      this.requests.delete(grant);
      resolve();
    }
  }
}
