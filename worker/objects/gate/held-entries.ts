import { messageOf } from "../../../core/errors.ts";
import type { DecisionHead, EntryHead } from "../../../core/ledger/entries.ts";
import { log } from "../../log.ts";
import type { Database } from "../../storage/database.ts";
import { SPEC_VERSION, type SyncRequest } from "../protocol.ts";
import { DriftMonitor } from "./drift-monitor.ts";
import { readShard, unseenEntries } from "./shard-heads.ts";

interface Held {
  request: SyncRequest;
  decisions: DecisionHead[];
}

/**
 * Whether `next` includes all the entries of `earlier`. If not, `earlier` is counted first, to reveal any chain break.
 */
function continues(next: SyncRequest, earlier: SyncRequest): boolean {
  const last = earlier.entries.at(-1);
  return next.shard === earlier.shard && next.entries.some(({ seq, hash }) => seq === last?.seq && hash === last.hash);
}

/**
 * Decisions from quiet shards, buffered in memory to be counted in one batch. None of them could change the gate's
 * state. Shards resend them until they are counted, so a restart loses nothing.
 */
export class HeldEntries {
  /** By shard. */
  private readonly held = new Map<string, Held>();

  constructor(private readonly db: Database) {}

  has(shard: string): boolean {
    return this.held.has(shard);
  }

  /** Buffers the request. Returns false if it must be counted now. */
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

  /** Passes each buffered request to `count`, except one whose entries `successor` sends again. */
  drain(successor: SyncRequest | undefined, count: (request: SyncRequest) => void): void {
    for (const [shard, { request }] of this.held) {
      this.held.delete(shard);
      try {
        if (!successor || !continues(successor, request)) count(request);
      } catch (error) {
        // The shard will resend them, and a full disk must not make the gate's status unreadable.
        log("error", "sync.failed", { gate: request.gate, shard, cause: messageOf(error) });
      }
    }
  }

  /** The score test changes only at the end of a block. A latched threshold changes with every decision. */
  private isUnmovedBy(key: string, scores: number): boolean {
    const monitor = DriftMonitor.load(this.db, key);
    if (!monitor || monitor.state.latched || monitor.spec.version !== SPEC_VERSION) return false;
    const { block = 1 } = monitor.spec.test;
    return (monitor.state.scores.observed % block) + scores < block;
  }
}
