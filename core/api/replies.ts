import type { Halt } from "../controls/halts.ts";
import type { Decision, Objection, ReasonCode, Verdict } from "../decide/steps.ts";
import type { Bound, EnforcementMode, Readiness, Status } from "../decide/types.ts";
import type { Harm } from "../drift/harm.ts";
import type { Culprits } from "../drift/onset.ts";
import type { Direction } from "../drift/score-test.ts";
import type { DriftSettings } from "../drift/settings.ts";
import type { Risk } from "../gate/types.ts";
import type { Action } from "../gate/values.ts";
import type { Link, StoredEntry } from "../ledger/entries.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import type { Scope } from "../scopes.ts";
import type { APPROVAL_STATES, SampleRequest } from "./requests.ts";

// What every route but /check answers. Times are ISO 8601; over HTTP an infinite number is text.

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

/** RFC 9457. */
export interface ProblemDocument {
  type: string;
  title: string;
  status: number;
  code: ProblemCode;
  detail: string;
  field?: string;
  /** With `LabelChanged`: the label as it is now. */
  label?: DecisionRecord["label"];
}

export interface Identity {
  name: string;
  /** Absent from an older worker, as is `id`. */
  kind?: "key" | "person";
  /** The `key` of the caller's own decisions and approvals. */
  id?: string;
  scopes: Scope[];
  /** The deployed gates that the key may use. */
  gates: string[];
}

export interface OutcomesReply {
  recorded: number;
  /** Said nothing new. */
  repeated: number;
  refused: RefusedOutcome[];
}

export interface RefusedOutcome {
  index: number;
  decisionId: string;
  code: ProblemCode;
  detail: string;
  /** With `LabelChanged`: the label as it is now. */
  label?: DecisionRecord["label"];
}

export interface SessionReply {
  id: string;
  actors: string[];
  state: unknown;
  refreshedAt: string;
  stale: boolean;
  inFlight: { actor: string; move: unknown; since: string }[];
}

export type ApprovalState = (typeof APPROVAL_STATES)[number];

/** What the caller sees of its approval. */
export interface ApprovalStatus {
  id: string;
  state: ApprovalState;
  decisionId: string;
  /** When the wait ends; once approved, when the token does. */
  expiresAt: string;
  note?: string;
  /** Text for the model. */
  feedback: string;
  overrideToken?: string;
  /** The token has let the action pass. */
  used: boolean;
  /** Of the call that it is for. */
  group?: string;
  turn?: string;
}

/** What an approver sees. */
export interface Approval extends Omit<ApprovalStatus, "overrideToken" | "feedback"> {
  gate: string;
  key: string;
  doer: string;
  session?: string;
  actor?: string;
  callId?: string;
  /** What the caller stated with the check, as the ledger keeps it. */
  metadata?: Record<string, string>;
  openedAt: string;
  decision: Decision;
  reasonCode: ReasonCode;
  action: Action | null;
  context: unknown;
  /** The context was too large to keep. */
  cut: boolean;
  objections: Objection[];
  decidedBy?: string;
  decidedAt?: string;
}

export interface ApprovalPage {
  approvals: Approval[];
  /** The `cursor` for the next page; null at the end. A page may be short, or empty, before that. */
  next: string | null;
}

export interface Latch {
  cause: "scores" | "outcomes";
  at: string;
  // An older latch has none of these.
  /** Which way scores moved. */
  direction?: Direction;
  /** When the evidence began to build. */
  since?: string;
  /** How many decisions make it up, and the commonest actions and keys among them. */
  count?: number;
  actions?: Culprits["actions"];
  keys?: Culprits["keys"];
}

export interface Alarm extends Latch {
  /** The threshold in force. */
  threshold: number;
  /** The cause, and what the gate now does, in words. */
  why: string;
  effect: string;
  /** To those decisions: paths on the worker. */
  links: { decisions: string; console: string };
}

export interface HarmInPeriod extends Harm {
  /** The first and the last of the sampled calls. */
  from: string;
  to: string;
}

export interface MeasuredHarm extends HarmInPeriod {
  promised: Bound;
  /** The newest sample alone, which a long past could otherwise hide; null if it is all there is. */
  newest: HarmInPeriod | null;
}

export interface DriftStatus {
  artefact: string;
  stratum: string;
  latched: Alarm | null;
  settings: DriftSettings;
  resetAt: string | null;
  /** Either test latches the alarm when its evidence reaches this. */
  alarmLevel: number;
  scores: { seen: number; evidence: number };
  outcomes: { trials: number; hits: number; evidence: number; expectedRate: number };
  ks: { statistic: number; critical: number; live: number; reference: number } | null;
  /** How far the threshold in force stands above the calibrated one. */
  raisedBy: number;
}

export interface DriftDetail extends DriftStatus {
  /** At most 200 evenly spaced quantiles. */
  reference: number[];
  recent: number[];
  trail: { at: string; scores: number; outcomes: number }[];
}

