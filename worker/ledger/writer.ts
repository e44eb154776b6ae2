import { type Mark, type MarkPage, MarkSet } from "../../core/calls/marks.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { MAX_SHARDS_PER_REGION, type Region } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env, Invocation } from "../env.ts";
import { gateObject } from "../objects/gate/stub.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import {
  type Correction,
  DEFAULT_LIVE,
  type Draft,
  type EntryTexts,
  type Live,
  type Receipt,
  type Review,
  type Sender,
  type Subject,
  sameLive,
} from "../objects/protocol.ts";
import type { Count } from "../objects/slices.ts";
import { isRecent, MINUTE } from "../time.ts";
import { Backlog } from "./backlog.ts";
import { GroupCommit } from "./group-commit.ts";
import { shardsPerRegion } from "./regions.ts";

const ACCOUNTS_REMEMBERED = 10_000;

/** A doer's state, as a shard last reported it. */
interface Known {
  live: Live;
  /** The key of a drift monitor whose spec the shard already has. */
  watch?: string;
  /** The state was current at this time or later. −∞ means that it is a guess, which the shard must confirm. */
  asOf: number;
}

interface Route {
  settings: Sender;
  commit: GroupCommit;
  /** A separate queue for decisions that may need a new slice, so that other decisions do not wait for that. */
  sliceCommit: GroupCommit;
  /** The accounts for which the shard probably has a slice. */
  held: Set<string>;
  /** By doer. */
  known: Map<string, Known>;
  /** A copy of the shard's marks, for a gate that writes after the reply. It is never older than `known`. */
  marks: MarkSet;
}

/** Writes one isolate's decisions to one gate's ledger. */
export class LedgerWriter {
  private readonly retentionDays: number;
  /** Set if the gate writes after the reply. */
  private readonly staleMs?: number;
  /** By shard. */
  private readonly routes = new Map<string, Route>();
  private readonly backlog = new Backlog({
    written: (shard, subjects, { lives, ageMs, marks }, sentAt) => {
      this.copyMarks(shard, marks);
      for (const [position, subject] of subjects.entries()) {
        const live = lives[position];
        if (live) this.remember(shard, subject.doer, { live, watch: subject.watch, asOf: sentAt - ageMs });
      }
    },
    failed: (shard) => this.failed(shard),
  });
  private shardOffset?: number;
  private withholdingAt = -Infinity;

  constructor(
    private readonly gate: string,
    { retentionDays, write, staleMs }: AnyGate["audit"],
    private readonly review: Review | undefined,
  ) {
    this.retentionDays = retentionDays;
    this.staleMs = write === "after" ? staleMs : undefined;
  }

  /** An isolate sticks to one of a region's shards, so that its batches stay large. */
  shardIn(env: Env, region: Region): string {
    this.shardOffset ??= Math.floor(Math.random() * MAX_SHARDS_PER_REGION ** 2);
    return `${region}-${this.shardOffset % shardsPerRegion(env)}`;
  }

  guess(shard: string, { doer }: Subject): Live {
    return this.routeTo(shard).known.get(doer)?.live ?? DEFAULT_LIVE;
  }

  /** Whether a shard has recently reported that budgets or attempts are blocking calls. */
  get isWithholding(): boolean {
    return isRecent(this.withholdingAt, MINUTE);
  }

  /** Whether a decision that assumed `live`, and none of the `unmarked` marks, may be returned before it is written. */
  mayDefer(shard: string, { doer, watch }: Subject, live: Live, unmarked: string[]): boolean {
    if (this.staleMs === undefined) return false;
    const route = this.routeTo(shard);
    const known = route.known.get(doer);
    if (unmarked.some((mark) => route.marks.has(mark, Date.now()))) return false;
    if (!known || known.watch !== watch || !sameLive(known.live, live)) return false;
    return isRecent(known.asOf, this.staleMs) && this.backlog.hasRoom;
  }

