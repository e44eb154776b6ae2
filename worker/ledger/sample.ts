import type { SampleSummary } from "../../core/api/replies.ts";
import type { SampleRequest } from "../../core/api/requests.ts";
import { formatDecisionId, parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import { gateObject } from "../objects/gate/stub.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { SampledCall } from "../objects/protocol.ts";
import { Draw } from "./draw.ts";
import { filterOf, shardNames } from "./reader.ts";

/** About two million entries: what one request has the time and the subrequests to look at. */
const MAX_SCANS = 400;

interface Drawn {
  tasks: number;
  ids: string[];
  calls: SampledCall[];
}

/**
 * Draws tasks uniformly, without a look at verdicts or labels. A task is a group, or else one call. Gives the ids of
 * their decision points and of the checks that followed their probes.
 */
export async function drawSample(
  env: Env,
  gate: string,
  { size, ...range }: SampleRequest,
  key: Confinement,
): Promise<Drawn> {
  const filter = filterOf(range, key);
  const draw = new Draw(size);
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
        draw.taskOf(unit)?.add({ ...unit, shard, id: formatDecisionId({ ...unit, gate, shard }) });
      }
      draw.trim();
      from = reached?.seq;
    } while (from !== undefined);
  }
  const { tasks, isCutShort } = draw;
  const ids = tasks.flatMap((task) => task.ids());
  if (isCutShort || ids.length > LIMITS.sampleDecisions) {
    const advice =
      isCutShort && tasks.length > 0 ? `draw about ${tasks.length}` : "draw fewer, or from a narrower range";
    const detail = `these tasks hold more than the ${LIMITS.sampleDecisions} decisions that a sample may: ${advice}`;
    throw new Problem("LimitExceeded", detail, "size");
  }
  return { tasks: tasks.length, ids, calls: tasks.flatMap((task) => task.calls()) };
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

/** How many of a sample's decisions have an answer for every candidate. */
export async function countAnswered(env: Env, gate: string, id: string): Promise<number> {
  const sample = await gateObject(env, gate).sample(id, 0, LIMITS.sampleDecisions);
  const addresses = sample?.ids.flatMap((decision) => parseDecisionId(decision) ?? []) ?? [];
  const counts = await Promise.all(
    [...Map.groupBy(addresses, ({ shard }) => shard)].map(([shard, own]) =>
      ledgerShard(env, { gate, shard }).countAnswered(own),
    ),
  );
  return counts.reduce((sum, count) => sum + count, 0);
}
