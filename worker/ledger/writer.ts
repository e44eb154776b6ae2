import type { AnyGate } from "../../core/gate/types.ts";
import { MAX_SHARDS_PER_REGION, type Region } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env, Invocation } from "../env.ts";
import {
  AT_REST,
  type Correction,
  type Draft,
  type EntryTexts,
  type Live,
  type ShardSettings,
  type Subject,
  sameLive,
} from "../objects/protocol.ts";
import { isRecent } from "../time.ts";
import { Backlog } from "./backlog.ts";
import { GroupCommit } from "./group-commit.ts";
import { shardsPerRegion } from "./regions.ts";

/** What a shard last said of a doer's state. */
interface Known {
  live: Live;
  /** The shard has this watch's test. */
  watch?: string;
  /** The gate's state was so at this time or later. −∞ if it is only a guess, which the shard must check. */
  asOf: number;
}

interface Route {
  settings: ShardSettings;
  commit: GroupCommit;
  /** By doer. */
  known: Map<string, Known>;
}

/** An isolate's way into one gate's ledger. */
export class LedgerWriter {
  private readonly gate: string;
  private readonly retentionDays: number;
  /** Set if the gate writes after the reply. */
  private readonly staleMs?: number;
  /** By shard. */
  private readonly routes = new Map<string, Route>();
  private readonly backlog = new Backlog({
    written: (shard, subjects, { lives, ageMs }, sentAt) => {
      for (const [position, subject] of subjects.entries()) {
        const live = lives[position];
        if (live) this.remember(shard, subject.doer, { live, watch: subject.watch, asOf: sentAt - ageMs });
      }
    },
    failed: (shard) => this.failed(shard),
  });
  private turn?: number;

  constructor(gate: string, { retentionDays, write, staleMs }: AnyGate["audit"]) {
    this.gate = gate;
    this.retentionDays = retentionDays;
    this.staleMs = write === "after" ? staleMs : undefined;
  }

  /** An isolate keeps to one of a region's shards, so that its batches stay large. */
  shardIn(env: Env, region: Region): string {
    this.turn ??= Math.floor(Math.random() * MAX_SHARDS_PER_REGION ** 2);
    return `${region}-${this.turn % shardsPerRegion(env)}`;
  }

  guess(shard: string, { doer }: Subject): Live {
    return this.routeTo(shard).known.get(doer)?.live ?? AT_REST;
  }

  /** Whether a decision that assumed `live` may be given before it is written. */
  mayDefer(shard: string, { doer, watch }: Subject, live: Live): boolean {
    if (this.staleMs === undefined) return false;
    const known = this.routeTo(shard).known.get(doer);
    if (!known || known.watch !== watch || !sameLive(known.live, live)) return false;
    return isRecent(known.asOf, this.staleMs) && this.backlog.hasRoom;
  }

  /** Gives what the decision's id has in place of a seq. */
  defer(invocation: Invocation, shard: string, subject: Subject, draft: (late: string) => EntryTexts): string {
    Backlog.resume(invocation);
    return this.backlog.add(invocation, this.routeTo(shard).settings, subject, draft);
  }

  /** Gives the entry's seq, unless the decision must be made again. */
  async append(invocation: Invocation, shard: string, draft: Draft): Promise<number | Correction> {
    Backlog.resume(invocation);
    const sentAt = Date.now();
    try {
      const receipt = await this.routeTo(shard).commit.append(invocation, draft);
      if (typeof receipt === "number") return receipt;
      if ("live" in receipt) {
        this.remember(shard, draft.doer, { live: receipt.live, asOf: -Infinity });
        return receipt;
      }
      this.remember(shard, draft.doer, { live: draft.assumed, watch: draft.watch, asOf: sentAt - receipt.ageMs });
      return receipt.seq;
    } catch (error) {
      this.failed(shard);
      throw error;
    }
  }

  private routeTo(shard: string): Route {
    let route = this.routes.get(shard);
    if (!route) {
      const settings = { gate: this.gate, shard, retentionDays: this.retentionDays, staleMs: this.staleMs };
      route = { settings, commit: new GroupCommit(settings), known: new Map() };
      this.routes.set(shard, route);
    }
    return route;
  }

  /** Replies may overtake each other, but whichever is kept is trusted only for its own age. */
  private remember(shard: string, doer: string, state: Known): void {
    const { known } = this.routeTo(shard);
    if (known.size >= LIMITS.doers && !known.has(doer)) known.clear();
    known.set(doer, state);
  }

  /** Later checks write first, and to the region's next shard. */
  private failed(shard: string): void {
    for (const known of this.routeTo(shard).known.values()) known.asOf = -Infinity;
    this.turn = Number(shard.slice(shard.lastIndexOf("-") + 1)) + 1;
  }
}