  /** Queues an entry to be written later. Returns the `late` id that replaces the row number in the decision's id. */
  defer(invocation: Invocation, shard: string, subject: Subject, draft: (late: string) => EntryTexts): string {
    Backlog.resume(invocation);
    return this.backlog.add(invocation, this.routeTo(shard).settings, subject, draft);
  }

  /** Returns the entry's row number, or a correction if the decision must be made again. */
  async append(invocation: Invocation, shard: string, draft: Draft): Promise<number | Correction> {
    Backlog.resume(invocation);
    const sentAt = Date.now();
    try {
      const receipt = await this.send(invocation, this.routeTo(shard), draft);
      if (typeof receipt === "number") return receipt;
      if ("live" in receipt) {
        const { miscount } = receipt;
        if (miscount && "full" in miscount && miscount.isWithholding) this.withholdingAt = Date.now();
        this.remember(shard, draft.doer, { live: receipt.live, asOf: -Infinity });
        return receipt;
      }
      this.copyMarks(shard, receipt.marks);
      this.remember(shard, draft.doer, { live: draft.assumed, watch: draft.watch, asOf: sentAt - receipt.ageMs });
      return receipt.seq;
    } catch (error) {
      this.failed(shard);
      throw error;
    }
  }

  /** Sends marks to every shard. A shard that cannot be reached gets them with its next lease. */
  async broadcastMarks(env: Env, marks: Mark[]): Promise<void> {
    const { gate } = this;
    const shards = await gateObject(env, gate).addMarks(marks);
    await Promise.allSettled(shards.map((shard) => ledgerShard(env, { gate, shard }).addMarks(marks)));
    if (this.staleMs !== undefined) for (const route of this.routes.values()) route.marks.add(marks, Date.now());
  }

  private send(invocation: Invocation, route: Route, draft: Draft): Promise<Receipt> {
    return draft.count
      ? this.sendCounted(invocation, route, draft, draft.count)
      : route.commit.append(invocation, draft);
  }

  private async sendCounted(invocation: Invocation, route: Route, draft: Draft, count: Count): Promise<Receipt> {
    const { held } = route;
    const accounts = count.reservation.counters.map(({ account }) => account);
    if (accounts.every((account) => held.has(account) || count.full.includes(account))) {
      const receipt = await route.commit.append(invocation, draft);
      if (!(receipt as Correction).needsSlice) return receipt;
    }
    const receipt = await route.sliceCommit.append(invocation, { ...draft, mayWait: true });
    const { miscount } = receipt as Correction;
    const full = miscount && "full" in miscount ? miscount.full : count.full;
    if (held.size >= ACCOUNTS_REMEMBERED) held.clear();
    for (const account of accounts) {
      if (full.includes(account)) held.delete(account);
      else held.add(account);
    }
    return receipt;
  }

  private routeTo(shard: string): Route {
    let route = this.routes.get(shard);
    if (!route) {
      const { gate, retentionDays, staleMs, review } = this;
      const settings = { gate, shard, retentionDays, staleMs, review };
      const [commit, sliceCommit] = [new GroupCommit(settings), new GroupCommit(settings)];
      route = { settings, commit, sliceCommit, held: new Set(), known: new Map(), marks: new MarkSet() };
      this.routes.set(shard, route);
    }
    return route;
  }

  private copyMarks(shard: string, page: MarkPage): void {
    const { marks, settings } = this.routeTo(shard);
    marks.copy(page, Date.now());
    settings.marksSeen = page.cursor;
  }

  /** Replies may arrive out of order. That is safe, because each state is trusted only according to its own age. */
  private remember(shard: string, doer: string, state: Known): void {
    const { known } = this.routeTo(shard);
    if (known.size >= LIMITS.doers && !known.has(doer)) known.clear();
    known.set(doer, state);
  }

  /** After a failure, later checks write before replying, and use the region's next shard. */
  private failed(shard: string): void {
    for (const known of this.routeTo(shard).known.values()) known.asOf = -Infinity;
    this.shardOffset = Number(shard.slice(shard.lastIndexOf("-") + 1)) + 1;
  }
}
