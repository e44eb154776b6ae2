export type {
  Approval,
  ApprovalStatus,
  BudgetStatus,
  GateSummary,
  HaltReply,
  OutcomesReply,
  SessionReply,
} from "../core/api/replies.ts";
export type { HaltRequest, Outcome, SessionUpdate } from "../core/api/requests.ts";
export type { Halt } from "../core/controls/halts.ts";
export type { CheckRequest } from "../core/decide/request.ts";
export type { Action, Metadata } from "../core/gate/values.ts";
export { awaitAnswer } from "./approvals.ts";
export { type Attempt, clear, type Pass } from "./clear.ts";
export { type Client, createClient, type GateHandle } from "./client.ts";
export { GateError, type GateErrorCode } from "./error.ts";
export { type GuardedCall, guard } from "./guard.ts";
export type { Call, GateOptions, MoreFields, SessionOptions } from "./options.ts";
export { Refusal, type RefusalDetails, RefusedError } from "./refusal.ts";
export type { CheckReply } from "./replies.ts";
export type { CallOptions, ClientOptions } from "./transport.ts";
export type { ActionOf, ArgsOf, ContextOf } from "./typed-gate.ts";
