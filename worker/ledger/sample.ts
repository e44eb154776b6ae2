import type { SampleSummary } from "../../core/api/replies.ts";
import type { SampleRequest } from "../../core/api/requests.ts";
import { formatDecisionId, IMPORT_SHARD, parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import { gateObject } from "../objects/gate/stub.ts";
import type { Filter } from "../objects/ledger/scan.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { SampledCall } from "../objects/protocol.ts";
import { iso } from "../time.ts";
import { Draw } from "./draw.ts";
import { LiveSpans } from "./live-spans.ts";
import { filterOf, shardNames } from "./reader.ts";

/** About two million entries, which is as many as one request has the time and subrequests to scan. */
const MAX_SCANS = 400;

interface Source {
  gate: string;
  byTask: boolean;
  isPooled: boolean;
}

interface Drawn {
  unit: "call" | "task";
  /** Whether the sample represents all the traffic under each calibration that it includes. */
  isFair: boolean;
  tasks: number;
  ids: string[];
  calls: SampledCall[];
}

/** Yields the decisions that match `filter`, one scan at a time. */
async function* scans(env: Env, gate: string, filter: Filter, shards: string[]) {
  let count = 0;
  for (const shard of shards) {
    let from: number | undefined;
    do {
      if (++count > MAX_SCANS) {
        throw new Problem(
          "LimitExceeded",
          "too many entries to draw from: narrow the range with since and until",
          "since",
        );
      }
      const { items, reached } = await ledgerShard(env, { gate, shard }).units(filter, from);
      yield items.map((point) => ({ ...point, shard, id: formatDecisionId({ ...point, gate, shard }) }));
      from = reached?.seq;
    } while (from !== undefined);
  }
}

/**
 * Draws calls uniformly, ignoring verdicts and labels. If the gate's limits count tasks, it draws whole tasks. The
 * result includes the second stages that followed any probes.
 */
async function draw(
  env: Env,
  { gate: name, byTask, isPooled }: Source,
  { size, imported, ...range }: SampleRequest,
  key: Confinement,
): Promise<Drawn> {
  const filter = filterOf(range, key);
  const unit = byTask ? "task" : "call";
  const shards = await shardNames(env, name, imported);
  // Imported calls come last, since a copy of a live call is drawn only if the live decision could not be.
  shards.sort((a, b) => Number(a === IMPORT_SHARD) - Number(b === IMPORT_SHARD));
  const hasImports = shards.includes(IMPORT_SHARD);
  const drawing = new Draw(size, byTask, hasImports);
  const live = new LiveSpans();
  for await (const points of scans(env, name, { ...filter, stage: "1" }, shards)) {
    for (const point of points) {
      if (hasImports && point.shard !== IMPORT_SHARD) live.add(point);
      if (!live.hasOriginalOf(point)) drawing.unitOf(point)?.add(point);
    }
    drawing.trim();
  }
  const { units, isCutShort } = drawing;
  const byParent = new Map(units.flatMap((drawn) => drawn.parents.map((id) => [id, drawn])));
  if (byParent.size > 0) {
    for await (const points of scans(env, name, { ...filter, stage: "2" }, shards)) {
      for (const point of points) byParent.get(point.parent as string)?.add(point);
    }
  }
  const ids = units.flatMap((drawn) => drawn.ids());
  if (isCutShort || ids.length > LIMITS.sampleDecisions) {
    const advice =
      isCutShort && units.length > 0 ? `draw about ${units.length}` : "draw fewer, or from a narrower range";
    const detail = `these ${unit}s contain more than a sample's limit of ${LIMITS.sampleDecisions} decisions: ${advice}`;
    throw new Problem("LimitExceeded", detail, "size");
  }
  const tasks = new Set(units.map(({ task }) => task)).size;
  const isFair = !key.sessions && key.actor === undefined && !(isPooled && (range.doer ?? key.doers));
  return { unit, isFair, tasks, ids, calls: units.flatMap((drawn) => drawn.calls()) };
}

/** Stores a sample in the gate object, and then sends it the labels that the sampled calls already had. */
async function keep(env: Env, gate: string, summary: SampleSummary, { ids, calls, isFair }: Drawn): Promise<void> {
  await gateObject(env, gate).keepSample(summary, ids, calls, isFair);
  // If a shard fails, its calls stay unlabelled. That is safe, since unlabelled calls count against the gate.
  await Promise.allSettled(
    [...Map.groupBy(calls, ({ shard }) => shard)].map(async ([shard, own]) => {
      const labels = await ledgerShard(env, { gate, shard }).labelsOf(own.map(({ seq }) => seq));
      if (labels.length > 0) await gateObject(env, gate).keepLabels({ gate, shard }, labels);
    }),
  );
}

/** Draws and stores a sample. Returns undefined if the range contains no decision. */
export async function takeSample(
  env: Env,
  source: Source,
  request: SampleRequest,
  identity: Pick<SampleSummary, "id" | "drawnBy" | "standing">,
  key: Confinement = {},
): Promise<SampleSummary | undefined> {
  const drawn = await draw(env, source, request, key);
  const { ids, unit, tasks } = drawn;
  if (ids.length === 0) return undefined;
  const summary = { ...identity, ...request, drawnAt: iso(Date.now()), count: ids.length, unit, tasks };
  await keep(env, source.gate, summary, drawn);
  return summary;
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
