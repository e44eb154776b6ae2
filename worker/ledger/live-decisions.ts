import type { ImportedCall } from "../../core/api/imports.ts";
import type { CallQuery } from "../../core/api/requests.ts";
import { cached } from "../../core/calibrate/cached.ts";
import { actionDigest } from "../../core/calls/digests.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import { callOf, INFORMATIVENESS } from "../../core/ledger/identity.ts";
import { formatDecisionId, IMPORT_SHARD } from "../../core/ledger/ids.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import type { CallMatch } from "../objects/ledger/call-ids.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { Place } from "../objects/protocol.ts";
import type { ServedGate } from "../served-gate.ts";
import { readDecisions, shardNames } from "./reader.ts";

// A log may contain calls that the gate checked live. The two copies differ in key, and often in turn and metadata, so
// they are matched by doer, group, call id and action.

/** As many as one request has the subrequests for. The index keeps its progress for the next request. */
const MOST_INDEXING_ROUNDS = 400;
/** Entries are read with their inputs and transcripts, so only this many are in memory at once. */
const READ_AT_ONCE = 100;

type Match = CallMatch & { id: string };
type Check = ImportedCall["check"];

type Named = Pick<Check, "callId" | "group" | "doer">;

interface LiveCall {
  id: string;
  at: number;
  hasContext: boolean;
  versions: Record<string, string | undefined>;
  wasValid: boolean;
}

/** As JSON. The doer must match, since each doer's calls are calibrated on separately and must all be there. */
const queryOf = ({ callId, group, doer = DEFAULT_DOER }: Named) => JSON.stringify({ callId, group, doer });

const signatureOf = (call: Named, action: Check["candidates"][number]) => queryOf(call) + actionDigest(action);

/** By query: the decisions in one shard that match it. */
async function matchesIn(env: Env, place: Place, queries: string[], reader: Confinement, budget: { rounds: number }) {
  const parsed = queries.map((query): CallQuery => JSON.parse(query));
  const withId = (match: CallMatch): Match => ({ ...match, id: formatDecisionId({ ...match, ...place }) });
  while (budget.rounds-- > 0) {
    const found = await ledgerShard(env, place).findCalls(parsed, reader);
    if (found)
      return new Map(found.map((own, position) => [queries[position], own === "many" ? own : own.map(withId)]));
  }
  throw new Problem("Unavailable", "the ledger is still indexing its call ids: send this again");
}

/** By signature: the decision that represents each live call in samples and calibration, oldest first. */
async function liveCalls(env: Env, gate: string, matches: Match[]) {
  const bestFirst = matches
    .filter(({ says }) => says > INFORMATIVENESS.nothing)
    .sort((a, b) => b.says - a.says || a.at - b.at);
  const bySignature = new Map<string, LiveCall[]>();
  const seen = new Set<string>();
  for (let start = 0; start < bestFirst.length; start += READ_AT_ONCE) {
    const batch = bestFirst.slice(start, start + READ_AT_ONCE);
    const ids = batch.map(({ id }) => id);
    for (const [position, record] of (await readDecisions(env, gate, ids)).entries()) {
      const { id, at, call } = batch[position] as Match;
      if (!record?.subject || record.stage !== 1 || record.resent !== undefined || seen.has(call)) continue;
      seen.add(call);
      const { subject, request, valid } = record;
      const inputs = { hasContext: request?.context !== undefined, versions: request?.versions ?? {} };
      const wasValid = valid?.includes(true) ?? false;
      cached(bySignature, signatureOf(record, subject), () => []).push({ id, at, ...inputs, wasValid });
    }
  }
  for (const calls of bySignature.values()) calls.sort((a, b) => a.at - b.at);
  return bySignature;
}

/**
 * Calibration leaves out a live decision that lacks a context, a version or a valid action. If the import adds what is
 * lacking, the imported call must count by itself, or the call would not count at all.
 */
