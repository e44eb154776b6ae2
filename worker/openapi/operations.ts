import { z } from "zod";
import { accessRequestSchema } from "../../core/api/authzen.ts";
import type { ProblemCode } from "../../core/api/replies.ts";
import * as requests from "../../core/api/requests.ts";
import { checkRequestSchema, idSchema } from "../../core/decide/request.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Scope } from "../../core/scopes.ts";
import { approval, approvalPage, approvalStatus, identity, outcomesReply, session } from "./caller-schemas.ts";
import { accessReply, checkReply, halt } from "./check-schemas.ts";
import { named, text } from "./components.ts";
import { haltReply } from "./control-schemas.ts";
import { gateDetail, gateSummary } from "./gate-schemas.ts";
import {
  chainPage,
  decisionPage,
  decisionRecord,
  sampleList,
  samplePage,
  sampleSummary,
  shardStatus,
} from "./ledger-schemas.ts";

export interface Operation {
  route: `${"GET" | "POST" | "PUT" | "DELETE"} /${string}`;
  summary: string;
  /** Any one of these scopes will do, and an empty list takes any key. */
  scopes: Scope[] | "no key";
  query?: z.ZodObject;
  headers?: () => z.ZodObject;
  /** The body, and a JSON reply, must be `named`. */
  body?: () => z.ZodType;
  /** A schema for JSON, else the media type. */
  reply: (() => z.ZodType) | string;
  /** Besides those that come with a key, a body or a gate in the path. */
  problems?: ProblemCode[];
}

const traceparent = () =>
  text().optional().describe("Its trace id is stored with the decision, and remote parts get it.");
const outcome = named("Outcome", () => requests.outcomeSchema);
const approvalNote = named("ApprovalNote", () => requests.approvalNoteSchema);
const haltRequest = named("HaltRequest", () => requests.haltSchema);

