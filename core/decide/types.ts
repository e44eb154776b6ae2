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
  /** Only the scores above −∞. */
  scores: readonly number[];
  cumulative: readonly number[];
  /** The total weight of all calibration episodes, including those that cannot have a loss. */
  total: number;
}

/** The part of a calibration that a check needs. A calibrated stratum has this shape. */
export interface Thresholds {
  /** The score that a candidate must reach to be certified. */
  lambda: number;
  /** A hypothesis is plausible if its score is at most this value. */
  tau?: number;
  /** If even the best hypothesis scores above this value, the check gets `OUT_OF_DISTRIBUTION`. */
  tauOod?: number;
  /** False makes the status VOID. */
  feasible?: boolean;
  /** Whether the gate may answer PROBE. Default: true. A calibrated stratum always sets it. */
  probing?: boolean;
  per?: Bound["per"];
  /** If set, each check computes its own threshold from this table, and `lambda` is the minimum. */
  weights?: WeightTable;
  /** The action names that may be certified. Absent if all may. */
  actions?: readonly string[];
  /** The extra threshold, besides `lambda`, of each action that has its own limit. */
  byAction?: readonly { name: string; lambda: number; firstStageOnly?: boolean }[];
  /** A gate with a learned score is VOID without it. */
  learned?: LearnedModel;
  /** What was calibrated. If it is absent or no longer matches, `decide` gives no bound. */
  calibratedFor?: CalibratedFor;
  /** The artefact that first contained this calibration. Drift is monitored under that artefact's id. */
  source?: { artefact: string; expiresAt: string | null };
}

/** The calibration that applies to one check's gate and doer. */
export interface Calibration {
  /** Null if there is no usable calibration. The status is then VOID. */
  thresholds: Thresholds | null;
  /** The thresholds are known to come from a calibration of this gate, so a pass may state the bound. */
  isVerified?: boolean;
  artefact: string | null;
  /** Why `thresholds` is null. */
  voided?: { readiness: Exclude<Readiness, "ACTIVE">; why: string; labels?: { have: number; need: number } };
}

/** For a gate that has only rules, and so needs no calibration. */
export const NO_CALIBRATION: Calibration = { thresholds: null, artefact: null };

/** The state that can change without a new calibration. */
export interface LiveState {
  enforcement: EnforcementMode;
  latched: boolean;
  /** The threshold as adjusted after drift. It is used only while the alarm is latched. */
  lambdaOnline?: number;
}
