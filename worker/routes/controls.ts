import { z } from "zod";
import { named } from "../../core/api/replies/components.ts";
import { type HaltReply, halt, haltReply } from "../../core/api/replies/controls.ts";
import { gateSummary } from "../../core/api/replies/gates.ts";
import { budgetLimitSchema, type HaltRequest, haltSchema } from "../../core/api/requests.ts";
import { describeScope, type Halt } from "../../core/controls/halts.ts";
import { LIMITS } from "../../core/limits.ts";
import { haltsShownTo } from "../http/confinement.ts";
import { invocationOf } from "../http/context.ts";
import { checkReach, describePrincipal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { type Authorized, gateInPath, route } from "../http/route.ts";
import { log } from "../log.ts";
import { trustedOrigin } from "../public-url.ts";
import type { ServedGate } from "../served-gate.ts";
import { gateStatus } from "../status/gate.ts";
import { withDeadline } from "../storage/deadline.ts";
import { approvalObject, gateObject, haltRegister } from "../storage/reach.ts";
import { iso } from "../time.ts";

function stillHalted(halt: Halt): Problem {
  const detail = `${describeScope(halt)} is halted, by "${halt.by}": resume that, and halt what should stay halted`;
  return new Problem("StillHalted", detail);
}

const haltRequest = { id: "HaltRequest", schema: haltSchema };

async function changeHalts(
  { c, fleet, principal }: Authorized,
  kind: "halt" | "resume",
  { reason, gate, doer }: HaltRequest,
): Promise<HaltReply> {
  if (gate !== undefined) fleet.get(principal, gate);
  else if (principal.gates) {
    const detail = `${describePrincipal(principal)} may not ${kind} every gate, so name a gate (--gate): ${principal.gates.join(", ")}`;
    throw new Problem("Forbidden", detail, "gate");
  }
  checkReach(principal, doer);
  const act = { kind, gate, doer, reason, by: principal.name, at: iso(Date.now()) };
  const deployed = fleet.all(principal).map(({ name }) => name);
  const origin = trustedOrigin(c.env, c.req.raw);
  const result = await withDeadline((deadline) => haltRegister(c.env).changeHalts(act, deployed, deadline, origin));
  if (result === "TooManyHalts") {
    throw new Problem("LimitExceeded", `${LIMITS.halts} halts are in force: halt a whole gate, or all`, "doer");
  }
  if ("covering" in result) throw stillHalted(result.covering);
  log("warn", `agents.${kind}`, { gate, doer, by: principal.name });
  if (result.unreached.length === 0) return { halts: haltsShownTo(principal, result.halts), lifted: result.lifted };
  const gates = result.unreached.join(", ");
  throw new Problem("Unavailable", `the ${kind} is stored, but has not reached ${gates}; it is sent until it does`);
}

function gateWithBudget(request: Authorized<"gate" | "name">): ServedGate {
  const served = gateInPath(request);
  const budget = request.params.name;
  if (served.gate.budgets.some(({ name }) => name === budget)) return served;
  const known = served.gate.budgets.map(({ name }) => JSON.stringify(name)).join(", ") || "none";
  throw new Problem(
    "UnknownBudget",
    `the gate has no budget called "${budget.slice(0, 256)}". It has: ${known}`,
    "name",
  );
}

export const controlRoutes = {
  setBudgetLimit: route({
    endpoint: "PUT /admin/gates/{gate}/budgets/{name}",
    summary: "Change a budget's limit, or with null go back to the gate's",
    scopes: ["admin"],
    find: gateWithBudget,
    body: { id: "BudgetLimit", schema: budgetLimitSchema },
    reply: gateSummary,
    problems: ["UnknownBudget"],
    async handle({ c, principal, params: { name: budget }, found: served, body: { limit, reason } }) {
      checkReach(principal, undefined);
      const change = limit === null ? null : { limit, reason, by: principal.name, at: iso(Date.now()) };
      await withDeadline((deadline) => approvalObject(c.env, served.name).setLimit(budget, change, deadline));
      log("info", "budget.set", { gate: served.name, budget, limit, by: principal.name });
      await gateObject(c.env, served.name).noteLimit(principal.name, { budget, limit, reason });
      return (await gateStatus(invocationOf(c), served, principal)).summary;
    },
  }),

  listHalts: route({
    endpoint: "GET /admin/halts",
    summary: "The halts in force",
    scopes: ["read", "approve", "label"],
    reply: named("HaltList", () => z.object({ halts: z.array(halt()) })),
    async handle({ c, principal }) {
      return { halts: haltsShownTo(principal, await haltRegister(c.env).listHalts()) };
    },
  }),

  halt: route({
    endpoint: "POST /admin/halt",
    summary: "Stop all but read-only actions, at every gate or one, for every doer or one",
    scopes: ["operate"],
    body: haltRequest,
    reply: haltReply,
    problems: ["UnknownGate"],
    handle: (request) => changeHalts(request, "halt", request.body),
  }),

  resume: route({
    endpoint: "POST /admin/resume",
    summary: "Lift every halt that lies within a scope",
    scopes: ["operate"],
    body: haltRequest,
    reply: haltReply,
    problems: ["UnknownGate", "StillHalted"],
    handle: (request) => changeHalts(request, "resume", request.body),
  }),
};
