import type { HaltReply } from "../../core/api/replies.ts";
import { budgetLimitSchema, haltSchema } from "../../core/api/requests.ts";
import { describeScope, type Halt } from "../../core/controls/halts.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Fleet } from "../fleet.ts";
import { gateStatus } from "../gate/status.ts";
import { haltsShownTo } from "../http/confinement.ts";
import { type App, invocationOf, json } from "../http/context.ts";
import { readBody } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { authorize, checkReach, confined } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { log } from "../log.ts";
import { trustedOrigin } from "../public-url.ts";
import { withDeadline } from "../storage/deadline.ts";
import { approvalObject, gateObject, haltRegister } from "../storage/reach.ts";
import { iso } from "../time.ts";

function stillHalted(halt: Halt): Problem {
  const detail = `${describeScope(halt)} is halted, by "${halt.by}": resume that, and halt what should stay halted`;
  return new Problem("StillHalted", detail);
}

function replyOf(principal: Principal, halts: Halt[], lifted: Halt[]): Response {
  return json<HaltReply>({ halts: haltsShownTo(principal, halts), lifted });
}

export function controlRoutes(app: App, fleet: Fleet): void {
  app.get("/admin/halts", async (c) => {
    const principal = authorize(c, "read", "approve", "label");
    return json({ halts: haltsShownTo(principal, await haltRegister(c.env).listHalts()) });
  });

  for (const kind of ["halt", "resume"] as const) {
    app.post(`/admin/${kind}`, async (c) => {
      const principal = authorize(c, "operate");
      const { reason, gate, doer } = await readBody(c, haltSchema);
      if (gate !== undefined) fleet.get(principal, gate);
      else if (principal.gates) throw confined(principal, "gate");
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
      if (result.unreached.length === 0) return replyOf(principal, result.halts, result.lifted);
      const gates = result.unreached.join(", ");
      throw new Problem("Unavailable", `the ${kind} is stored, but has not reached ${gates}; it is sent until it does`);
    });
  }

  app.put("/admin/gates/:gate/budgets/:name", async (c) => {
    const principal = authorize(c, "admin");
    const served = fleet.get(principal, c.req.param("gate"));
    const budget = c.req.param("name");
    if (!served.gate.budgets.some(({ name }) => name === budget)) {
      const known = served.gate.budgets.map(({ name }) => JSON.stringify(name)).join(", ") || "none";
      throw new Problem(
        "UnknownBudget",
        `the gate has no budget called "${budget.slice(0, 256)}". It has: ${known}`,
        "name",
      );
    }
    const { limit, reason } = await readBody(c, budgetLimitSchema);
    checkReach(principal, undefined);
    const change = limit === null ? null : { limit, reason, by: principal.name, at: iso(Date.now()) };
    await withDeadline((deadline) => approvalObject(c.env, served.name).setLimit(budget, change, deadline));
    log("info", "budget.set", { gate: served.name, budget, limit, by: principal.name });
    await gateObject(c.env, served.name).noteLimit(principal.name, { budget, limit, reason });
    return json((await gateStatus(invocationOf(c), served, principal)).summary);
  });
}
