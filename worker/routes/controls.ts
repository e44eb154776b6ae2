import { z } from "zod";
import { named, text } from "../../core/api/replies/components.ts";
import { type HaltReply, halt, haltReply } from "../../core/api/replies/controls.ts";
import { gateSummary } from "../../core/api/replies/gates.ts";
import { budgetLimitSchema, type HaltRequest, haltQuerySchema, haltSchema } from "../../core/api/requests.ts";
import { describeScope, type Halt } from "../../core/controls/halts.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import { LIMITS } from "../../core/limits.ts";
import { haltsShownTo } from "../http/confinement.ts";
import { invocationOf } from "../http/context.ts";
import { checkReach, confined, describePrincipal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { type Authorized, gateInPath, route } from "../http/route.ts";
import { log } from "../log.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import { gateObject } from "../objects/gate/stub.ts";
import type { Registry } from "../objects/registry/object.ts";
import { registry } from "../objects/registry/peers.ts";
import { trustedOrigin } from "../public-url.ts";
import type { ServedGate } from "../served-gate.ts";
import { gateStatus } from "../status/gate.ts";
import { withDeadline } from "../storage/deadline.ts";
import { iso, isRecent } from "../time.ts";

const LIMIT_UNDELIVERED =
  "the limit is set, but a ledger shard could not be told, and may use the earlier one for up to 5 minutes: set it again";

function stillHalted(halt: Halt): Problem {
  const detail = `${describeScope(halt)} is halted, by "${halt.by}": resume that, and halt what should stay halted`;
  return new Problem("StillHalted", detail);
}

/** Halts are cached briefly, because there is only one registry and an agent may ask before every tool call. */
const HALTS_FRESH_MS = 1000;
let lastRead = { halts: [] as Halt[], at: -Infinity };

const haltRequest = { id: "HaltRequest", schema: haltSchema };

/** A halt remains after its gate is removed, so a resume must still be able to name that gate. */
async function isHaltedAndRemoved({ c, fleet, principal }: Authorized, gate: string): Promise<boolean> {
  if (fleet.has(gate)) return false;
  return haltsShownTo(principal, await registry<Registry>(c.env).halts()).some((halt) => halt.gate === gate);
}

async function changeHalts(
  request: Authorized,
  kind: "halt" | "resume",
  { reason, gate, doer }: HaltRequest,
): Promise<HaltReply> {
  const { c, fleet, principal } = request;
  if (gate !== undefined) {
    if (kind === "halt" || !(await isHaltedAndRemoved(request, gate))) fleet.get(principal, gate);
  } else if (principal.gates) {
    const detail = `${describePrincipal(principal)} may not ${kind} every gate, so name a gate (--gate): ${principal.gates.join(", ")}`;
    throw new Problem("Forbidden", detail, "gate");
  }
  checkReach(principal, doer);
  const act = { kind, gate, doer, reason, by: principal.name, at: iso(Date.now()) };
  const deployed = fleet.all(principal).map(({ name }) => name);
  const origin = trustedOrigin(c.env, c.req.raw);
  const result = await withDeadline((deadline) => registry<Registry>(c.env).change(act, deployed, deadline, origin));
  if (result === "TooManyHalts") {
    throw new Problem("LimitExceeded", `${LIMITS.halts} halts are in force: halt a whole gate, or all`, "doer");
  }
  if ("covering" in result) throw stillHalted(result.covering);
  log("warn", `agents.${kind}`, { gate, doer, by: principal.name });
  if (result.unreached.length === 0) return { halts: haltsShownTo(principal, result.halts), lifted: result.lifted };
  const gates = result.unreached.join(", ");
  throw new Problem(
    "Unavailable",
    `the ${kind} is stored, but has not reached ${gates}; the worker keeps retrying until it does`,
  );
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
    summary: "Change a budget's limit, or send null to restore the limit in the gate's code",
    scopes: ["admin"],
    find: gateWithBudget,
    body: { id: "BudgetLimit", schema: budgetLimitSchema },
    reply: gateSummary,
    problems: ["UnknownBudget"],
    async handle({ c, principal, params: { name: budget }, found: served, body: { limit, reason } }) {
      checkReach(principal, undefined);
      const change = limit === null ? null : { limit, reason, by: principal.name, at: iso(Date.now()) };
      const isDelivered = await withDeadline((deadline) =>
        approvalObject(c.env, served.name).setLimit(budget, change, deadline),
      );
      log("info", "budget.set", { gate: served.name, budget, limit, by: principal.name });
      await gateObject(c.env, served.name).noteLimit(principal.name, { budget, limit, reason });
      if (!isDelivered) throw new Problem("Unavailable", LIMIT_UNDELIVERED);
      return (await gateStatus(invocationOf(c), served, principal)).summary;
    },
  }),

  listHalts: route({
    endpoint: "GET /admin/halts",
    summary: "List the halts in force",
    scopes: ["read", "approve", "label"],
    reply: named("HaltList", () => z.object({ halts: z.array(halt()) })),
    async handle({ c, principal }) {
      return { halts: haltsShownTo(principal, await registry<Registry>(c.env).halts()) };
    },
  }),

  getHalted: route({
    endpoint: "GET /halted",
    summary: "Find out where a doer is halted, before running a tool that no gate checks",
    scopes: ["check"],
    query: haltQuerySchema,
    reply: named("Halted", () => z.object({ everywhere: z.boolean(), gates: z.array(text()) })),
    async handle({ c, principal, query: { doer = DEFAULT_DOER } }) {
      if (principal.doers?.includes(doer) === false) throw confined(principal, "doer");
      const at = Date.now();
      if (!isRecent(lastRead.at, HALTS_FRESH_MS)) lastRead = { halts: await registry<Registry>(c.env).halts(), at };
      const gates = haltsShownTo({ ...principal, doers: [doer] }, lastRead.halts).map(({ gate }) => gate);
      return { everywhere: gates.includes(undefined), gates: gates.filter((gate) => gate !== undefined) };
    },
  }),

  halt: route({
    endpoint: "POST /admin/halt",
    summary: "Stop all actions except read-only ones",
    description: "Omit `gate` to halt every gate, and omit `doer` to halt every doer.",
    scopes: ["operate"],
    body: haltRequest,
    reply: haltReply,
    problems: ["UnknownGate"],
    handle: (request) => changeHalts(request, "halt", request.body),
  }),

  resume: route({
    endpoint: "POST /admin/resume",
    summary: "Lift a halt",
    description: "Lifts only the halt that has the same `gate` and `doer`. Narrower halts stay in force.",
    scopes: ["operate"],
    body: haltRequest,
    reply: haltReply,
    problems: ["UnknownGate", "StillHalted"],
    handle: (request) => changeHalts(request, "resume", request.body),
  }),
};
