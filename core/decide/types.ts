import type { EnforcementMode, Readiness } from "../api/replies/check.ts";
import type { Bound } from "../api/replies/limits.ts";
import type { CalibratedFor } from "../calibrate/stratum.ts";
import type { LearnedModel } from "../learned/model.ts";

export type {
  CandidateEvaluation,
  CheckResponse,
  Evaluation,
  Override,
  OverrideError,
  Standing,
  Status,
} from "../api/replies/check.ts";
export type { Bound, EnforcementMode, Readiness };

/** Calibration's critical scores, highest first, with the running sum of their weights. */
export interface WeightTable {
  /** Only those above −∞. */
  scores: readonly number[];
  cumulative: readonly number[];
  /** The weight of every calibration episode, those that can have no loss included. */
  total: number;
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
