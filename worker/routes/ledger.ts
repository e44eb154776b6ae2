import { z } from "zod";
import { named } from "../../core/api/replies/components.ts";
import { chainPage, decisionPage, decisionRecord, shardStatus } from "../../core/api/replies/ledger.ts";
import { type SampleList, sampleList, samplePage, sampleSummary } from "../../core/api/replies/samples.ts";
import {
  chainQuerySchema,
  decisionQuerySchema,
  drawSampleSchema,
  sampleListSchema,
  samplePageSchema,
} from "../../core/api/requests.ts";
import { tightestShare } from "../../core/calibrate/floor.ts";
import { isShard, newNonce } from "../../core/ledger/ids.ts";
import { toStoredIds } from "../check/secret-ids.ts";
import { withinConfinement } from "../http/confinement.ts";
import { confined, type Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { type Authorized, gateInPath, route } from "../http/route.ts";
import { pageAsked } from "../ledger/asked.ts";
import { recentFamilies } from "../ledger/families.ts";
import { flushShards, pageDecisions, readDecisions } from "../ledger/reader.ts";
import { countAnswered, takeSample } from "../ledger/sample.ts";
import { gateObject } from "../objects/gate/stub.ts";
import { isFullPage } from "../objects/ledger/scan.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";

const SAMPLES_WITH_PROGRESS = 10;

/**
 * Whether the key may see all of a doer's traffic, as a fair sample needs. With no doer: all traffic, as in the chain.
 */
function reaches(principal: Principal, doer?: string): boolean {
  return !principal.sessions && principal.actor === undefined && (principal.doers?.includes(doer ?? "") ?? true);
}

function refuseConfined(principal: Principal, doer?: string): void {
  if (!reaches(principal, doer)) throw confined(principal, principal.doers ? "doer" : "gate");
}

function shardInPath(request: Authorized<"gate" | "shard">): { gate: string; shard: string } {
  const { name: gate } = gateInPath(request);
  refuseConfined(request.principal);
  const { shard } = request.params;
  if (!isShard(shard)) throw new Problem("NotFound", "expected a shard such as weur-0", "shard");
  return { gate, shard };
}

export const ledgerRoutes = {
  listDecisions: route({
    endpoint: "GET /admin/gates/{gate}/decisions",
    summary: "Page through the ledger's decisions",
    scopes: ["read"],
    find: gateInPath,
    query: decisionQuerySchema,
    reply: decisionPage,
    handle({ c, principal, found: { name, gate }, query }) {
      if (gate.audit.maskSecrets) toStoredIds(query);
      return (query.approval ? pageAsked : pageDecisions)(c.env, name, query, principal);
    },
  }),

  getDecision: route({
    endpoint: "GET /admin/gates/{gate}/decisions/{id}",
    summary: "Read one decision",
    scopes: ["read"],
    find: gateInPath,
    reply: decisionRecord,
    problems: ["UnknownDecision"],
    async handle({ c, principal, params, found: { name } }) {
      const [record] = await readDecisions(c.env, name, [params.id]);
      if (!record || !withinConfinement(principal, record))
        throw new Problem(
          "UnknownDecision",
          "the ledger has no such decision. Check the id; old entries are pruned",
          "id",
        );
      return record;
    },
  }),

  listShards: route({
    endpoint: "GET /admin/gates/{gate}/ledger",
    summary: "The ledger's shards and their chain heads",
    scopes: ["read"],
    find: gateInPath,
    reply: named("ShardList", () => z.object({ shards: z.array(shardStatus()) })),
    async handle({ c, found: { name } }) {
      await flushShards(c.env, name);
      return { shards: await gateObject(c.env, name).shards() };
    },
  }),

  readChain: route({
    endpoint: "GET /admin/gates/{gate}/ledger/{shard}",
    summary: "Page through a shard's entries as they are stored",
    scopes: ["read"],
    find: shardInPath,
    query: chainQuerySchema,
    reply: chainPage,
    problems: ["NotFound"],
    async handle({ c, found: place, query: { after } }) {
      const entries = await ledgerShard(c.env, place).entriesAfter(after);
      return { entries, more: isFullPage(entries) };
    },
  }),

  drawSample: route({
    endpoint: "POST /admin/gates/{gate}/samples",
    summary: "Draw a random sample of decisions to review",
    scopes: ["admin"],
    find: gateInPath,
    body: { id: "SampleRequest", schema: drawSampleSchema },
    reply: sampleSummary,
    problems: ["NotFound"],
    async handle({ c, principal, found: served, body: request }) {
      refuseConfined(principal, request.doer);
      const { name: gate, byTask, isPooled } = served;
      const identity = { id: newNonce().slice(0, 12), drawnBy: principal.name };
      const summary = await takeSample(c.env, { gate, byTask, isPooled }, request, identity, principal);
      if (!summary)
        throw new Problem(
          "NotFound",
          "the ledger has no decisions to draw from in this range. Widen since and until, or check the doer",
        );
      return summary;
    },
  }),

  listSamples: route({
    endpoint: "GET /gates/{gate}/samples",
    summary: "List a gate's samples",
    scopes: ["label"],
    find: gateInPath,
    query: sampleListSchema,
    reply: sampleList,
    async handle({ c, principal, found: served, query: asked }) {
      const all: SampleList["samples"] = await gateObject(c.env, served.name).samples();
      const samples = all.filter(({ doer }) => reaches(principal, doer));
      for (const sample of asked.progress ? samples.slice(0, SAMPLES_WITH_PROGRESS) : []) {
        sample.answered = await countAnswered(c.env, served.name, sample.id);
      }
      const families = asked.families ? await recentFamilies(c.env, served, principal) : undefined;
      const risk = served.gate.kind === "rule" ? undefined : served.gate.risk;
      return {
        ...{ samples, tasksNeeded: served.labelsNeeded, pooled: served.isPooled, families },
        mostUnlabelled: risk ? tightestShare(risk) / 2 : 1,
        takesApprovals: risk?.ofUnsafe === undefined,
      };
    },
  }),

  getSample: route({
    endpoint: "GET /gates/{gate}/samples/{id}",
    summary: "Page through a sample's decisions",
    scopes: ["label"],
    find: gateInPath,
    query: samplePageSchema,
    reply: samplePage,
    problems: ["UnknownSample"],
    async handle({ c, principal, params, found: { name }, query: { offset, limit } }) {
      const sample = await gateObject(c.env, name).sample(params.id, offset, limit);
      if (!sample)
        throw new Problem("UnknownSample", "the gate has no such sample. GET /gates/GATE/samples lists them", "id");
      refuseConfined(principal, sample.summary.doer);
      const records = await readDecisions(c.env, name, sample.ids);
      return {
        ...sample.summary,
        decisions: records.flatMap((record) => record ?? []),
        pruned: sample.ids.filter((_, position) => !records[position]),
        next: offset + limit < sample.summary.count ? offset + limit : null,
      };
    },
  }),
};
