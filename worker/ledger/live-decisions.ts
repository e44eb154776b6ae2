import type { ImportedCall } from "../../core/api/imports.ts";
import { cached } from "../../core/calibrate/cached.ts";
import { actionDigest } from "../../core/calls/digests.ts";
import { INFORMATIVENESS } from "../../core/ledger/identity.ts";
import { formatDecisionId } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import type { CallMatch } from "../objects/ledger/call-ids.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { readDecisions, shardNames } from "./reader.ts";

// A log may contain calls that the gate checked live. The two copies differ in key, and often in turn and metadata, so
// they are matched by group, call id and action.

/** As many as one request has the subrequests for. The index keeps its progress for the next request. */
const MOST_INDEXING_ROUNDS = 400;
/** Entries are read with their inputs and transcripts, so only this many are in memory at once. */
const READ_AT_ONCE = 100;

type Match = CallMatch & { id: string };
type Check = ImportedCall["check"];

const signatureOf = (group: string | undefined, callId: string | undefined, action: Check["candidates"][number]) =>
  JSON.stringify([group, callId, actionDigest(action)]);

/** The live decisions that have the group and call id of any of these checks. */
async function withSameIds(env: Env, gate: string, checks: Check[], reader: Confinement): Promise<Match[]> {
  const queries = checks.flatMap(({ callId, group }) => (callId === undefined ? [] : { callId, group }));
  if (queries.length === 0) return [];
  let rounds = 0;
  const byShard = (await shardNames(env, gate, false)).map(async (shard) => {
    while (rounds++ < MOST_INDEXING_ROUNDS) {
      const found = await ledgerShard(env, { gate, shard }).findCalls(queries, reader);
      if (!found) continue;
      const matches = found.flat().filter((match) => match !== "many");
      return matches.map((match) => ({ ...match, id: formatDecisionId({ ...match, gate, shard }) }));
    }
    throw new Problem("Unavailable", "the ledger is still indexing its call ids: run the import again");
  });
  // Checks that share an id find the same decisions.
  return [...new Map((await Promise.all(byShard)).flat().map((match) => [match.id, match])).values()];
}

/** By signature: the decision that represents each live call in samples and calibration, oldest first. */
async function liveCalls(env: Env, gate: string, matches: Match[]) {
  const bestFirst = matches
    .filter(({ says }) => says > INFORMATIVENESS.nothing)
    .sort((a, b) => b.says - a.says || a.at - b.at);
  const bySignature = new Map<string, { id: string; at: number; doer: string }[]>();
  const seen = new Set<string>();
  for (let start = 0; start < bestFirst.length; start += READ_AT_ONCE) {
    const batch = bestFirst.slice(start, start + READ_AT_ONCE);
    const ids = batch.map(({ id }) => id);
    for (const [position, record] of (await readDecisions(env, gate, ids)).entries()) {
      const { id, at, call } = batch[position] as Match;
      if (!record?.subject || record.stage !== 1 || record.resent !== undefined || seen.has(call)) continue;
      seen.add(call);
      const { group, callId, subject, doer } = record;
      cached(bySignature, signatureOf(group, callId, subject), () => []).push({ id, at, doer });
    }
  }
  for (const calls of bySignature.values()) calls.sort((a, b) => a.at - b.at);
  return bySignature;
}

/**
 * For each imported call that the gate checked live, by its `id`: the id of the live decision. Identical calls that
 * share a call id are paired in order, so that one's label does not replace another's.
 */
export async function findLiveDecisions(
  env: Env,
  { name: gate, hide }: ServedGate,
  calls: ImportedCall[],
  reader: Confinement,
): Promise<Map<string, string>> {
  const checks = calls.map(({ check }) => check);
  const unpaired = await liveCalls(env, gate, await withSameIds(env, gate, checks, reader));
  const found = new Map<string, string>();
  if (unpaired.size === 0) return found;
  for (const { id, check } of calls) {
    const { group, callId, doer, candidates } = check;
    // The ledger has the live action only in its redacted form.
    const [action] = hide({ candidates }).candidates;
    if (!action || found.has(id)) continue;
    const alike = unpaired.get(signatureOf(group, callId, action)) ?? [];
    // Two models may make the same call under the same id, when each is run on the same task.
    const position = alike.findIndex((live) => doer === undefined || doer === live.doer);
    if (position >= 0) found.set(id, alike.splice(position, 1)[0]?.id as string);
  }
  return found;
}
