import type { SampleSummary } from "../../core/api/replies.ts";
import type { SampleRequest } from "../../core/api/requests.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { formatDecisionId, newNonce } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import { gateObject, ledgerShard } from "../storage/reach.ts";
import type { SampledCall } from "./protocol.ts";
import { filterOf, shardNames } from "./reader.ts";
import type { SampleUnit } from "./scan.ts";

/** About two million entries: what one request has the time and the subrequests to look at. */
const MAX_SCANS = 400;

const PASSES_KEPT = 10;

type Point = SampleUnit & { id: string; shard: string };

interface Drawn {
  ids: string[];
  calls: SampledCall[];
}

/** One drawn task's decisions. */
class Task {
  /** By call. */
  private readonly points = new Map<string, Point>();
  /** By id. A second stage may follow a repeat, which then has to come with it. */
  private readonly probing = new Map<string, Point>();
  /** By call. Any of them may be the one that ran. */
  private readonly certified = new Map<string, Point[]>();

  add(point: Point): void {
    const { id, at, says, call, namesProbe } = point;
    const chosen = this.points.get(call);
    if (!chosen || says > chosen.says || (says === chosen.says && at < chosen.at)) this.points.set(call, point);
    const passes = this.certified.get(call) ?? [];
    if (point.certified !== undefined && passes.length < PASSES_KEPT) this.certified.set(call, [...passes, point]);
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

  /** Each call's certified repeats, and the decision that ended it: its second stage, if one followed a PROBE. */
  calls(): SampledCall[] {
    const points = [...this.points.values()].sort((a, b) => b.at - a.at);
    const followed = new Map(points.map((point) => [this.probing.get(point.parent ?? "")?.call, point]));
    return points.flatMap((first) => {
      const { watch, doer, task, parent, verdict, call, at } = first;
      if (parent !== undefined || watch === undefined) return [];
      const last = (verdict === "PROBE" && followed.get(call)) || first;
      const repeats = this.certified.get(call)?.filter((repeat) => repeat.watch === watch) ?? [];
      return [...new Set([last, ...repeats])].map(({ shard, seq, certified }) => ({
        shard,
        seq,
        watch,
        doer,
        task,
        call,
        at,
        certified,
      }));
    });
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
): Promise<Drawn> {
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
        task.add({ ...unit, shard, id: formatDecisionId({ gate, shard, seq: unit.seq, nonce: unit.nonce }) });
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
  return { ids, calls: [...tasks.values()].flatMap((task) => task.calls()) };
}

/** Has the gate object keep a sample, and then tells it of the labels that came before that. */
export async function keepSample(env: Env, gate: string, summary: SampleSummary, { ids, calls }: Drawn): Promise<void> {
  await gateObject(env, gate).keepSample(summary, ids, calls);
  // A shard that fails only leaves its calls unlabelled, which counts against the gate.
  await Promise.allSettled(
    [...Map.groupBy(calls, ({ shard }) => shard)].map(async ([shard, own]) => {
      const labels = await ledgerShard(env, { gate, shard }).labelsOf(own.map(({ seq }) => seq));
      if (labels.length > 0) await gateObject(env, gate).keepLabels(shard, labels);
    }),
  );
}