export interface MendStep {
  text: string;
  /** To run in the project, with `MARGINGATE_URL` and `MARGINGATE_KEY` set. */
  command?: string;
}

export interface DoerStatus {
  doer: string;
  status: Status;
  readiness: Readiness;
  enforcement: EnforcementMode;
  /** Null if it follows the gate's. */
  ownEnforcement: EnforcementMode | null;
  halted: boolean;
  whyVoid?: string;
  /** The first command of `mendSteps`. */
  mend?: string;
  /** What mends a VOID status. */
  mendSteps?: MendStep[];
  labels: { have: number; need: number };
  /** The one in force, which a latch may have raised. */
  threshold: number | null;
  calibratedThreshold: number | null;
  /** From the labelled random samples of decisions under the present calibration; null if there are none. */
  harm: MeasuredHarm | null;
  verdicts: Record<Verdict, number>;
  drift: DriftStatus | null;
}

export interface HaltReply {
  /** All that are now in force, oldest first. */
  halts: Halt[];
  /** Those that a resume ended. */
  lifted: Halt[];
}

/** A limit that an admin put in place of the gate's. */
export interface LimitChange {
  limit: number;
  reason: string;
  by: string;
  at: string;
}

export interface BudgetUse {
  /** The key, doer, group or custom value; null for checks with no group, and for a value that may be redacted. */
  per: string | null;
  used: number;
  left: number;
}

export interface BudgetStatus {
  name: string;
  per: "gate" | "key" | "doer" | "group" | "custom";
  windowMs: number;
  verdict: "ASK" | "REJECT";
  /** The one in force. */
  limit: number;
  /** The one in the gate's code. */
  gateLimit: number;
  changed: LimitChange | null;
  /** In the window; of the fullest account if there are several. A token or `observe` can take it past `limit`. */
  used: number;
  left: number;
  /** The ten fullest; empty if `per` is "gate". */
  accounts: BudgetUse[];
  /** There are over 200 accounts, and these figures are of those that were used last. */
  partial: boolean;
}

export interface GateSummary {
  name: string;
  kind: "margin" | "score" | "rule";
  /** Null for a gate of rules alone. */
  risk: Risk | null;
  fingerprint: string;
  artefact: { id: string; keyId: string; createdAt: string; expiresAt: string | null } | null;
  /** DEGRADED if any doer is, else VALID if any is, else VOID. */
  status: Status;
  readiness: Readiness;
  whyVoid?: string;
  mend?: string;
  enforcement: EnforcementMode;
  /** Those that stop this gate, or one of its doers. */
  halts: Halt[];
  budgets: BudgetStatus[];
  attempts: number | null;
  doers: DoerStatus[];
}

export interface GateEvent {
  at: string;
  kind: "latch" | "reset" | "enforcement" | "sample" | "halt" | "resume" | "budget";
  /** The key's name; null for the gate's own act. */
  by: string | null;
  detail: Record<string, unknown>;
}

export interface ShardStatus {
  shard: string;
  /** The newest entry that the gate object has seen. */
  head: Link;
  /** The last entry that was pruned. */
  pruned: Link;
  /** When the size limit last pruned entries that were still within retention. */
  prunedBySizeAt: string | null;
  /** Heads that the shard once reported and then no longer had. */
  breaks: (Link & { at: string })[];
  bytes: number;
  syncedAt: string;
}

export interface GateDetail extends GateSummary {
  drift: DriftDetail[];
  traffic: { stepMinutes: number; buckets: ({ at: string } & Record<Verdict, number>)[] };
  events: GateEvent[];
  shards: ShardStatus[];
}

export interface DecisionPage {
  decisions: DecisionRecord[];
  /** The `cursor` for the next page; null at the end. A page may be short, or empty, before that. */
  next: string | null;
}

export interface ChainPage {
  entries: StoredEntry[];
  /** False if the shard held nothing after these. */
  more: boolean;
}

export interface SampleSummary extends SampleRequest {
  id: string;
  drawnAt: string;
  drawnBy: string;
  /** More than `size` where tasks have several decisions; fewer if the ledger has too few. */
  count: number;
  /** Fewer than `size` if the ledger has too few. An older sample does not say. */
  tasks?: number;
}

export interface SampleList {
  /** Newest first. With `progress`, the first ten say how many decisions have an answer for every candidate. */
  samples: (SampleSummary & { answered?: number })[];
  /** How many labelled tasks calibration needs: of each doer, or if `pooled` of all together. */
  tasksNeeded: number;
  pooled: boolean;
  /** With `families`: those of the hypotheses that were proposed for recent decisions. */
  families?: string[];
}

export interface SamplePage extends SampleSummary {
  decisions: DecisionRecord[];
  /** Ids on this page whose entries have since been pruned. */
  pruned: string[];
  /** The next `offset`; null at the end. */
  next: number | null;
}
