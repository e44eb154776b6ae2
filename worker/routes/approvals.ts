import type { ApprovalPage } from "../../core/api/replies.ts";
import {
  approvalNoteSchema,
  approvalQuerySchema,
  approvalWaitSchema,
  findApprovalSchema,
  openApprovalSchema,
} from "../../core/api/requests.ts";
import { actionDigest } from "../../core/decide/override.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import type { DecisionHead } from "../../core/ledger/entries.ts";
import { callOf } from "../../core/ledger/identity.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import { hasScope } from "../../core/scopes.ts";
import type { Caller } from "../approval/object.ts";
import { gateOfApproval } from "../approval/record.ts";
import { approvalRequestFor } from "../approval/request.ts";
import type { Fleet } from "../fleet.ts";
import { type App, json } from "../http/context.ts";
import { readBody, readQuery } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { authorize } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { log } from "../log.ts";
import { mergedPage } from "../merged-pages.ts";
import { trustedOrigin } from "../public-url.ts";
import { approvalObject, ledgerShard } from "../storage/reach.ts";

const LONGEST_WAIT_S = 60;

const callerOf = (principal: Principal): Caller => ({ ...principal, name: principal.id, shownAs: principal.name });

const unknownApproval = () => new Problem("UnknownApproval", "this key has no such approval", "id");

export function approvalRoutes(app: App, fleet: Fleet): void {
  app.post("/approvals", async (c) => {
    const principal = authorize(c, "check");
    const { decisionId, action, question, conversation } = await readBody(c, openApprovalSchema);
    const address = parseDecisionId(decisionId);
    if (address?.seq === 0)
      throw new Problem("DecisionNotOverrideable", "the decision was never recorded", "decisionId");
    const served = fleet.find(principal, address?.gate);
    const [found] = address && served ? await ledgerShard(c.env, address).read([address]) : [];
    if (!served || !found || (JSON.parse(found.entry.head) as DecisionHead).key !== principal.id) {
      throw new Problem("UnknownDecision", "this key has made no such decision", "decisionId");
    }
    const request = approvalRequestFor(
      served,
      decisionId,
      found.entry,
      action && { name: action.name, args: action.args ?? {} },
    );
    const opened = await approvalObject(c.env, served.name).open(
      { ...request, question, conversation, subject: principal.subject },
      trustedOrigin(c.env, c.req.raw),
    );
    if (opened !== "TooManyApprovals") return json(opened);
    throw new Problem(opened, `a key may have ${LIMITS.pendingApprovals} approvals pending at one gate`);
  });

  app.post("/approvals/find", async (c) => {
    const principal = authorize(c, "check");
    const { gate, callId, action, doer, group, turn } = await readBody(c, findApprovalSchema);
    const object = approvalObject(c.env, fleet.get(principal, gate).name);
    const digest = actionDigest(action);
    const isExact = doer !== undefined || group !== undefined;
    const call = isExact ? callOf({ key: principal.id, doer: doer ?? DEFAULT_DOER, group, callId }) : undefined;
    return json({
      approval: digest === undefined ? null : await object.find(principal.id, callId, digest, call, turn),
    });
  });

  app.get("/approvals", async (c) => {
    const principal = authorize(c, "approve");
    const { gate, state, limit, cursor } = readQuery(c, approvalQuerySchema);
    const gates = gate === undefined ? fleet.all(principal) : [fleet.get(principal, gate)];
    const { items, next } = await mergedPage(
      gates.map(({ name }) => name),
      { cursor, limit, newestFirst: state !== "pending" },
      (name, page) => approvalObject(c.env, name).page(state, page, principal),
    );
    return json<ApprovalPage>({ approvals: items.map(({ approval }) => approval), next });
  });

  app.get("/approvals/:id", async (c) => {
    const principal = authorize(c, "check", "approve");
    const id = c.req.param("id");
    const waitMs = 1000 * Math.min(readQuery(c, approvalWaitSchema).wait, LONGEST_WAIT_S);
    const served = fleet.find(principal, gateOfApproval(id));
    const approval =
      served &&
      (await approvalObject(c.env, served.name, waitMs).read(
        id,
        callerOf(principal),
        hasScope(principal, "approve"),
        waitMs,
      ));
    if (!approval) throw unknownApproval();
    return json(approval);
  });

  for (const act of ["approve", "deny"] as const) {
    app.post(`/approvals/:id/${act}`, async (c) => {
      const principal = authorize(c, "approve");
      const id = c.req.param("id");
      const { note } = await readBody(c, approvalNoteSchema);
      const served = fleet.find(principal, gateOfApproval(id));
      const origin = trustedOrigin(c.env, c.req.raw);
      const result =
        served &&
        (await approvalObject(c.env, served.name).answer(id, act === "approve", note, callerOf(principal), origin));
      if (!result) throw unknownApproval();
      if (result === "SelfApproval") throw new Problem(result, "nobody may approve their own request");
      if ("closed" in result) throw new Problem("ApprovalClosed", `the approval is already ${result.closed}`, "id");
      log("info", `approval.${result.state}`, { id, gate: result.gate, by: principal.name });
      return json(result);
    });
  }
}
