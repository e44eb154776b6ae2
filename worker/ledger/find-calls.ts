import type { CallQuery } from "../../core/api/requests.ts";
import { formatDecisionId } from "../../core/ledger/ids.ts";
import { toStoredIds } from "../check/secret-ids.ts";
import type { Env } from "../env.ts";
import type { Confinement } from "../http/confinement.ts";
import { Problem } from "../http/problem.ts";
import type { CallMatch } from "../objects/ledger/call-ids.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { shardNames } from "./reader.ts";

/** Keeps one request within its subrequest limit. Indexing progress is saved, so a retry continues from there. */
const MOST_ROUNDS = 400;
/** How long to wait for a gate that writes after the reply. */
const LATE_WRITE_MS = 1500;

export type FoundCall = { decisionId: string } | "unknown" | "ambiguous";

type Match = CallMatch & { shard: string };

/** Picks the decision to label: the call's last pass, or if it never passed, the decision that a sample would draw. */
function chosen(gate: string, matches: (Match | "many")[]): FoundCall {
  if (matches.includes("many")) return "ambiguous";
  const all = matches as Match[];
  const ids = new Set(all.map((match) => formatDecisionId({ ...match, gate })));
  // An imported copy is not a second call. It gets the label only if its live decision does not match, or is pruned.
  const own = all.filter(({ copyOf }) => !(copyOf && ids.has(copyOf))).sort((a, b) => a.at - b.at);
  if (own.length === 0) return "unknown";
  if (new Set(own.map(({ call }) => call)).size > 1) return "ambiguous";
  const match =
    own.findLast(({ passed }) => passed) ?? own.reduce((best, next) => (next.says > best.says ? next : best));
  return { decisionId: formatDecisionId({ ...match, gate }) };
}

async function search(env: Env, gate: string, queries: CallQuery[], reader: Confinement): Promise<FoundCall[]> {
  let rounds = 0;
  const byShard = (await shardNames(env, gate)).map(async (shard) => {
    while (rounds++ < MOST_ROUNDS) {
      const found = await ledgerShard(env, { gate, shard }).findCalls(queries, reader);
      if (found)
        return found.map((matches) => (matches === "many" ? matches : matches.map((each) => ({ ...each, shard }))));
    }
    throw new Problem("Unavailable", "the ledger is still indexing its call ids: send this again");
  });
  const found = await Promise.all(byShard);
  return queries.map((_, position) =>
    chosen(
      gate,
      found.flatMap((matches): (Match | "many")[] | "many" => matches[position] ?? []),
    ),
  );
}

/** The decision that each query names. */
export async function findCalls(
  env: Env,
  { name: gate, gate: { audit } }: ServedGate,
  asked: CallQuery[],
  reader: Confinement,
): Promise<FoundCall[]> {
  const queries = asked.map(({ callId, group, turn, doer, name }) => ({ callId, group, turn, doer, name }));
  if (audit.maskSecrets) queries.forEach(toStoredIds);
  // The call may not be written yet, and its label could then go to an earlier call with the same id.
  if (audit.write === "after") await scheduler.wait(LATE_WRITE_MS);
  return search(env, gate, queries, reader);
}
