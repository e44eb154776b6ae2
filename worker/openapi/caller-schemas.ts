import { z } from "zod";
import type * as replies from "../../core/api/replies.ts";
import { PROBLEM_STATUS } from "../../core/api/replies.ts";
import { APPROVAL_STATES } from "../../core/api/requests.ts";
import { SCOPES } from "../../core/scopes.ts";
import { action, decision, objection, reasonCode } from "./check-schemas.ts";
import { anything, count, describing, named, text, time } from "./components.ts";
import { label } from "./ledger-schemas.ts";

// Replies to agents, harnesses and reviewers.

const problemCode = named("ProblemCode", () => z.enum(Object.keys(PROBLEM_STATUS) as replies.ProblemCode[]));

const presentLabel = () => label().nullable().optional().describe("With `LabelChanged`: the label as it is now.");

export const problem = describing<replies.ProblemDocument>()("Problem", () =>
  z.object({
    type: text(),
    title: text(),
    status: z.int(),
    code: problemCode(),
    detail: text(),
    field: text().optional(),
    label: presentLabel(),
  }),
);

export const identity = describing<replies.Identity>()("Identity", () =>
  z.object({
    name: text(),
    kind: z.enum(["key", "person"]).optional(),
    id: text().optional(),
    scopes: z.array(z.enum(SCOPES)),
    gates: z.array(text()),
  }),
);

export const outcomesReply = describing<replies.OutcomesReply>()("OutcomesReply", () =>
  z.object({
    recorded: count(),
    repeated: count(),
    refused: z.array(
      z.object({ index: count(), decisionId: text(), code: problemCode(), detail: text(), label: presentLabel() }),
    ),
  }),
);

export const outcomesProblem = named("OutcomesProblem", () => problem().extend(outcomesReply().shape));

export const session = describing<replies.SessionReply>()("Session", () =>
  z.object({
    id: text(),
    actors: z.array(text()),
    state: anything(),
    refreshedAt: time(),
    stale: z.boolean(),
    inFlight: z.array(z.object({ actor: text(), move: anything(), since: time() })),
  }),
);

export const approvalStatus = describing<replies.ApprovalStatus>()("ApprovalStatus", () =>
  z.object({
    id: text(),
    state: z.enum(APPROVAL_STATES),
    decisionId: text(),
    expiresAt: time().describe("When the wait ends; once approved, when the token does."),
    note: text().optional(),
    feedback: text(),
    overrideToken: text().optional().describe("Send the check again with it."),
    used: z.boolean(),
    group: text().optional(),
    turn: text().optional(),
  }),
);

export const approval = describing<replies.Approval>()("Approval", () =>
  approvalStatus()
    .omit({ overrideToken: true, feedback: true })
    .extend({
      gate: text(),
      key: text(),
      doer: text(),
      session: text().optional(),
      actor: text().optional(),
      callId: text().optional(),
      metadata: z.record(text(), text()).optional(),
      openedAt: time(),
      decision: decision(),
      reasonCode: reasonCode(),
      action: action().nullable(),
      context: anything(),
      cut: z.boolean().describe("The context was too large to keep."),
      objections: z.array(objection()),
      decidedBy: text().optional(),
      decidedAt: time().optional(),
    }),
);

export const approvalPage = describing<replies.ApprovalPage>()("ApprovalList", () =>
  z.object({
    approvals: z.array(approval()),
    next: text().nullable().describe("The next `cursor`; null at the end. A page may be empty before that."),
  }),
);
