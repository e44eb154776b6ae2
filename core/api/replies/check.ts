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
    /** The name of the rule, constraint, budget or part that objects. */
    name: text().exactOptional().describe("The name of the rule, constraint, budget or part that objects."),
    message: text(),
  });
/** One step's reason not to run a candidate. */
export interface Objection extends Infer<typeof objectionShape> {}
export const objection = named<Objection>("Objection", objectionShape);

const candidateEvaluationShape = () =>
  object({
    standing: z.enum(["eligible", "exempt", "skipped", "invalid", "removed"]),
    /** The candidate's score, or null if it was not scored. */
    score: extended().nullable().describe("The candidate's score, or null if it was not scored."),
    /** The cost if the candidate is unsafe. Set only if the gate has a `stake` and scored the candidate. */
    stake: extended()
      .exactOptional()
      .describe("The cost if the candidate is unsafe. Set only if the gate has a `stake` and scored the candidate."),
    /** The margin under each hypothesis, in the order of `plausible`. */
    margins: z
      .array(extended())
      .exactOptional()
      .describe("The margin under each hypothesis, in the order of `plausible`."),
    /** The constraint with the least margin under each hypothesis, in the order of `plausible`. */
    bindings: z
      .array(text())
      .exactOptional()
      .describe("The constraint with the least margin under each hypothesis, in the order of `plausible`."),
    /** The constraint with the least margin under the worst hypothesis. */
    binding: text().exactOptional().describe("The constraint with the least margin under the worst hypothesis."),
    objections: z.array(objection()),
  });
export interface CandidateEvaluation extends Infer<typeof candidateEvaluationShape> {}
const candidateEvaluation = named<CandidateEvaluation>("CandidateEvaluation", candidateEvaluationShape);
/** A candidate's state after the steps that need no calibration. */
export type Standing = CandidateEvaluation["standing"];

const featureEffect = () =>
  object({
    name: text(),
    /** Left out of the ledger if the gate redacts inputs. */
    value: z.union([z.number(), text()]).exactOptional(),
    effect: z.number(),
  });
/** How much one feature added to a candidate's log-odds of being safe, compared with an average candidate. */
export interface FeatureEffect extends Infer<typeof featureEffect> {}

const evaluationShape = () =>
  object({
    /** The score of the candidate that the decision is about. */
    score: extended().nullable().describe("The score of the candidate that the decision is about."),
    threshold: extended().nullable(),
    readiness: readiness(),
    artefact: text().nullable(),
    /** The hazard that ruled out that candidate, if any. */
    hazardGate: hazard().nullable().describe("The hazard that ruled out that candidate, if any."),
    enforcement: enforcement(),
    plausible: z.array(text()),
    candidates: z.array(candidateEvaluation()),
    /** Every objection to the candidate that the decision is about. */
    objections: z.array(objection()).describe("Every objection to the candidate that the decision is about."),
    /** For a learned score: the features that changed the candidate's log-odds of being safe the most. */
    features: z
      .array(featureEffect())
      .exactOptional()
      .describe("For a learned score: the features that changed the candidate's log-odds of being safe the most."),
    /** With REJECT_HALTED: who halted the agent, and why. */
    halt: halt().exactOptional().describe("With REJECT_HALTED: who halted the agent, and why."),
    whyVoid: text().exactOptional(),
    labels: labelCounts().exactOptional(),
    /** What failed, including any exception text. */
    error: text().exactOptional().describe("What failed, including any exception text."),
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
        "`TokenMismatch`: the gate's code, the caller or the action differs from what was approved, or something new objects. `TokenReplayed`: the token has already been used.",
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
    expiresAt: time().describe(
      "While the approval is pending, the deadline for an answer. Once it is approved, the token's expiry.",
    ),
    note: text().exactOptional(),
    /** Text to show to the model. */
    feedback: text().describe("Text to show to the model."),
    overrideToken: text()
      .exactOptional()
      .describe("Set once the action is approved. Send the check again with this token."),
    /** True once the approval has let the action pass. */
    used: z.boolean().describe("True once the approval has let the action pass."),
    /** The group of the call that the approval is for. */
    group: text().exactOptional().describe("The group of the call that the approval is for."),
    turn: text().exactOptional(),
  });
/** What the caller sees of its approval. */
export interface ApprovalStatus extends Infer<typeof approvalStatusShape> {}
export const approvalStatus = named<ApprovalStatus>("ApprovalStatus", approvalStatusShape);
export type ApprovalState = ApprovalStatus["state"];

export const checkResponse = () =>
  object({
    id: text().describe("The decision's id, for reporting an outcome or requesting an approval."),
    decision: decision(),
    verdict: verdict().describe("The gate's own judgement. Enforcement modes and approvals do not change it."),
    reasonCode: reasonCode(),
    status: status(),
    candidate: count().nullable().describe("The position of the candidate that the decision is about."),
    action: action().nullable().describe("The action to run; null unless the decision is PASS."),
    probe: action().nullable().describe("A read-only action to run before checking again with `stage: 2`."),
    bound: bound().nullable().describe("The statistical guarantee. Set only on a pass that the calibration covers."),
    overrideable: z.boolean().describe("Whether a person may approve the action."),
    /** True if a budget must count the action. A person's approval must then go through the gate. */
    needsToken: z
      .boolean()
      .exactOptional()
      .describe("True if a budget must count the action. A person's approval must then go through the gate."),
    /** Whether an approval was accepted. Set if the call has one to spend, or sent a token and did not pass. */
    override: override()
      .exactOptional()
      .describe(
        "Whether an approval was accepted. Set if the call has one to spend, or sent a token and did not pass.",
      ),
    approval: approvalStatus()
      .exactOptional()
      .describe("The approval that is blocking the call. Set only if the check had `askOn` or `resumed`."),
    feedback: text().describe("The only field to show to the model."),
    evaluation: evaluation(),
  });
export interface CheckResponse extends Infer<typeof checkResponse> {}

const checkReplyShape = () =>
  object({
    ...checkResponse().shape,
    evaluation: z
      .union([evaluation(), evaluationShape().pick({ hazardGate: true })])
      .describe("The details, for people. Without the `evidence` scope, it contains only `hazardGate`."),
  });
export interface CheckReply extends Infer<typeof checkReplyShape> {}
export const checkReply = named<CheckReply>("CheckReply", checkReplyShape);
