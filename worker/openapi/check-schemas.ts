import { z } from "zod";
import type { Halt } from "../../core/controls/halts.ts";
import {
  DECISIONS,
  type Decision,
  type Objection,
  REASON_CODES,
  type ReasonCode,
  type Verdict,
} from "../../core/decide/steps.ts";
import type * as decide from "../../core/decide/types.ts";
import type { Action } from "../../core/gate/values.ts";
import type { Hazard, LossEvent } from "../../core/world/types.ts";
import type { AccessReply } from "../routes/authzen.ts";
import type { CheckReply } from "../routes/check.ts";
import { anything, count, describing, extended, text, time } from "./components.ts";

export const verdict = describing<Verdict>()("Verdict", () => z.enum(["CERTIFY", "REJECT", "PROBE", "ASK"]));
export const status = describing<decide.Status>()("Status", () => z.enum(["VALID", "DEGRADED", "VOID"]));
export const enforcement = describing<decide.EnforcementMode>()("Enforcement", () =>
  z.enum(["enforce", "rules", "observe"]),
);
export const readiness = describing<decide.Readiness>()("Readiness", () =>
  z.enum(["ACTIVE", "STALE", "SHADOW", "INSUFFICIENT_SAMPLES"]),
);

export const decision = describing<Decision>()("Decision", () =>
  z.enum(DECISIONS).describe("Only PASS lets a tool run. Later versions may add values."),
);

export const reasonCode = describing<ReasonCode>()("ReasonCode", () =>
  z.enum(REASON_CODES).describe("Later versions may add values."),
);

export const guarantee = () => z.enum(["expectation", "high-probability"]);
export const labelCounts = () => z.object({ have: z.number(), need: extended() });
export const action = describing<Action>()("Action", () =>
  z.object({ name: text(), args: z.record(text(), z.unknown()) }),
);
export const objection = describing<Objection>()("Objection", () =>
  z.object({ reasonCode: reasonCode(), name: text().optional(), message: text() }),
);

export const halt = describing<Halt>()("Halt", () =>
  z.object({
    gate: text().optional().describe("Absent for every gate."),
    doer: text().optional().describe("Absent for every doer."),
    reason: text(),
    by: text(),
    at: time(),
  }),
);

const lossEvent = describing<LossEvent>()("LossEvent", () => z.object({ kind: text(), tick: count(), actor: text() }));
const source = () => z.enum(["POLICY_PREVIEW", "ACTION_PREVIEW"]);
const actorMove = () => z.object({ actor: text(), move: anything() });
const hazard = describing<Hazard>()("Hazard", () =>
  z.discriminatedUnion("status", [
    z.object({
      status: z.literal("BASIN_COLLAPSE"),
      source: source(),
      lossEvent: lossEvent(),
      prophecies: z.array(actorMove().extend({ lossEvent: lossEvent() })),
    }),
    z.object({
      status: z.literal("PARADOX"),
      source: source(),
      lossEvent: z.null(),
      prophecies: z.array(actorMove().extend({ conflictsWith: z.array(text()) })),
    }),
  ]),
);

const candidateEvaluation = describing<decide.CandidateEvaluation>()("CandidateEvaluation", () =>
  z.object({
    standing: z.enum(["eligible", "exempt", "skipped", "invalid", "removed"]),
    score: extended().nullable(),
    stake: extended().optional(),
    margins: z.array(extended()).optional().describe("By position in `plausible`."),
    bindings: z.array(text()).optional().describe("The constraint with the least margin, by position in `plausible`."),
    binding: text().optional(),
    objections: z.array(objection()),
  }),
);

export const evaluation = describing<decide.Evaluation>()("Evaluation", () =>
  z.object({
    score: extended().nullable(),
    threshold: extended().nullable(),
    readiness: readiness(),
    artefact: text().nullable(),
    hazardGate: hazard().nullable(),
    enforcement: enforcement(),
    plausible: z.array(text()),
    candidates: z.array(candidateEvaluation()),
    objections: z.array(objection()),
    features: z
      .array(z.object({ name: text(), value: z.union([z.number(), text()]).optional(), effect: z.number() }))
      .optional()
      .describe("Of a learned score: the features that moved the log-odds of being safe most."),
    halt: halt().optional(),
    whyVoid: text().optional(),
    labels: labelCounts().optional(),
    error: text().optional(),
  }),
);

export const actionLimits = () => z.record(text(), z.object({ alpha: z.number() }));

export const bound = describing<decide.Bound>()("Bound", () =>
  z.object({
    alpha: z.number(),
    guarantee: guarantee(),
    per: z.enum(["decision", "task-average", "task"]),
    confidence: z.number().optional(),
    ofCertified: z.number().optional(),
    cost: z.object({ limit: z.number(), max: z.number(), guarantee: guarantee().optional() }).optional(),
    byAction: actionLimits().optional(),
  }),
);

const override = describing<decide.Override>()("Override", () =>
  z.discriminatedUnion("accepted", [
    z.object({ accepted: z.literal(true), approval: text(), approvedBy: text() }),
    z.object({
      accepted: z.literal(false),
      error: z.enum(["DecisionNotOverrideable", "TokenInvalid", "TokenExpired", "TokenReplayed", "TokenMismatch"]),
    }),
  ]),
);

export const checkReply = describing<CheckReply>()("CheckReply", () =>
  z.object({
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
    needsToken: z.boolean().optional().describe("A REJECT budget must count it, so approve it only by token."),
    override: override().optional(),
    feedback: text().describe("The only field to show to the model."),
    evaluation: z
      .union([evaluation(), evaluation().pick({ hazardGate: true })])
      .describe("Without the `evidence` scope it holds `hazardGate` alone."),
  }),
);

export const accessReply = describing<AccessReply>()("AccessReply", () =>
  z.object({ decision: z.boolean().describe("True only for PASS."), context: checkReply() }),
);
