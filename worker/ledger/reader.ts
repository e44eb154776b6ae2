import type { DecisionPage } from "../../core/api/replies.ts";
import type { DecisionQuery } from "../../core/api/requests.ts";
import { IMPORT_SHARD, parseDecisionId } from "../../core/ledger/ids.ts";
import { type DecisionRecord, decisionRecord } from "../../core/ledger/records.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { mergedPage } from "../merged-pages.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import { gateObject } from "../objects/gate/stub.ts";
import type { Filter, Found } from "../objects/ledger/scan.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { Place } from "../objects/protocol.ts";

/** Lists a gate's shards. If `imported` is given, lists only the import shard (true) or only the others (false). */
export async function shardNames(env: Env, gate: string, imported?: boolean): Promise<string[]> {
  const names = (await gateObject(env, gate).shards()).map(({ shard }) => shard);
  return names.filter((shard) => imported === undefined || imported === (shard === IMPORT_SHARD));
}

/** Makes every shard sync with the gate object now. A shard that fails will catch up later by itself. */
export async function flushShards(env: Env, gate: string): Promise<void> {
  await Promise.allSettled((await shardNames(env, gate)).map((shard) => ledgerShard(env, { gate, shard }).flush()));
}

export function filterOf<Query extends { since?: string; until?: string }>(query: Query, key: Confinement): Filter {
  const time = (text?: string) => (text === undefined ? undefined : Date.parse(text));
  return { ...query, since: time(query.since), until: time(query.until), reader: key };
}

function recordOf(place: Place, { entry, label, prompt, transcript }: Found): DecisionRecord {
  const record = decisionRecord(place, entry, label, prompt);
  record.transcript ??= transcript;
  return record;
}

async function addAnswers(env: Env, gate: string, records: (DecisionRecord | undefined)[]): Promise<void> {
  const asked = records.filter((record) => record?.overrideable) as DecisionRecord[];
  if (asked.length === 0) return;
  const answers = await approvalObject(env, gate).answers(asked.map(({ id }) => id));
  for (const record of asked) record.answer = answers.get(record.id);
}

/** In the order of `ids`; undefined where the ledger has no such decision. */
export async function readDecisions(env: Env, gate: string, ids: string[]): Promise<(DecisionRecord | undefined)[]> {
  const records = new Array<DecisionRecord | undefined>(ids.length).fill(undefined);
  const wanted = ids.flatMap((id, position) => {
    const address = parseDecisionId(id);
    return address?.gate === gate ? { ...address, position } : [];
  });
  await Promise.all(
    [...Map.groupBy(wanted, ({ shard }) => shard)].map(async ([shard, rows]) => {
      const found = await ledgerShard(env, { gate, shard }).read(rows);
      for (const [index, { position }] of rows.entries()) {
        const item = found[index];
        if (item) records[position] = recordOf({ gate, shard }, item);
      }
    }),
  );
  await addAnswers(env, gate, records);
  return records;
}

/** Merges every shard's decisions by time. */
export async function pageDecisions(
  env: Env,
  gate: string,
  query: DecisionQuery,
  key: Confinement,
): Promise<DecisionPage> {
  const { order, limit, cursor, imported, ...conditions } = query;
  const filter = filterOf(conditions, key);
  const asked = { cursor, limit, newestFirst: order === "newest" };
  const { items, next } = await mergedPage(await shardNames(env, gate, imported), asked, async (shard, page) => {
    const { items, reached } = await ledgerShard(env, { gate, shard }).find(filter, page);
    return { items: items.map((item) => ({ ...item, shard, seq: item.entry.seq })), reached };
  });
  const decisions = items.map((item) => recordOf({ gate, shard: item.shard }, item));
  if (query.transcripts === false) for (const record of decisions) record.transcript = undefined;
  await addAnswers(env, gate, decisions);
  return { decisions, next };
}
