import { z } from "zod";
import { count, type Infer, named, object, text } from "./components.ts";
import { recordedLabel } from "./ledger.ts";

export const PROBLEM_STATUS = {
  InvalidJson: 400,
  InvalidRequest: 400,
  LimitExceeded: 400,
  Unauthorized: 401,
  Forbidden: 403,
  SelfApproval: 403,
  NotFound: 404,
  UnknownGate: 404,
  UnknownDecision: 404,
  UnknownSession: 404,
  UnknownApproval: 404,
  UnknownSample: 404,
  UnknownBudget: 404,
  DecisionNotOverrideable: 409,
  ApprovalClosed: 409,
  LabelChanged: 409,
  AmbiguousCall: 409,
  LedgerFull: 409,
  StillHalted: 409,
  BodyTooLarge: 413,
  UnsupportedMediaType: 415,
  OutcomesRefused: 422,
  RateLimited: 429,
  TooManyApprovals: 429,
  InternalError: 500,
  Unavailable: 503,
} as const;
export type ProblemCode = keyof typeof PROBLEM_STATUS;

const problemCode = named("ProblemCode", () => z.enum(Object.keys(PROBLEM_STATUS) as ProblemCode[]));
const presentLabel = () =>
  recordedLabel().nullable().exactOptional().describe("With `LabelChanged`: the label as it is now.");

const problemShape = () =>
  object({
    type: text(),
    title: text(),
    status: z.int(),
    code: problemCode(),
    detail: text(),
    field: text().exactOptional(),
    label: presentLabel(),
  });
/** An error reply, as an RFC 9457 problem document. */
export interface ProblemDocument extends Infer<typeof problemShape> {}
export const problem = named<ProblemDocument>("Problem", problemShape);

const refusedOutcome = () =>
  object({
    index: count(),
    decisionId: text().exactOptional(),
    callId: text().exactOptional(),
    code: problemCode(),
    detail: text(),
    /** With `LabelChanged`: the label as it is now. */
    label: presentLabel(),
  });
export interface RefusedOutcome extends Infer<typeof refusedOutcome> {}

const outcomesReplyShape = () =>
  object({
    recorded: count(),
    /** How many outcomes changed nothing. */
    repeated: count().describe("How many outcomes changed nothing."),
    refused: z.array(refusedOutcome()),
  });
export interface OutcomesReply extends Infer<typeof outcomesReplyShape> {}
export const outcomesReply = named<OutcomesReply>("OutcomesReply", outcomesReplyShape);

export const outcomesProblem = named("OutcomesProblem", () =>
  object({ ...problemShape().shape, ...outcomesReplyShape().shape }),
);
