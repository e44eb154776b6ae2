import type { DecisionPage } from "../../core/api/replies.ts";
import type { DecisionQuery } from "../../core/api/requests.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { type DecisionRecord, decisionRecord } from "../../core/ledger/records.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { mergedPage } from "../merged-pages.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import { gateObject } from "../objects/gate/stub.ts";
import type { Filter } from "../objects/ledger/scan.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";

export async function shardNames(env: Env, gate: string): Promise<string[]> {
  return (await gateObject(env, gate).shards()).map(({ shard }) => shard);
}

/** Has every shard send what it holds. One that cannot is left to catch up by itself. */
export async function flushShards(env: Env, gate: string): Promise<void> {
  await Promise.allSettled((await shardNames(env, gate)).map((shard) => ledgerShard(env, { gate, shard }).flush()));
}

export function filterOf<Query extends { since?: string; until?: string }>(query: Query, key: Confinement): Filter {
  const time = (text?: string) => (text === undefined ? undefined : Date.parse(text));
  return { ...query, since: time(query.since), until: time(query.until), reader: key };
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
        if (item) records[position] = decisionRecord({ gate, shard }, item.entry, item.label, item.prompt);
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
  const { order, limit, cursor, ...conditions } = query;
  const filter = filterOf(conditions, key);
  const asked = { cursor, limit, newestFirst: order === "newest" };
  const { items, next } = await mergedPage(await shardNames(env, gate), asked, async (shard, page) => {
    const { items, reached } = await ledgerShard(env, { gate, shard }).find(filter, page);
    const placed = items.map(({ entry, label, prompt }) => {
      return { shard, entry, label, prompt, seq: entry.seq, at: entry.at, bytes: entry.body.length };
    });
    return { items: placed, reached };
  });
  const decisions = items.map(({ shard, entry, label, prompt }) =>
    decisionRecord({ gate, shard }, entry, label, prompt),
  );
  await addAnswers(env, gate, decisions);
  return { decisions, next };
}
