import { z } from "zod";
import { DECISIONS, REASON_CODES, VERDICTS } from "../../decide/step-table.ts";
import { count, extended, type Infer, named, object, text, time } from "./components.ts";
import { halt } from "./controls.ts";
import { hazard } from "./hazards.ts";
import { bound } from "./limits.ts";

const verdict = named("Verdict", () => z.enum(VERDICTS));
export const decision = named("Decision", () =>
  z.enum(DECISIONS).describe("Only PASS lets a tool run. Later versions may add values."),
);
export const reasonCode = named("ReasonCode", () => z.enum(REASON_CODES).describe("Later versions may add values."));

export const status = named("Status", () => z.enum(["VALID", "DEGRADED", "VOID"]));
export type Status = Infer<typeof status>;

export const readiness = named("Readiness", () => z.enum(["ACTIVE", "STALE", "SHADOW", "INSUFFICIENT_SAMPLES"]));
export type Readiness = Infer<typeof readiness>;

export const enforcement = named("Enforcement", () => z.enum(["enforce", "rules", "observe"]));
export type EnforcementMode = Infer<typeof enforcement>;

export const labelCounts = () => object({ have: z.number(), need: extended() });

const actionShape = () => object({ name: text(), args: z.record(text(), z.unknown()) });
export interface Action extends Infer<typeof actionShape> {}
export const action = named<Action>("Action", actionShape);

const objectionShape = () =>
  object({
    reasonCode: reasonCode(),
    /** The rule, constraint, budget or part that objects. */
    name: text().exactOptional(),
    message: text(),
  });
/** One step's reason not to run a candidate. */
export interface Objection extends Infer<typeof objectionShape> {}
export const objection = named<Objection>("Objection", objectionShape);

const candidateEvaluationShape = () =>
  object({
    standing: z.enum(["eligible", "exempt", "skipped", "invalid", "removed"]),
    /** The robust score; null if it was not scored. */
    score: extended().nullable(),
    /** For a gate with a `stake`, if it was scored. */
    stake: extended().exactOptional(),
    /** By position in `plausible`. */
    margins: z.array(extended()).exactOptional().describe("By position in `plausible`."),
    /** The constraint with the least margin, by position in `plausible`. */
    bindings: z
      .array(text())
      .exactOptional()
      .describe("The constraint with the least margin, by position in `plausible`."),
    /** The binding constraint under the worst hypothesis. */
    binding: text().exactOptional(),
    objections: z.array(objection()),
  });
export interface CandidateEvaluation extends Infer<typeof candidateEvaluationShape> {}
const candidateEvaluation = named<CandidateEvaluation>("CandidateEvaluation", candidateEvaluationShape);
/** Where a candidate stands after the steps that need no calibration. */
export type Standing = CandidateEvaluation["standing"];

const featureEffect = () =>
  object({
    name: text(),
    /** Left out of the ledger of a gate that redacts. */
    value: z.union([z.number(), text()]).exactOptional(),
    effect: z.number(),
  });
/** What one feature added to a candidate's log-odds of being safe, against an average one. */
export interface FeatureEffect extends Infer<typeof featureEffect> {}

const evaluationShape = () =>
  object({
    /** The robust score of the candidate that the decision is about. */
    score: extended().nullable(),
    threshold: extended().nullable(),
    readiness: readiness(),
    artefact: text().nullable(),
    /** The hazard that removed the candidate that the decision is about. */
    hazardGate: hazard().nullable(),
    enforcement: enforcement(),
    plausible: z.array(text()),
    candidates: z.array(candidateEvaluation()),
    /** Every step that objects to the candidate that the decision is about. */
    objections: z.array(objection()),
    /** Of a learned score: the features that weighed most for that candidate. */
    features: z
      .array(featureEffect())
      .exactOptional()
      .describe("Of a learned score: the features that moved the log-odds of being safe most."),
    /** With REJECT_HALTED: who halted, and why. */
    halt: halt().exactOptional(),
    whyVoid: text().exactOptional(),
    labels: labelCounts().exactOptional(),
    /** What failed, with exception text. */
    error: text().exactOptional(),
  });
export interface Evaluation extends Infer<typeof evaluationShape> {}
const evaluation = named<Evaluation>("Evaluation", evaluationShape);

const overrideError = () =>
  z.enum(["DecisionNotOverrideable", "TokenInvalid", "TokenExpired", "TokenReplayed", "TokenMismatch"]);
export type OverrideError = Infer<typeof overrideError>;

const overrideShape = () =>
  z.discriminatedUnion("accepted", [
    object({ accepted: z.literal(true), approval: text(), approvedBy: text() }),
    object({
      accepted: z.literal(false),
      error: overrideError().describe(
        "`TokenMismatch`: the gate's code, the caller or the action differs from what was approved, or something new objects. `TokenReplayed`: it is spent.",
      ),
    }),
  ]);
export type Override = Infer<typeof overrideShape>;
const override = named<Override>("Override", overrideShape);

export const APPROVAL_STATES = ["pending", "approved", "denied", "expired"] as const;

export const approvalStatusShape = () =>
  object({
    id: text(),
    state: z.enum(APPROVAL_STATES),
    decisionId: text(),
    expiresAt: time().describe("When the wait ends; once approved, when the token does."),
    note: text().exactOptional(),
    /** Text for the model. */
    feedback: text(),
    overrideToken: text().exactOptional().describe("Send the check again with it."),
    /** The token has let the action pass. */
    used: z.boolean(),
    /** Of the call that it is for. */
    group: text().exactOptional(),
    turn: text().exactOptional(),
  });
/** What the caller sees of its approval. */
export interface ApprovalStatus extends Infer<typeof approvalStatusShape> {}
export const approvalStatus = named<ApprovalStatus>("ApprovalStatus", approvalStatusShape);
export type ApprovalState = ApprovalStatus["state"];

export const checkResponse = () =>
  object({
    id: text(),
    decision: decision(),
    verdict: verdict(),
    reasonCode: reasonCode(),
    status: status(),
    candidate: count().nullable().describe("The position of the candidate that the decision is about."),
    action: action().nullable().describe("The action to run; null unless the decision is PASS."),
    probe: action().nullable(),
    bound: bound().nullable().describe("Set only on a pass that the calibrated bound covers."),
    overrideable: z.boolean(),
    /** A budget must count the action, so a person's yes has to go through the gate. */
    needsToken: z.boolean().exactOptional().describe("A budget must count it, so a yes outside the gate will not do."),
    /** Set if the call has an approval to spend, or brought a token and did not pass. */
    override: override().exactOptional(),
    approval: approvalStatus()
      .exactOptional()
      .describe("With `askOn` or `resumed`: the approval that holds the call up."),
    feedback: text().describe("The only field to show to the model."),
    evaluation: evaluation(),
  });
export interface CheckResponse extends Infer<typeof checkResponse> {}

const checkReplyShape = () =>
  object({
    ...checkResponse().shape,
    evaluation: z
      .union([evaluation(), evaluationShape().pick({ hazardGate: true })])
      .describe("Without the `evidence` scope it holds `hazardGate` alone."),
  });
export interface CheckReply extends Infer<typeof checkReplyShape> {}
export const checkReply = named<CheckReply>("CheckReply", checkReplyShape);
