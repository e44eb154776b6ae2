import type { HaltReply } from "../../core/api/replies.ts";
import { budgetLimitSchema, haltSchema } from "../../core/api/requests.ts";
import type { ApiKey } from "../../core/api-keys.ts";
import { describeScope, type Halt } from "../../core/controls/halts.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Fleet } from "../fleet.ts";
import { gateStatus } from "../gate/status.ts";
import { checkReach, confined, keyWith } from "../http/auth.ts";
import { haltsShownTo } from "../http/confinement.ts";
import { type App, invocationOf, json } from "../http/context.ts";
import { readBody } from "../http/input.ts";
import { Problem } from "../http/problem.ts";
import { log } from "../log.ts";
import { withDeadline } from "../storage/deadline.ts";
import { approvalObject, gateObject, haltRegister } from "../storage/reach.ts";
import { iso } from "../time.ts";

function stillHalted(halt: Halt): Problem {
  const detail = `${describeScope(halt)} is halted, by "${halt.by}": resume that, and halt what should stay halted`;
  return new Problem("StillHalted", detail);
}

function replyOf(key: ApiKey, halts: Halt[], lifted: Halt[]): Response {
  return json<HaltReply>({ halts: haltsShownTo(key, halts), lifted });
}

export function controlRoutes(app: App, fleet: Fleet): void {
  app.get("/admin/halts", async (c) => {
    const key = keyWith(c, "admin", "approve", "label");
    return json({ halts: haltsShownTo(key, await haltRegister(c.env).listHalts()) });
  });

  for (const kind of ["halt", "resume"] as const) {
    app.post(`/admin/${kind}`, async (c) => {
      const key = keyWith(c, "admin");
      const { reason, gate, doer } = await readBody(c, haltSchema);
      if (gate !== undefined) fleet.get(key, gate);
      else if (key.gates) throw confined(key, "gate");
      checkReach(key, doer);
      const act = { kind, gate, doer, reason, by: key.name, at: iso(Date.now()) };
      const deployed = fleet.all(key).map(({ name }) => name);
      const result = await withDeadline((deadline) => haltRegister(c.env).changeHalts(act, deployed, deadline));
      if (result === "TooManyHalts") {
        throw new Problem("LimitExceeded", `${LIMITS.halts} halts are in force: halt a whole gate, or all`, "doer");
      }
      if ("covering" in result) throw stillHalted(result.covering);
      log("warn", `agents.${kind}`, { gate, doer, by: key.name });
      if (result.unreached.length === 0) return replyOf(key, result.halts, result.lifted);
      const gates = result.unreached.join(", ");
      throw new Problem("Unavailable", `the ${kind} is stored, but has not reached ${gates}; it is sent until it does`);
    });
  }

  app.put("/admin/gates/:gate/budgets/:name", async (c) => {
    const key = keyWith(c, "admin");
    const served = fleet.get(key, c.req.param("gate"));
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
    checkReach(key, undefined);
    const change = limit === null ? null : { limit, reason, by: key.name, at: iso(Date.now()) };
    await withDeadline((deadline) => approvalObject(c.env, served.name).setLimit(budget, change, deadline));
    log("info", "budget.set", { gate: served.name, budget, limit, by: key.name });
    await gateObject(c.env, served.name).noteLimit(key.name, { budget, limit, reason });
    return json((await gateStatus(invocationOf(c), served, key)).summary);
  });
}