/** By operation id. A test holds this list to the routes that the worker serves. */
export const OPERATIONS: Record<string, Operation> = {
  getHealth: {
    route: "GET /health",
    summary: "Whether the worker is running",
    scopes: "no key",
    reply: named("Health", () => z.object({ ok: z.literal(true) })),
  },
  getOpenApi: {
    route: "GET /openapi.json",
    summary: "This document",
    scopes: "no key",
    reply: named("OpenApiDocument", () => z.record(text(), z.unknown())),
  },
  getConsole: { route: "GET /console", summary: "The operators' web page", scopes: "no key", reply: "text/html" },
  getIdentity: { route: "GET /me", summary: "The caller's name, scopes and gates", scopes: [], reply: identity },
  check: {
    route: "POST /check",
    summary: "Decide whether an action may run. Sending a context or a supplied part needs `evidence` too",
    scopes: ["check"],
    headers: () => z.object({ traceparent: traceparent() }),
    body: named("CheckRequest", () => checkRequestSchema.extend({ gate: idSchema })),
    reply: checkReply,
    problems: ["UnknownGate"],
  },
  evaluateAccess: {
    route: "POST /access/v1/evaluation",
    summary: "A check in the form of OpenID AuthZEN",
    scopes: ["check"],
    headers: () =>
      z.object({
        traceparent: traceparent(),
        "X-Request-ID": text().max(LIMITS.idLength).optional().describe("Comes back in the reply."),
      }),
    body: named("AccessRequest", () => accessRequestSchema),
    reply: accessReply,
    problems: ["UnknownGate"],
  },
  reportOutcomes: {
    route: "POST /outcomes",
    summary: "Label one decision, or a list of them",
    scopes: ["label"],
    body: named("Outcomes", () => z.union([outcome(), requests.outcomeListSchema])),
    reply: outcomesReply,
    problems: ["UnknownDecision", "LabelChanged", "OutcomesRefused"],
  },
  putSession: {
    route: "PUT /gates/{gate}/sessions/{id}",
    summary: "Create or refresh a session",
    scopes: ["evidence"],
    body: named("SessionUpdate", () => requests.sessionUpdateSchema),
    reply: session,
  },
  getSession: {
    route: "GET /gates/{gate}/sessions/{id}",
    summary: "Read a session",
    scopes: ["evidence"],
    reply: session,
    problems: ["InvalidRequest", "LimitExceeded", "UnknownSession"],
  },
  deleteSession: {
    route: "DELETE /gates/{gate}/sessions/{id}",
    summary: "End a session",
    scopes: ["evidence"],
    reply: named("DeletedSession", () => z.object({ id: text(), deleted: z.literal(true) })),
    problems: ["InvalidRequest", "LimitExceeded", "UnknownSession"],
  },
  openApproval: {
    route: "POST /approvals",
    summary: "Put one of the key's decisions to a person",
    scopes: ["check"],
    body: named("ApprovalRequest", () => requests.openApprovalSchema),
    reply: approvalStatus,
    problems: ["UnknownDecision", "DecisionNotOverrideable", "TooManyApprovals"],
  },
  findApproval: {
    route: "POST /approvals/find",
    summary: "Find the key's approval for a call",
    scopes: ["check"],
    body: named("ApprovalSearch", () => requests.findApprovalSchema),
    reply: named("FoundApproval", () => z.object({ approval: approvalStatus().nullable() })),
    problems: ["UnknownGate"],
  },
  listApprovals: {
    route: "GET /approvals",
    summary: "Page through approvals: those pending oldest first, any others newest first",
    scopes: ["approve"],
    query: requests.approvalQuerySchema,
    reply: approvalPage,
    problems: ["UnknownGate"],
  },
  getApproval: {
    route: "GET /approvals/{id}",
    summary: "Read an approval, waiting up to `wait` seconds for an answer. The key that opened it gets its status",
    scopes: ["check", "approve"],
    query: requests.approvalWaitSchema,
    reply: named("ApprovalOrStatus", () => z.union([approvalStatus(), approval()])),
    problems: ["UnknownApproval"],
  },
  approve: {
    route: "POST /approvals/{id}/approve",
    summary: "Approve an action",
    scopes: ["approve"],
    body: approvalNote,
    reply: approval,
    problems: ["UnknownApproval", "SelfApproval", "ApprovalClosed"],
  },
  deny: {
    route: "POST /approvals/{id}/deny",
    summary: "Decline an action",
    scopes: ["approve"],
    body: approvalNote,
    reply: approval,
    problems: ["UnknownApproval", "ApprovalClosed"],
  },
  listGates: {
    route: "GET /admin/gates",
    summary: "Every gate's status",
    scopes: ["read"],
    reply: named("GateList", () => z.object({ gates: z.array(gateSummary()) })),
  },
  getGate: {
    route: "GET /admin/gates/{gate}",
    summary: "A gate's status, drift, traffic and events",
    scopes: ["read"],
    query: requests.trafficQuerySchema,
    reply: gateDetail,
  },
  resetDrift: {
    route: "POST /admin/gates/{gate}/drift/reset",
    summary: "Clear the drift alarm",
    scopes: ["operate"],
    body: named("DriftReset", () => requests.resetSchema),
    reply: gateSummary,
  },
  setEnforcement: {
    route: "PUT /admin/gates/{gate}/enforcement",
    summary: "Set the enforcement mode of a gate or a doer",
    scopes: ["admin"],
    body: named("EnforcementChange", () => requests.enforcementSchema),
    reply: gateSummary,
  },
  setBudgetLimit: {
    route: "PUT /admin/gates/{gate}/budgets/{name}",
    summary: "Change a budget's limit, or with null go back to the gate's",
    scopes: ["admin"],
    body: named("BudgetLimit", () => requests.budgetLimitSchema),
    reply: gateSummary,
    problems: ["UnknownBudget"],
  },
  listHalts: {
    route: "GET /admin/halts",
    summary: "The halts in force",
    scopes: ["read", "approve", "label"],
    reply: named("HaltList", () => z.object({ halts: z.array(halt()) })),
  },
  halt: {
    route: "POST /admin/halt",
    summary: "Stop all but read-only actions, at every gate or one, for every doer or one",
    scopes: ["operate"],
    body: haltRequest,
    reply: haltReply,
    problems: ["UnknownGate"],
  },
  resume: {
    route: "POST /admin/resume",
    summary: "Lift every halt that lies within a scope",
    scopes: ["operate"],
    body: haltRequest,
    reply: haltReply,
    problems: ["UnknownGate", "StillHalted"],
  },
  listDecisions: {
    route: "GET /admin/gates/{gate}/decisions",
    summary: "Page through the ledger's decisions",
    scopes: ["read"],
    query: requests.decisionQuerySchema,
    reply: decisionPage,
  },
  getDecision: {
    route: "GET /admin/gates/{gate}/decisions/{id}",
    summary: "Read one decision",
    scopes: ["read"],
    reply: decisionRecord,
    problems: ["UnknownDecision"],
  },
  listShards: {
    route: "GET /admin/gates/{gate}/ledger",
    summary: "The ledger's shards and their chain heads",
    scopes: ["read"],
    reply: named("ShardList", () => z.object({ shards: z.array(shardStatus()) })),
  },
  readChain: {
    route: "GET /admin/gates/{gate}/ledger/{shard}",
    summary: "Page through a shard's entries as they are stored",
    scopes: ["read"],
    query: requests.chainQuerySchema,
    reply: chainPage,
    problems: ["NotFound"],
  },
  drawSample: {
    route: "POST /admin/gates/{gate}/samples",
    summary: "Draw a random sample of decisions to review",
    scopes: ["admin"],
    body: named("SampleRequest", () => requests.drawSampleSchema),
    reply: sampleSummary,
    problems: ["NotFound"],
  },
  listSamples: {
    route: "GET /gates/{gate}/samples",
    summary: "List a gate's samples",
    scopes: ["label"],
    query: requests.sampleListSchema,
    reply: sampleList,
  },
  getSample: {
    route: "GET /gates/{gate}/samples/{id}",
    summary: "Page through a sample's decisions",
    scopes: ["label"],
    query: requests.samplePageSchema,
    reply: samplePage,
    problems: ["UnknownSample"],
  },
  getMetrics: { route: "GET /metrics", summary: "Prometheus metrics", scopes: ["read"], reply: "text/plain" },
};
