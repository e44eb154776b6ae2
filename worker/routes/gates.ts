import { z } from "zod";
import { named } from "../../core/api/replies/components.ts";
import { type GateEvent, gateDetail, gateSummary } from "../../core/api/replies/gates.ts";
import { enforcementSchema, resetSchema, trafficQuerySchema } from "../../core/api/requests.ts";
import { LIMITS } from "../../core/limits.ts";
import { invocationOf } from "../http/context.ts";
import { checkReach, type Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { gateInPath, route } from "../http/route.ts";
import { flushShards } from "../ledger/reader.ts";
import { log } from "../log.ts";
import { gateObject } from "../objects/gate/stub.ts";
import { driftDetail, gateStatus, monitorsOf } from "../status/gate.ts";
import { withDeadline } from "../storage/deadline.ts";

/** Whether a confined key may see this event. An event that names no doer concerns every doer. */
function concerns({ doers, sessions, actor }: Principal, { kind, detail }: GateEvent): boolean {
  // Hide samples that contain others' decisions. No sample is limited to one session or actor.
  if (kind === "sample" && (sessions || actor !== undefined || (doers && detail.doer === undefined))) return false;
  const named = [detail.doer, detail.stratum, detail.cleared].flat().filter((doer) => typeof doer === "string");
  return !doers || named.every((doer) => doer === "*" || doers.includes(doer));
}

export const gateRoutes = {
  listGates: route({
    endpoint: "GET /admin/gates",
    summary: "Every gate's status",
    scopes: ["read"],
    reply: named("GateList", () => z.object({ gates: z.array(gateSummary()) })),
    async handle({ c, fleet, principal }) {
      const statuses = await Promise.all(
        fleet.all(principal).map((served) => gateStatus(invocationOf(c), served, principal)),
      );
      return { gates: statuses.map(({ summary }) => summary) };
    },
  }),

  getGate: route({
    endpoint: "GET /admin/gates/{gate}",
    summary: "A gate's status, drift, traffic and events",
    scopes: ["read"],
    find: gateInPath,
    query: trafficQuerySchema,
    reply: gateDetail,
    async handle({ c, principal, found: served, query: { minutes } }) {
      await flushShards(c.env, served.name);
      const [{ summary, report }, history] = await Promise.all([
        gateStatus(invocationOf(c), served, principal),
        gateObject(c.env, served.name).history(minutes),
      ]);
      const drift = monitorsOf(served, principal).map((monitor) => driftDetail(served, monitor, report, principal));
      const events = history.events.filter((event) => concerns(principal, event));
      const calibrations = history.calibrations.filter(
        ({ stratum }) => served.isPooled || (principal.doers?.includes(stratum) ?? true),
      );
      return { ...summary, drift, traffic: history.traffic, events, calibrations, shards: report.shards };
    },
  }),

  resetDrift: route({
    endpoint: "POST /admin/gates/{gate}/drift/reset",
    summary: "Clear the drift alarm",
    scopes: ["operate"],
    find: gateInPath,
    body: { id: "DriftReset", schema: resetSchema },
    reply: gateSummary,
    async handle({ c, principal, found: served, body: { reason, doer } }) {
      // In agnostic mode every doer shares one latch.
      checkReach(principal, served.isPooled ? undefined : doer);
      await served.load(invocationOf(c));
      const monitors = monitorsOf(served, { doers: doer === undefined ? undefined : [doer] });
      if (doer !== undefined && monitors.length === 0) {
        throw new Problem(
          "InvalidRequest",
          `doer: "${doer}" has no calibration, so it has no alarm. Check the name, or leave it out to reset every doer`,
          "doer",
        );
      }
      const specs = monitors.map(({ spec }) => spec());
      await withDeadline((deadline) =>
        gateObject(c.env, served.name).reset(specs, principal.name, { reason, doer }, deadline),
      );
      log("info", "drift.reset", { gate: served.name, doer, by: principal.name });
      return (await gateStatus(invocationOf(c), served, principal)).summary;
    },
  }),

  setEnforcement: route({
    endpoint: "PUT /admin/gates/{gate}/enforcement",
    summary: "Set the enforcement mode of a gate or a doer",
    scopes: ["admin"],
    find: gateInPath,
    body: { id: "EnforcementChange", schema: enforcementSchema },
    reply: gateSummary,
    async handle({ c, principal, found: served, body: { mode, doer } }) {
      checkReach(principal, doer);
      const object = gateObject(c.env, served.name);
      if (!(await withDeadline((deadline) => object.setEnforcement(mode, doer, principal.name, deadline)))) {
        throw new Problem(
          "LimitExceeded",
          `${LIMITS.doers} doers at most may have a mode of their own. Remove another doer's mode first`,
          "doer",
        );
      }
      log("info", "enforcement.set", { gate: served.name, doer, mode, by: principal.name });
      return (await gateStatus(invocationOf(c), served, principal)).summary;
    },
  }),
};
