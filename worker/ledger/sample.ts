import type { SampleRequest } from "../../core/api/requests.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { formatDecisionId, newNonce } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import { ledgerShard } from "../storage/reach.ts";
import { filterOf, shardNames } from "./reader.ts";
import type { SampleUnit } from "./scan.ts";

/** About two million entries: what one request has the time and the subrequests to look at. */
const MAX_SCANS = 400;

type Point = Pick<SampleUnit, "at" | "says" | "parent"> & { id: string };

/** One drawn task's decisions. */
class Task {
  /** By call. */
  private readonly points = new Map<string, Point>();
  /** By id. A second stage may follow a repeat, which then has to come with it. */
  private readonly probing = new Map<string, Point>();

  add(id: string, { at, says, parent, call, namesProbe }: SampleUnit): void {
    const point = { id, at, says, parent };
    const chosen = this.points.get(call);
    if (!chosen || says > chosen.says || (says === chosen.says && at < chosen.at)) this.points.set(call, point);
    if (namesProbe) this.probing.set(id, point);
  }

  /** In order of time. A second stage is of no use without its first. */
  ids(): string[] {
    const points = [...this.points.values()].flatMap((point) => {
      if (point.parent === undefined) return point;
      const parent = this.probing.get(point.parent);
      return parent ? [parent, point] : [];
    });
    return [...new Set(points.sort((a, b) => a.at - b.at).map(({ id }) => id))];
  }
}

/**
 * Draws tasks uniformly, without a look at verdicts or labels: each gets a random rank, and the lowest are kept. A task
 * is a group, or else one call. Gives the ids of their decision points and of the checks that followed their probes.
 */
export async function drawSample(
  env: Env,
  gate: string,
  { size, ...range }: SampleRequest,
  key: Confinement,
): Promise<string[]> {
  const salt = newNonce();
  const filter = filterOf(range, key);
  let tasks = new Map<string, Task>();
  let highest = "g";
  const trim = () => {
    const lowest = [...tasks].sort(([a], [b]) => (a < b ? -1 : 1)).slice(0, size);
    tasks = new Map(lowest);
    highest = lowest[size - 1]?.[0] ?? highest;
  };
  let scans = 0;
  for (const shard of await shardNames(env, gate)) {
    let from: number | undefined;
    do {
      if (++scans > MAX_SCANS) {
        throw new Problem(
          "LimitExceeded",
          "too many entries to draw from: narrow the range with since and until",
          "since",
        );
      }
      const { items, reached } = await ledgerShard(env, { gate, shard }).units(filter, from);
      for (const unit of items) {
        const rank = sha256HexSync(salt + unit.task);
        if (rank > highest) continue;
        const task = tasks.get(rank) ?? new Task();
        tasks.set(rank, task);
        task.add(formatDecisionId({ gate, shard, seq: unit.seq, nonce: unit.nonce }), unit);
      }
      trim();
      from = reached?.seq;
    } while (from !== undefined);
  }
  const ids = [...tasks.values()].flatMap((task) => task.ids());
  if (ids.length > LIMITS.sampleDecisions) {
    const detail = `these tasks hold ${ids.length} decisions, and a sample at most ${LIMITS.sampleDecisions}`;
    throw new Problem("LimitExceeded", detail, "size");
  }
  return ids;
}
