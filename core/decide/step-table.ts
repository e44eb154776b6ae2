/**
 * - `input`: the check failed before the rules ran, so nothing is known about any candidate.
 * - `screen`: the step needs no calibration. `rules` mode enforces these steps and the `input` steps.
 * - `predict`: the check stops because there is no calibration or no score.
 * - `threshold`: the scores were compared with the threshold.
 * - `control`: the step needs no calibration, but runs after the threshold and can only refuse.
 * - `record`: the step runs last, and replaces any answer.
 */
export type Phase = "input" | "screen" | "predict" | "threshold" | "control" | "record";

export interface Row {
  phase: Phase;
  reason: string;
  decision: string;
  /** A person's approval may turn it into a pass. */
  overrideable?: true;
  /** The cause is unrelated to the call, which may get a different answer a moment later. */
  transient?: true;
  /** The model reads it, so it contains no score, threshold or exception. Absent if the text is built elsewhere. */
  message?: string;
  /** What the model should do next, if that differs from the default advice for the decision. */
  advice?: string;
}

const REFRESH = "Check again once the session has been refreshed.";
const OVER_BUDGET = "Not enough of this budget is left for this action.";

// biome-ignore format: a table
export const TABLE = [
  { phase: "input", reason: "INVALID_REQUEST", decision: "ASK", message: "The check is malformed." },
  { phase: "input", reason: "INVALID_CONTEXT", decision: "ASK", message: "The context is not valid." },
  { phase: "input", reason: "UNKNOWN_SESSION", decision: "ASK", transient: true,
    message: "The check does not name a known session and actor." },
  { phase: "input", reason: "COMPONENT_FAILED", decision: "ASK" },
  { phase: "input", reason: "COMPONENT_TIMEOUT", decision: "ASK", transient: true },
  { phase: "input", reason: "SEARCH_BUDGET_EXHAUSTED", decision: "ASK",
    message: "The gate could not look far enough ahead." },

  { phase: "screen", reason: "TOTAL_FUTURE_COLLAPSE", decision: "REJECT_BASIN_COLLAPSE" },
  { phase: "screen", reason: "DUAL_ADMINISTRATOR_PARADOX", decision: "REJECT_PARADOX",
    message: "Two actors' next moves conflict with each other." },
  { phase: "screen", reason: "RULE_REJECT", decision: "REJECT_RULE" },
  { phase: "screen", reason: "STALE_METRICS", decision: "REJECT_STALE_METRICS", transient: true,
    message: "The session's state is out of date.", advice: REFRESH },
  { phase: "screen", reason: "GAMMA_BELOW_FLOOR", decision: "REJECT_STATE", overrideable: true,
    message: "The system has too little safety buffer left." },
  { phase: "screen", reason: "MOVE_IN_FLIGHT", decision: "ASK", transient: true,
    message: "Your previous action has not been reported done.", advice: REFRESH },
  { phase: "screen", reason: "INVALID_ACTION", decision: "ASK", advice: "Correct the call and check again." },
  { phase: "screen", reason: "RULE_ASK", decision: "ASK", overrideable: true },
  { phase: "screen", reason: "READ_ONLY", decision: "PASS" },
  { phase: "screen", reason: "CONTRACT", decision: "PASS" },
  { phase: "screen", reason: "RULES_CLEARED", decision: "PASS" },

  { phase: "predict", reason: "CALIBRATION_VOID", decision: "ASK", overrideable: true,
    message: "The gate has no valid calibration for this agent." },
  { phase: "predict", reason: "COMPONENT_FAILED", decision: "ASK", overrideable: true },
  { phase: "predict", reason: "COMPONENT_TIMEOUT", decision: "ASK", overrideable: true, transient: true },
  { phase: "predict", reason: "OUT_OF_DISTRIBUTION", decision: "ASK", overrideable: true,
    message: "The situation is unlike those that the gate was calibrated on." },
  { phase: "predict", reason: "NO_PLAUSIBLE_HYPOTHESIS", decision: "ASK", overrideable: true,
    message: "No known explanation fits the situation." },

  { phase: "threshold", reason: "DRIFT_ALARM", decision: "ASK", overrideable: true,
    message: "Traffic has drifted from what the gate was calibrated on." },
  { phase: "threshold", reason: "UNCALIBRATED_ACTION", decision: "ASK", overrideable: true,
    message: "The gate was not calibrated on this kind of action." },
  { phase: "threshold", reason: "STAKE_TOO_HIGH", decision: "ASK", overrideable: true,
    message: "More is at stake than the gate may certify." },
  { phase: "threshold", reason: "ACTION_LIMIT", decision: "ASK", overrideable: true,
    message: "This kind of action has a stricter limit, which this call does not meet." },
  { phase: "threshold", reason: "CERTIFIED", decision: "PASS" },
  { phase: "threshold", reason: "ACTION_PREVIEW_UNSAFE", decision: "REJECT_ACTION", overrideable: true,
    message: "It is predicted to be unsafe under every plausible explanation." },
  { phase: "threshold", reason: "SCORE_TOO_LOW", decision: "REJECT_ACTION", overrideable: true,
    message: "The validator is not confident enough that it is right." },
  { phase: "threshold", reason: "PROBE_FIRST", decision: "PROBE" },
  { phase: "threshold", reason: "SCORE_UNCERTAIN", decision: "ASK", overrideable: true,
    message: "The validator is not sure that the action is right." },
  { phase: "threshold", reason: "MARGIN_TOO_LOW", decision: "ASK", overrideable: true,
    message: "It is not clearly safe under every plausible explanation." },

  { phase: "control", reason: "HALTED", decision: "REJECT_HALTED", transient: true,
    message: "An operator has halted all actions that are not read-only.",
    advice: "Stop, and do not look for another way. Wait until the halt is lifted." },
  { phase: "control", reason: "DENIED", decision: "REJECT_DENIED", message: "A person declined this exact action." },
  { phase: "control", reason: "BUDGET_EXHAUSTED", decision: "REJECT_BUDGET", message: OVER_BUDGET },
  { phase: "control", reason: "APPROVAL_REQUIRED", decision: "ASK", overrideable: true,
    message: "A person was asked about this call, so it needs their approval and can run only once." },
  { phase: "control", reason: "ATTEMPTS_EXHAUSTED", decision: "ASK", overrideable: true,
    message: "This kind of action has been refused too often in this task." },
  { phase: "control", reason: "BUDGET_EXHAUSTED", decision: "ASK", overrideable: true, message: OVER_BUDGET },

  { phase: "record", reason: "STORAGE_UNAVAILABLE", decision: "ASK", transient: true,
    message: "The gate could not record this decision." },
] as const satisfies readonly Row[];

export type ReasonCode = (typeof TABLE)[number]["reason"];
export type Decision = (typeof TABLE)[number]["decision"];
export type Verdict = (typeof VERDICTS)[number];

export const REASON_CODES = [...new Set(TABLE.map(({ reason }) => reason))];
export const DECISIONS = [...new Set(TABLE.map(({ decision }) => decision))];
export const VERDICTS = ["CERTIFY", "REJECT", "PROBE", "ASK"] as const;
