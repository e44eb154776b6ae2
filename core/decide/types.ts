import type { Halt } from "../controls/halts.ts";
import type { Risk } from "../gate/types.ts";
import type { Action } from "../gate/values.ts";
import type { FeatureEffect, LearnedModel } from "../learned/model.ts";
import type { Hazard } from "../world/types.ts";
import type { Decision, Objection, ReasonCode, Verdict } from "./steps.ts";

export type Status = "VALID" | "DEGRADED" | "VOID";
export type Readiness = "ACTIVE" | "STALE" | "SHADOW" | "INSUFFICIENT_SAMPLES";
export type EnforcementMode = "enforce" | "rules" | "observe";

export interface Bound {
  /** The tightest that the limits imply; 1 if they imply none. */
  alpha: number;
  guarantee: "expectation" | "high-probability";
  per: "decision" | "task-average" | "task";
  /** With the high-probability guarantee, or with `ofCertified`. */
  confidence?: number;
  /** It always holds with `confidence`. */
  ofCertified?: number;
  /** With a `guarantee` of its own where that is not `alpha`'s. */
  cost?: { limit: number; max: number; guarantee?: Bound["guarantee"] };
  byAction?: Record<string, { alpha: number }>;
}

/** Calibration's critical scores, highest first, with the running sum of their weights. */
export interface WeightTable {
  /** Only those above −∞. */
  scores: readonly number[];
  cumulative: readonly number[];
  /** The weight of every calibration episode, those that can have no loss included. */
  total: number;
}

/** What a stratum was calibrated for, and how it came out. */
export interface CalibratedFor {
  doer: string;
  risk: Risk;
  versions: { hypotheses?: string; model?: string; validator?: string };
  thresholds: Required<Pick<Thresholds, "lambda" | "tau" | "tauOod" | "probing" | "per">> & {
    totalWeight: number | null;
    /** How many names. */
    actions: number | null;
    /** A digest of the names and of the table of weights. */
    lists?: string;
    /** The actions' own thresholds, as text. */
    byAction?: string;
    /** A digest of the weights. */
    learned?: string;
  };
}

/** What a check needs of a calibration. A stratum is one. */
export interface Thresholds {
  lambda: number;
  tau?: number;
  tauOod?: number;
  /** False makes the status VOID. */
  feasible?: boolean;
  /** Whether PROBE may be answered. Defaults to true; a stratum always says. */
  probing?: boolean;
  per?: Bound["per"];
  /** With a table, each check finds its own threshold, and `lambda` is the least that it may be. */
  weights?: WeightTable;
  /** The only names of actions that may be certified. Absent if any may. */
  actions?: readonly string[];
  /** What an action with a limit of its own must reach besides `lambda`. */
  byAction?: readonly { name: string; lambda: number; firstStageOnly?: boolean }[];
  /** A gate with a learned score is VOID without it. */
  learned?: LearnedModel;
  /** Without it, or if it no longer holds, `decide` states no bound. */
  calibratedFor?: CalibratedFor;
  /** The artefact that first held this calibration, under whose id its drift is monitored. */
  source?: { artefact: string; expiresAt: string | null };
}

/** The calibration that applies to one check's gate and doer. */
export interface Calibration {
  /** Null when there is none to use: the status is then VOID. */
  thresholds: Thresholds | null;
  /** The thresholds are known to come from a calibration of this gate, so a pass may state the bound. */
  vouched?: boolean;
  artefact: string | null;
  /** With no thresholds: why not. */
  voided?: { readiness: Exclude<Readiness, "ACTIVE">; why: string; labels?: { have: number; need: number } };
}

/** For a gate of rules alone, which needs none. */
export const NO_CALIBRATION: Calibration = { thresholds: null, artefact: null };

/** What can change while a calibration stays the same. */
export interface LiveState {
  enforcement: EnforcementMode;
  latched: boolean;
  /** Counts only while latched. */
  lambdaOnline?: number;
}

/** Where a candidate stands after the steps that need no calibration. */
export type Standing = "eligible" | "exempt" | "skipped" | "invalid" | "removed";

export interface CandidateEvaluation {
  standing: Standing;
  /** The robust score; null if it was not scored. */
  score: number | null;
  /** For a gate with a `stake`, if it was scored. */
  stake?: number;
  /** By position in `plausible`. */
  margins?: number[];
  /** The constraint with the least margin, by position in `plausible`. */
  bindings?: string[];
  /** The binding constraint under the worst hypothesis. */
  binding?: string;
  objections: Objection[];
}

export interface Evaluation {
  /** The robust score of the candidate that the decision is about. */
  score: number | null;
  threshold: number | null;
  readiness: Readiness;
  artefact: string | null;
  /** The hazard that removed the candidate that the decision is about. */
  hazardGate: Hazard | null;
  enforcement: EnforcementMode;
  plausible: string[];
  candidates: CandidateEvaluation[];
  /** Every step that objects to the candidate that the decision is about. */
  objections: Objection[];
  /** Of a learned score: the features that weighed most for that candidate. */
  features?: FeatureEffect[];
  /** With REJECT_HALTED: who halted, and why. */
  halt?: Halt;
  whyVoid?: string;
  labels?: { have: number; need: number };
  /** What failed, with exception text. */
  error?: string;
}

export type OverrideError =
  "DecisionNotOverrideable" | "TokenInvalid" | "TokenExpired" | "TokenReplayed" | "TokenMismatch";

export type Override =
  { accepted: true; approval: string; approvedBy: string } | { accepted: false; error: OverrideError };

export interface CheckResponse {
  id: string;
  decision: Decision;
  verdict: Verdict;
  reasonCode: ReasonCode;
  status: Status;
  candidate: number | null;
  action: Action | null;
  probe: Action | null;
  bound: Bound | null;
  overrideable: boolean;
  /** A budget that nobody may go over must count the action, so a person's yes has to come as a token. */
  needsToken?: boolean;
  /** Set if the check carried a token and would not pass without one. */
  override?: Override;
  feedback: string;
  evaluation: Evaluation;
}