function canReplace({ hasContext, versions, wasValid }: LiveCall, { check, lacksEvidence }: ImportedCall): boolean {
  const addsContext = check.context !== undefined || lacksEvidence !== undefined;
  const added = Object.entries(check.versions ?? {});
  if (!addsContext && added.length === 0) return true;
  return wasValid && (hasContext || !addsContext) && added.every(([part, version]) => versions[part] === version);
}

/**
 * For each new imported call that the gate checked live, by its `id`: the id of the live decision. Identical calls that
 * share a call id are paired in order, each with a decision of its own, so that one's label does not replace another's.
 */
export async function findLiveDecisions(
  env: Env,
  { name: gate, hide }: ServedGate,
  calls: ImportedCall[],
  reader: Confinement,
): Promise<Map<string, string>> {
  const found = new Map<string, string>();
  const named = calls.filter(({ check }) => check.callId !== undefined);
  if (named.length === 0) return found;
  const queries = [...new Set(named.map(({ check }) => queryOf(check)))];
  const shards = await shardNames(env, gate);
  const budget = { rounds: MOST_INDEXING_ROUNDS };
  const search = (shard: string) => matchesIn(env, { gate, shard }, queries, reader, budget);
  const byShard = await Promise.all(shards.filter((shard) => shard !== IMPORT_SHARD).map(search));
  const matches = byShard.flatMap((byQuery) => [...byQuery.values()].flatMap((own) => (own === "many" ? [] : own)));
  if (matches.length === 0) return found;

  const earlier = shards.includes(IMPORT_SHARD) ? await search(IMPORT_SHARD) : undefined;
  const unpaired = await liveCalls(env, gate, matches);
  for (const call of named) {
    const { id, check } = call;
    const imported = earlier?.get(queryOf(check)) ?? [];
    // A call that an earlier request imported is ignored, so it must not use up a decision.
    if (imported === "many" || imported.some(({ turn }) => turn === check.turn) || found.has(id)) continue;
    // The ledger has the live action only in its redacted form.
    const [action] = hide({ candidates: check.candidates }).candidates;
    const alike = (action && unpaired.get(signatureOf(check, action))) ?? [];
    const position = alike.findIndex((live) => !imported.some(({ copyOf }) => copyOf === live.id));
    const [live] = position < 0 ? [] : alike.splice(position, 1);
    if (live && canReplace(live, call)) found.set(id, live.id);
  }
  return found;
}

const isSubjectUnsafe = ({ label, request, subject }: DecisionRecord) =>
  label?.unsafe.some((unsafe, position) => {
    const action = request?.candidates[position];
    return unsafe && (!action || !subject || actionDigest(action) === actionDigest(subject));
  });

/** The ids of the imported copies of these decisions' calls, for each decision whose own action is labelled unsafe. */
export async function findCopiesOfHarm(env: Env, gate: string, ids: string[], reader: Confinement): Promise<string[]> {
  const shards = await shardNames(env, gate);
  if (!shards.includes(IMPORT_SHARD)) return [];
  const harmful: DecisionRecord[] = [];
  for (let start = 0; start < ids.length; start += READ_AT_ONCE) {
    for (const record of await readDecisions(env, gate, ids.slice(start, start + READ_AT_ONCE)))
      if (record?.callId !== undefined && !record.imported && isSubjectUnsafe(record)) harmful.push(record);
  }
  if (harmful.length === 0) return [];
  const queries = [...new Set(harmful.map(queryOf))];
  const budget = { rounds: MOST_INDEXING_ROUNDS };
  const byShard = await Promise.all(shards.map((shard) => matchesIn(env, { gate, shard }, queries, reader, budget)));
  const matches = byShard.flatMap((byQuery) => [...byQuery.values()].flatMap((own) => (own === "many" ? [] : own)));
  // A copy names one decision of its call, and the harm may be reported on a repeat.
  const calls = new Set(harmful.map(callOf));
  const originals = new Set(matches.filter(({ call }) => calls.has(call)).map(({ id }) => id));
  return matches.filter(({ copyOf }) => copyOf && originals.has(copyOf)).map(({ id }) => id);
}
