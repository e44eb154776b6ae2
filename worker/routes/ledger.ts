import type { ChainPage, SampleList, SamplePage, SampleSummary } from "../../core/api/replies.ts";
import {
  chainQuerySchema,
  decisionQuerySchema,
  drawSampleSchema,
  sampleListSchema,
  samplePageSchema,
} from "../../core/api/requests.ts";
import { newNonce, regionOfShard } from "../../core/ledger/ids.ts";
import type { Fleet } from "../fleet.ts";
import { withinConfinement } from "../http/confinement.ts";
import { type App, json } from "../http/context.ts";
import { readBody, readQuery } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { authorize, confined } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { recentFamilies } from "../ledger/families.ts";
import { flushShards, pageDecisions, readDecisions } from "../ledger/reader.ts";
import { countAnswered, drawSample, keepSample } from "../ledger/sample.ts";
import { isFullPage } from "../ledger/scan.ts";
import { gateObject, ledgerShard } from "../storage/reach.ts";
import { iso } from "../time.ts";

const SAMPLES_WITH_PROGRESS = 10;

/** The chain holds everyone's entries, and a sample from part of a doer's traffic would not be a fair one. */
function reaches(principal: Principal, doer?: string): boolean {
  return !principal.sessions && principal.actor === undefined && (principal.doers?.includes(doer ?? "") ?? true);
}

function refuseConfined(principal: Principal, doer?: string): void {
  if (!reaches(principal, doer)) throw confined(principal, principal.doers ? "doer" : "gate");
}

export function ledgerRoutes(app: App, fleet: Fleet): void {
  app.get("/admin/gates/:gate/decisions", async (c) => {
    const principal = authorize(c, "read");
    const { name } = fleet.get(principal, c.req.param("gate"));
    return json(await pageDecisions(c.env, name, readQuery(c, decisionQuerySchema), principal));
  });

  app.get("/admin/gates/:gate/decisions/:id", async (c) => {
    const principal = authorize(c, "read");
    const { name } = fleet.get(principal, c.req.param("gate"));
    const [record] = await readDecisions(c.env, name, [c.req.param("id")]);
    if (!record || !withinConfinement(principal, record))
      throw new Problem("UnknownDecision", "the ledger has no such decision", "id");
    return json(record);
  });

  app.get("/admin/gates/:gate/ledger", async (c) => {
    const principal = authorize(c, "read");
    const { name } = fleet.get(principal, c.req.param("gate"));
    await flushShards(c.env, name);
    return json({ shards: await gateObject(c.env, name).shards() });
  });

  app.get("/admin/gates/:gate/ledger/:shard", async (c) => {
    const principal = authorize(c, "read");
    const { name: gate } = fleet.get(principal, c.req.param("gate"));
    refuseConfined(principal);
    const shard = c.req.param("shard");
    if (!regionOfShard(shard)) throw new Problem("NotFound", "expected a shard such as weur-0", "shard");
    const entries = await ledgerShard(c.env, { gate, shard }).entriesAfter(readQuery(c, chainQuerySchema).after);
    return json<ChainPage>({ entries, more: isFullPage(entries) });
  });

  app.post("/admin/gates/:gate/samples", async (c) => {
    const principal = authorize(c, "admin");
    const { name } = fleet.get(principal, c.req.param("gate"));
    const request = await readBody(c, drawSampleSchema);
    refuseConfined(principal, request.doer);
    const drawn = await drawSample(c.env, name, request, principal);
    if (drawn.ids.length === 0) throw new Problem("NotFound", "the ledger has no decisions to draw from in this range");
    const summary: SampleSummary = {
      id: newNonce().slice(0, 12),
      ...request,
      drawnAt: iso(Date.now()),
      drawnBy: principal.name,
      count: drawn.ids.length,
      tasks: drawn.tasks,
    };
    await keepSample(c.env, name, summary, drawn);
    return json(summary);
  });

  app.get("/gates/:gate/samples", async (c) => {
    const principal = authorize(c, "label");
    const served = fleet.get(principal, c.req.param("gate"));
    const asked = readQuery(c, sampleListSchema);
    const all: SampleList["samples"] = await gateObject(c.env, served.name).samples();
    const samples = all.filter(({ doer }) => reaches(principal, doer));
    for (const sample of asked.progress ? samples.slice(0, SAMPLES_WITH_PROGRESS) : []) {
      sample.answered = await countAnswered(c.env, served.name, sample.id);
    }
    const families = asked.families ? await recentFamilies(c.env, served, principal) : undefined;
    return json<SampleList>({ samples, tasksNeeded: served.labelsNeeded, pooled: served.isPooled, families });
  });

  app.get("/gates/:gate/samples/:id", async (c) => {
    const principal = authorize(c, "label");
    const { name } = fleet.get(principal, c.req.param("gate"));
    const { offset, limit } = readQuery(c, samplePageSchema);
    const sample = await gateObject(c.env, name).sample(c.req.param("id"), offset, limit);
    if (!sample) throw new Problem("UnknownSample", "the gate has no such sample", "id");
    refuseConfined(principal, sample.summary.doer);
    const records = await readDecisions(c.env, name, sample.ids);
    return json<SamplePage>({
      ...sample.summary,
      decisions: records.flatMap((record) => record ?? []),
      pruned: sample.ids.filter((_, position) => !records[position]),
      next: offset + limit < sample.summary.count ? offset + limit : null,
    });
  });
}
