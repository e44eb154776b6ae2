import { z } from "zod";
import { type OutcomesReply, outcomesReply, type RefusedOutcome } from "../../core/api/replies/problems.ts";
import { type Outcome, outcomeListSchema, outcomeSchema } from "../../core/api/requests.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import type { Env } from "../env.ts";
import type { Fleet } from "../fleet.ts";
import { readJson, validated } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { route } from "../http/route.ts";
import type { LabelResult } from "../objects/ledger/labels.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import { withDeadline } from "../storage/deadline.ts";

/** One call to each shard; the results are in the order of `outcomes`. */
async function label(env: Env, fleet: Fleet, principal: Principal, outcomes: Outcome[]): Promise<LabelResult[]> {
  const reports = outcomes.flatMap((outcome, index) => {
    const address = parseDecisionId(outcome.decisionId);
    return address && fleet.find(principal, address.gate) ? { ...address, outcome, index } : [];
  });
  const results = new Array<LabelResult>(outcomes.length).fill("unknown");
  await Promise.all(
    [...Map.groupBy(reports, ({ gate, shard }) => `${gate}/${shard}`).values()].map(async (group) => {
      const shard = ledgerShard(env, group[0] as (typeof group)[0]);
      const labelled = await withDeadline((deadline) => shard.label(group, principal, deadline));
      for (const [position, { index }] of group.entries()) results[index] = labelled[position] as LabelResult;
    }),
  );
  return results;
}

const forwarded = (result: LabelResult) => (typeof result === "object" && "forward" in result ? result.forward : []);

type Refusal = Pick<RefusedOutcome, "code" | "detail" | "label"> & { field: string };

function refusalOf(result: Exclude<LabelResult, "recorded" | "repeated" | { result: string }>): Refusal {
  if (result === "unknown")
    return { code: "UnknownDecision", detail: "the ledger has no such decision", field: "decisionId" };
  if ("changedTo" in result) {
    const detail = "the decision's label is no longer the one in ifLabel";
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
  // A union's refusal would name no field.
  async read(c) {
    const sent = await readJson(c);
    return Array.isArray(sent) ? validated(outcomeListSchema, sent) : validated(outcomeSchema, sent);
  },
  reply: outcomesReply,
  problems: ["UnknownDecision", "LabelChanged", "OutcomesRefused"],
  async handle({ c, fleet, principal, body }) {
    const outcomes = Array.isArray(body) ? body : [body];
    const results = await label(c.env, fleet, principal, outcomes);
    // A pass by token is no decision point, so its label is the approved decision's too, wherever that is stored.
    await label(c.env, fleet, principal, results.flatMap(forwarded));

    const reply: OutcomesReply = { recorded: 0, repeated: 0, refused: [] };
    let field: string | undefined;
    for (const [index, outcome] of outcomes.entries()) {
      const result = results[index] as LabelResult;
      if (result === "recorded" || result === "repeated") reply[result]++;
      else if (result !== "unknown" && "result" in result) reply[result.result]++;
      else {
        const { field: refused, ...refusal } = refusalOf(result);
        field ??= refused;
        reply.refused.push({ index, decisionId: outcome.decisionId, ...refusal });
      }
    }
    const [first] = reply.refused;
    if (!first) return reply;
    if (!Array.isArray(body)) return new Problem(first.code, first.detail, field).reply({ label: first.label });
    const detail = `${reply.refused.length} of ${outcomes.length} outcomes were refused, and the rest are kept`;
    return new Problem("OutcomesRefused", detail, `${first.index}.${field}`).reply(reply);
  },
});
