// Replies are inferred from schemas, which must not make a field optional, text or `any` that should not be.
import type { Bound, CheckResponse, DriftSettings, Halt, Hazard, Objection } from "margingate";
import type { Approval, CheckReply, GateSummary, SessionReply } from "margingate/client";

const action = { name: "refund", args: {} };

export const bound: Bound = { alpha: 0.05, guarantee: "expectation", per: "decision" };
export const objection: Objection = { reasonCode: "RULE_ASK", message: "Ask first." };
export const halt: Halt = { reason: "a drill", by: "ada", at: "2026-01-01T00:00:00Z" };
export const settings: DriftSettings = { block: 1, tolerance: 0 };
export const hazard: Hazard = {
  status: "PARADOX",
  source: "ACTION_PREVIEW",
  lossEvent: null,
  prophecies: [{ actor: "north", move: undefined, conflictsWith: ["south"] }],
};
export const response: CheckResponse = {
  ...{ id: "a", decision: "PASS", verdict: "CERTIFY", reasonCode: "CERTIFIED", status: "VALID", candidate: 0 },
  ...{ action, probe: null, bound, overrideable: false, feedback: "" },
  evaluation: {
    ...{ score: Infinity, threshold: 0, readiness: "ACTIVE", artefact: null, enforcement: "enforce", plausible: [] },
    hazardGate: hazard,
    candidates: [{ standing: "eligible", score: 1, objections: [objection] }],
    objections: [],
  },
};
export const reply: CheckReply = { ...response, evaluation: { hazardGate: null } };

declare const summary: GateSummary;
declare const session: SessionReply;
declare const approval: Approval;
export const numbers: (number | null | undefined)[] = [
  response.evaluation.score,
  response.evaluation.candidates[0]?.margins?.[0],
  summary.risk?.minMargin,
  summary.doers[0]?.threshold,
  summary.doers[0]?.drift?.latched?.threshold,
];
export const present: [{ state: unknown; inFlight: { move: unknown }[] }, { context: unknown }] = [session, approval];

// @ts-expect-error a score is a number, though an infinite one travels as text
response.evaluation.score = "Infinity";
// @ts-expect-error an approver is not given the token
approval.overrideToken;
// @ts-expect-error a reply has no fields but its own
summary.halted;
