import type { GateDetail, GateEvent } from "../../core/api/replies.ts";
import { enforcementSchema, resetSchema, trafficQuerySchema } from "../../core/api/requests.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Fleet } from "../fleet.ts";
import { driftDetail, gateStatus, watchesOf } from "../gate/status.ts";
import { type App, invocationOf, json } from "../http/context.ts";
import { readBody, readQuery } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { authorize, checkReach } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { flushShards } from "../ledger/reader.ts";
import { log } from "../log.ts";
import { withDeadline } from "../storage/deadline.ts";
import { gateObject } from "../storage/reach.ts";

/** An event that names no doer concerns them all. */
function concerns({ doers, sessions, actor }: Principal, { kind, detail }: GateEvent): boolean {
  // A sample of every doer holds others' decisions, and none is drawn within a session or an actor.
  if (kind === "sample" && (sessions || actor !== undefined || (doers && detail.doer === undefined))) return false;
  const named = [detail.doer, detail.stratum, detail.cleared].flat().filter((doer) => typeof doer === "string");
  return !doers || named.every((doer) => doer === "*" || doers.includes(doer));
}

export function gateRoutes(app: App, fleet: Fleet): void {
  app.get("/admin/gates", async (c) => {
    const principal = authorize(c, "read");
    const statuses = await Promise.all(
      fleet.all(principal).map((served) => gateStatus(invocationOf(c), served, principal)),
    );
    return json({ gates: statuses.map(({ summary }) => summary) });
  });

  app.get("/admin/gates/:gate", async (c) => {
    const principal = authorize(c, "read");
    const served = fleet.get(principal, c.req.param("gate"));
    const { minutes } = readQuery(c, trafficQuerySchema);
    await flushShards(c.env, served.name);
    const [{ summary, report }, history] = await Promise.all([
      gateStatus(invocationOf(c), served, principal),
      gateObject(c.env, served.name).history(minutes),
    ]);
    const drift = watchesOf(served, principal).map((watch) => driftDetail(served, watch, report, principal));
    const events = history.events.filter((event) => concerns(principal, event));
    return json<GateDetail>({ ...summary, drift, traffic: history.traffic, events, shards: report.shards });
  });

  app.post("/admin/gates/:gate/drift/reset", async (c) => {
    const principal = authorize(c, "operate");
    const served = fleet.get(principal, c.req.param("gate"));
    const { reason, doer } = await readBody(c, resetSchema);
    // In agnostic mode every doer shares one latch.
    checkReach(principal, served.isPooled ? undefined : doer);
    await served.load(invocationOf(c));
    const watches = watchesOf(served, { doers: doer === undefined ? undefined : [doer] });
    if (doer !== undefined && watches.length === 0) {
      throw new Problem("InvalidRequest", `doer: "${doer}" has no calibration, so it has no alarm`, "doer");
    }
    const specs = watches.map(({ spec }) => spec());
    await withDeadline((deadline) =>
      gateObject(c.env, served.name).reset(specs, principal.name, { reason, doer }, deadline),
    );
    log("info", "drift.reset", { gate: served.name, doer, by: principal.name });
    return json((await gateStatus(invocationOf(c), served, principal)).summary);
  });

  app.put("/admin/gates/:gate/enforcement", async (c) => {
    const principal = authorize(c, "admin");
    const served = fleet.get(principal, c.req.param("gate"));
    const { mode, doer } = await readBody(c, enforcementSchema);
    checkReach(principal, doer);
    const object = gateObject(c.env, served.name);
    if (!(await withDeadline((deadline) => object.setEnforcement(mode, doer, principal.name, deadline)))) {
      throw new Problem("LimitExceeded", `${LIMITS.doers} doers at most may have a mode of their own`, "doer");
    }
    log("info", "enforcement.set", { gate: served.name, doer, mode, by: principal.name });
    return json((await gateStatus(invocationOf(c), served, principal)).summary);
  });
}
