import { z } from "zod";
import { type OutcomesReply, outcomesReply, type RefusedOutcome } from "../../core/api/replies/problems.ts";
import { type Outcome, outcomeListSchema, outcomeSchema } from "../../core/api/requests.ts";
import { formatDecisionId, IMPORT_SHARD, parseDecisionId } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import type { Fleet } from "../fleet.ts";
import { readJson, validated } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { route } from "../http/route.ts";
import { type FoundCall, findCalls } from "../ledger/find-calls.ts";
import { findCopiesOfHarm } from "../ledger/live-decisions.ts";
import type { LabelResult } from "../objects/ledger/labels.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import { withDeadline } from "../storage/deadline.ts";

type Result = LabelResult | "ambiguous";

/** The decision that each outcome is about. */
async function locate(env: Env, fleet: Fleet, principal: Principal, outcomes: Outcome[]): Promise<FoundCall[]> {
  const found = outcomes.map(({ decisionId }): FoundCall => (decisionId ? { decisionId } : "unknown"));
  const named = outcomes.flatMap(({ callId, ...rest }, index) => (callId ? { ...rest, callId, index } : []));
  for (const [gate, queries] of Map.groupBy(named, ({ gate }) => gate)) {
    const served = fleet.find(principal, gate);
    const calls = served ? await findCalls(env, served, queries, principal) : [];
    for (const [position, { index }] of queries.entries()) found[index] = calls[position] ?? "unknown";
  }
  return found;
}

/** Applies the outcomes, with one call to each shard. The results are in the order of `outcomes`. */
async function label(env: Env, fleet: Fleet, principal: Principal, outcomes: Outcome[]): Promise<Result[]> {
  const found = await locate(env, fleet, principal, outcomes);
  const reports = outcomes.flatMap((outcome, index) => {
    const call = found[index];
    const address = typeof call === "object" && parseDecisionId(call.decisionId);
    return address && fleet.find(principal, address.gate) ? { ...address, outcome, index } : [];
  });
  const results = found.map((call): Result => (call === "ambiguous" ? call : "unknown"));
  await Promise.all(
    [...Map.groupBy(reports, ({ gate, shard }) => `${gate}/${shard}`).values()].map(async (group) => {
      const shard = ledgerShard(env, group[0] as (typeof group)[0]);
      const labelled = await withDeadline((deadline) => shard.label(group, principal, deadline));
      for (const [position, { index }] of group.entries()) results[index] = labelled[position] as LabelResult;
    }),
  );
  // An imported copy counts where its live decision is missing, so it must not stay safe once the call is known to harm.
  const harms = reports.filter(({ shard, outcome, index }) => {
    const isApplied = results[index] === "recorded" || results[index] === "repeated";
    return isApplied && shard !== IMPORT_SHARD && [outcome.unsafe].flat().includes(true);
  });
  for (const [gate, own] of Map.groupBy(harms, ({ gate }) => gate)) {
    const copies = await findCopiesOfHarm(env, gate, own.map(formatDecisionId), principal);
    await label(
      env,
      fleet,
      principal,
      copies.map((decisionId) => ({ decisionId, unsafe: true })),
    );
  }
  return results;
}

const forwarded = (result: Result) => (typeof result === "object" && "forward" in result ? result.forward : []);

type Refusal = Pick<RefusedOutcome, "code" | "detail" | "label"> & { field: string };

function refusalOf(
  result: Exclude<Result, "recorded" | "repeated" | { result: string }>,
  { callId }: Outcome,
): Refusal {
  if (result === "ambiguous") {
    const detail = "several calls have this callId: give its group, turn, name or doer too";
    return { code: "AmbiguousCall", detail, field: "callId" };
  }
  if (result === "unknown" && callId)
    return {
      code: "UnknownDecision",
      detail: "the ledger has no such call. Check gate and callId; old entries are pruned",
      field: "callId",
    };
  if (result === "unknown")
    return {
      code: "UnknownDecision",
      detail: "the ledger has no such decision. Check the id; old entries are pruned",
      field: "decisionId",
    };
  if ("changedTo" in result) {
    const detail =
      "the decision's label is no longer the one in ifLabel. Review the current label, and send the outcome again";
    return { code: "LabelChanged", detail, field: "ifLabel", label: result.changedTo };
  }
  const { candidates, field } = result;
  const expected = {
    unsafe: `one entry for each of the decision's ${candidates} candidates`,
    candidate: `a position from 0 to ${candidates - 1}`,
    cannotTell: `positions from 0 to ${candidates - 1} that unsafe does not answer for`,
  };
  return { code: "InvalidRequest", detail: `${field}: expected ${expected[field]}`, field };
}

export const reportOutcomes = route({
  endpoint: "POST /outcomes",
  summary: "Label one decision, or a list of them",
  scopes: ["label"],
  body: { id: "Outcomes", schema: z.union([outcomeSchema, outcomeListSchema]) },
  // Validate each form separately, since an error from a union would name no field.
  async read(c) {
    const sent = await readJson(c);
    return Array.isArray(sent) ? validated(outcomeListSchema, sent) : validated(outcomeSchema, sent);
  },
  reply: outcomesReply,
  problems: ["UnknownDecision", "AmbiguousCall", "LabelChanged", "OutcomesRefused"],
  async handle({ c, fleet, principal, body }) {
    const outcomes = Array.isArray(body) ? body : [body];
    const results = await label(c.env, fleet, principal, outcomes);
    // Calibration ignores a pass by approval, so copy its label to the decision that was approved.
    await label(c.env, fleet, principal, results.flatMap(forwarded));

    const reply: OutcomesReply = { recorded: 0, repeated: 0, refused: [] };
    let field: string | undefined;
    for (const [index, outcome] of outcomes.entries()) {
      const result = results[index] as Result;
      if (result === "recorded" || result === "repeated") reply[result]++;
      else if (typeof result === "object" && "result" in result) reply[result.result]++;
      else {
        const { field: refused, ...refusal } = refusalOf(result, outcome);
        field ??= refused;
        reply.refused.push({ index, decisionId: outcome.decisionId, callId: outcome.callId, ...refusal });
      }
    }
    const [first] = reply.refused;
    if (!first) return reply;
    if (!Array.isArray(body)) return new Problem(first.code, first.detail, field).reply({ label: first.label });
    const detail = `${reply.refused.length} of ${outcomes.length} outcomes were refused, and the rest are kept. The field refused gives each reason`;
    return new Problem("OutcomesRefused", detail, `${first.index}.${field}`).reply(reply);
  },
});
