import type { ApprovalStatus } from "../core/api/replies.ts";
import type { CheckRequest } from "../core/decide/request.ts";
import type { CheckResponse, Evaluation } from "../core/decide/types.ts";
import { GateError } from "./error.ts";
import { isRecord, sameJson } from "./json.ts";

/** Without the `evidence` scope, `evaluation` has only its `hazardGate`. */
export type CheckReply = Omit<CheckResponse, "evaluation"> & {
  evaluation: Pick<Evaluation, "hazardGate"> & Partial<Evaluation>;
};

type Fields = Record<string, "string" | "boolean" | "number" | "object">;

function unexpected(what: string, problem: string): GateError {
  const remedy = "Check that the URL points to a margingate worker of a compatible version";
  return new GateError("UnexpectedReply", `the reply to ${what} ${problem}. ${remedy}`, { status: 200 });
}

/** Checks the types of a reply's fields. Other fields are allowed, since a newer worker may send more. */
export function withFields<Reply>(body: unknown, what: string, fields: Fields): Reply {
  if (!isRecord(body)) throw unexpected(what, "is not a JSON object");
  for (const [field, type] of Object.entries(fields)) {
    if (typeof body[field] !== type || body[field] === null) throw unexpected(what, `has no ${type} "${field}"`);
  }
  return body as Reply;
}

function readInfinity<Value>(value: Value): Value | number {
  return value === "Infinity" || value === "-Infinity" ? Number(value) : value;
}

/** Parses infinities in numeric fields only, because an argument or a name could be the string "Infinity". */
function readInfinities(evaluation: CheckReply["evaluation"]): void {
  if (evaluation.score) evaluation.score = readInfinity(evaluation.score);
  if (evaluation.threshold) evaluation.threshold = readInfinity(evaluation.threshold);
  for (const candidate of Array.isArray(evaluation.candidates) ? evaluation.candidates : []) {
    if (candidate?.score) candidate.score = readInfinity(candidate.score);
    if (candidate?.stake) candidate.stake = readInfinity(candidate.stake);
    if (Array.isArray(candidate?.margins)) candidate.margins = candidate.margins.map(readInfinity);
  }
}

/** Validates the reply to a check. `sent` is the request after a round trip through JSON, as the worker saw it. */
export function checkReply(body: unknown, sent: CheckRequest): CheckReply {
  const what = "a check";
  const reply = withFields<CheckReply>(body, what, {
    id: "string",
    decision: "string",
    verdict: "string",
    reasonCode: "string",
    status: "string",
    overrideable: "boolean",
    feedback: "string",
    evaluation: "object",
  });
  const { decision, candidate, action, probe } = reply;
  if (decision === "PASS") {
    const chosen = typeof candidate === "number" ? sent.candidates[candidate] : undefined;
    if (!chosen || action?.name !== chosen.name || !sameJson(action.args, chosen.args ?? {})) {
      throw unexpected(what, "is a PASS for an action that was not sent");
    }
  } else if (action !== null) {
    throw unexpected(what, "has an action but is not a PASS");
  }
  const namesProbe = typeof probe?.name === "string" && isRecord(probe.args);
  if (!namesProbe && (decision === "PROBE" || probe !== null)) throw unexpected(what, "has no well-formed probe");
  if (reply.approval !== undefined) approvalReply(reply.approval);
  readInfinities(reply.evaluation);
  return reply;
}

export function approvalReply(body: unknown, id?: string): ApprovalStatus {
  const what = "a request about an approval";
  const reply = withFields<ApprovalStatus>(body, what, {
    id: "string",
    state: "string",
    decisionId: "string",
    expiresAt: "string",
    used: "boolean",
    feedback: "string",
  });
  if (id !== undefined && reply.id !== id) throw unexpected(what, "is about a different approval");
  if (reply.state === "approved" && typeof reply.overrideToken !== "string")
    throw unexpected(what, "is approved but has no token");
  return reply;
}
