import { messageOf } from "../../../core/errors.ts";
import type { DecisionHead, EntryHead } from "../../../core/ledger/entries.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { SPEC_VERSION, type SyncRequest } from "../protocol.ts";
import { readShard, unseenEntries } from "./shard-heads.ts";
import { Watch } from "./watch.ts";

interface Held {
  request: SyncRequest;
  decisions: DecisionHead[];
}

/** Whether `next` brings all that `earlier` did. If not, counting `earlier` first lets a break in the chain show. */
function continues(next: SyncRequest, earlier: SyncRequest): boolean {
  const last = earlier.entries.at(-1);
  return next.shard === earlier.shard && next.entries.some(({ seq, hash }) => seq === last?.seq && hash === last.hash);
}

/**
 * Decisions from quiet shards that wait in memory to be counted in one lot. None of them could change the gate's state,
 * and their shards send them until they are counted, so a restart loses nothing.
 */
export class HeldEntries {
  /** By shard. */
  private readonly held = new Map<string, Held>();

  constructor(private readonly db: Database) {}

  has(shard: string): boolean {
    return this.held.has(shard);
  }

  /** False if the request must be dealt with now. */
  hold(request: SyncRequest): boolean {
    if (!request.mayHold || request.entries.length === 0 || request.labelled.length > 0) return false;
    const record = readShard(this.db, request.shard);
    const earlier = this.held.get(request.shard)?.request;
    if (!record || (earlier && !continues(request, earlier))) return false;
    const { unseen, broken } = unseenEntries(record, request);
    const decisions = unseen.map(({ head }): EntryHead => JSON.parse(head));
    if (broken || unseen.length === 0 || !decisions.every((head) => head.kind === "decision")) return false;

    const others = [...this.held.values()].filter((held) => held.request !== earlier);
    const waiting = [...decisions, ...others.flatMap((held) => held.decisions)];
    for (const key of new Set(decisions.flatMap(({ watch }) => watch ?? []))) {
      const scores = waiting.filter(({ watch, score }) => watch === key && score !== undefined).length;
      if (!this.isUnmovedBy(key, scores)) return false;
    }
    this.held.set(request.shard, { request, decisions });
    return true;
  }

  /** Hands each held request to `count`, but for one whose entries `successor` brings again. */
  drain(successor: SyncRequest | undefined, count: (request: SyncRequest) => void): void {
    for (const [shard, { request }] of this.held) {
      this.held.delete(shard);
      try {
        if (!successor || !continues(successor, request)) count(request);
      } catch (error) {
        // The shard sends them again, and a full disk must not hide the gate's status.
        log("error", "sync.failed", { gate: request.gate, shard, cause: messageOf(error) });
      }
    }
  }

  /** The score test moves only at the end of a block, and a latched threshold with every decision. */
  private isUnmovedBy(key: string, scores: number): boolean {
    const watch = Watch.load(this.db, key);
    if (!watch || watch.state.latched || watch.spec.version !== SPEC_VERSION) return false;
    const { block = 1 } = watch.spec.test;
    return (watch.state.scores.observed % block) + scores < block;
  }
}
