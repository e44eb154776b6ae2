import { z } from "zod";
import { type Approval, approval, approvalPage } from "../../core/api/replies/callers.ts";
import { approvalStatus } from "../../core/api/replies/check.ts";
import { named } from "../../core/api/replies/components.ts";
import { promptAnswer } from "../../core/api/replies/ledger.ts";
import {
  approvalNoteSchema,
  approvalQuerySchema,
  approvalWaitSchema,
  openApprovalSchema,
  promptAnswerSchema,
} from "../../core/api/requests.ts";
import type { DecisionBody, DecisionHead } from "../../core/ledger/entries.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { promptAnswerIn } from "../../core/ledger/records.ts";
import { hasScope } from "../../core/scopes.ts";
import { ask } from "../check/ask.ts";
import { Problem } from "../http/problem.ts";
import { type Authorized, route } from "../http/route.ts";
import { log } from "../log.ts";
import { mergedPage } from "../merged-pages.ts";
import { gateOfApproval } from "../objects/approval/record.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import { trustedOrigin } from "../public-url.ts";

const LONGEST_WAIT_S = 60;

const unknownApproval = () =>
  new Problem(
    "UnknownApproval",
    "this key has no such approval. Check the id, and use the key that opened it or an approver's key",
    "id",
  );

const approvalNote = { id: "ApprovalNote", schema: approvalNoteSchema };

async function ownDecision({ c, fleet, principal }: Pick<Authorized, "c" | "fleet" | "principal">, decisionId: string) {
  const address = parseDecisionId(decisionId);
  if (address?.seq === 0)
    throw new Problem(
      "DecisionNotOverrideable",
      "the decision was never recorded, because storage was unavailable. Send the check again",
      "decisionId",
    );
  const served = fleet.find(principal, address?.gate);
  const [found] = address && served ? await ledgerShard(c.env, address).read([address]) : [];
  if (!address || !served || !found || (JSON.parse(found.entry.head) as DecisionHead).key !== principal.id) {
    throw new Problem(
      "UnknownDecision",
      "this key has made no such decision. Check the id, and use the key that sent the check",
      "decisionId",
    );
  }
  return { address, served, found };
}

async function answer(
  { c, fleet, principal, params: { id } }: Authorized<"id">,
  approves: boolean,
  note: string | undefined,
): Promise<Approval> {
  const served = fleet.find(principal, gateOfApproval(id));
  if (!served) throw unknownApproval();
  const object = approvalObject(c.env, served.name);
  // Send the marks first, so that checks never miss a stored denial.
  const marks = approves ? [] : await object.marksOfDenial(id, principal);
  if (marks.length > 0) await served.ledger.broadcastMarks(c.env, marks);
  const result = await object.answer(id, approves, note, principal, trustedOrigin(c.env, c.req.raw));
  if (!result) throw unknownApproval();
  if (result === "SelfApproval")
    throw new Problem(result, "nobody may approve their own request. Have another person or key approve it");
  if ("closed" in result)
    throw new Problem(
      "ApprovalClosed",
      `the approval is already ${result.closed}, so it can no longer be answered`,
      "id",
    );
  log("info", `approval.${result.state}`, { id, gate: result.gate, by: principal.name });
  return result;
}

export const approvalRoutes = {
  openApproval: route({
    endpoint: "POST /approvals",
    summary: "Ask a person to approve one of the key's decisions",
    scopes: ["check"],
    body: { id: "ApprovalRequest", schema: openApprovalSchema },
    reply: approvalStatus,
    problems: ["UnknownDecision", "DecisionNotOverrideable", "TooManyApprovals"],
    async handle({ c, fleet, principal, body: { decisionId, action } }) {
      const { served, found } = await ownDecision({ c, fleet, principal }, decisionId);
      const entry = { ...found.entry, memo: found.memo };
      const origin = trustedOrigin(c.env, c.req.raw);
      return ask(c.env, served, {
        decisionId,
        entry,
        action: action && { args: {}, ...action },
        subject: principal.subject,
        origin,
      });
    },
  }),

  reportPromptAnswer: route({
    endpoint: "POST /prompt-answers",
    summary: "Record what the user answered at the agent's own prompt",
    description: "The answer does not let any call pass. Only the first report for a decision is kept.",
    scopes: ["check"],
    body: { id: "PromptAnswerReport", schema: promptAnswerSchema },
    reply: promptAnswer,
    problems: ["UnknownDecision", "DecisionNotOverrideable"],
    async handle({ c, fleet, principal, body: { decisionId, state } }) {
      const { address, found } = await ownDecision({ c, fleet, principal }, decisionId);
      const { overrideable, decision, reasonCode } = (JSON.parse(found.entry.body) as DecisionBody).response;
      if (!overrideable) {
        throw new Problem(
          "DecisionNotOverrideable",
          `nobody is asked about ${decision} (${reasonCode}). Report answers only for overrideable decisions`,
          "decisionId",
        );
      }
      const answer = { of: found.entry.seq, key: principal.name, state };
      return promptAnswerIn(await ledgerShard(c.env, address).answerPrompt(answer));
    },
  }),

  listApprovals: route({
    endpoint: "GET /approvals",
    summary: "List approvals",
    description: "Pending approvals are listed oldest first. With any other `state`, the newest come first.",
    scopes: ["approve"],
    query: approvalQuerySchema,
    reply: approvalPage,
    problems: ["UnknownGate"],
    async handle({ c, fleet, principal, query: { gate, state, limit, cursor } }) {
      const gates = gate === undefined ? fleet.all(principal) : [fleet.get(principal, gate)];
      const { items, next } = await mergedPage(
        gates.map(({ name }) => name),
        { cursor, limit, newestFirst: state !== "pending" },
        (name, page) => approvalObject(c.env, name).page(state, page, principal),
      );
      return { approvals: items.map((item) => item.approval), next };
    },
  }),

  getApproval: route({
    endpoint: "GET /approvals/{id}",
    summary: "Read an approval",
    description: `Waits up to \`wait\` seconds (at most ${LONGEST_WAIT_S}) for an answer. The key that opened the approval gets its status and any token. An approver gets the action and its context.`,
    scopes: ["check", "approve"],
    query: approvalWaitSchema,
    reply: named("ApprovalOrStatus", () => z.union([approvalStatus(), approval()])),
    problems: ["UnknownApproval"],
    async handle({ c, fleet, principal, params: { id }, query }) {
      const waitMs = 1000 * Math.min(query.wait, LONGEST_WAIT_S);
      const served = fleet.find(principal, gateOfApproval(id));
      const read =
        served &&
        (await approvalObject(c.env, served.name, waitMs).read(id, principal, hasScope(principal, "approve"), waitMs));
      if (!read) throw unknownApproval();
      return read;
    },
  }),

  approve: route({
    endpoint: "POST /approvals/{id}/approve",
    summary: "Approve an action",
    scopes: ["approve"],
    body: approvalNote,
    reply: approval,
    problems: ["UnknownApproval", "SelfApproval", "ApprovalClosed"],
    handle: (request) => answer(request, true, request.body.note),
  }),

  deny: route({
    endpoint: "POST /approvals/{id}/deny",
    summary: "Decline an action",
    scopes: ["approve"],
    body: approvalNote,
    reply: approval,
    problems: ["UnknownApproval", "ApprovalClosed"],
    handle: (request) => answer(request, false, request.body.note),
  }),
};
