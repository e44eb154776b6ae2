import { impliedAlpha } from "../gate/risk.ts";
import type { Gate } from "../gate/types.ts";
import { regressionOf } from "../learned/model.ts";
import { copyOf } from "./copies.ts";
import { describeCandidates } from "./describe-candidates.ts";
import { afterProbe, criteriaOf, endingOf } from "./ending.ts";
import type { Findings } from "./evaluate.ts";
import { feedbackFor } from "./feedback.ts";
import { objection, stepOf } from "./steps.ts";
import type { Bound, CheckResponse, EnforcementMode, Evaluation, LiveState, Thresholds } from "./types.ts";

const FEATURES_SHOWN = 5;

export function boundOf({ risk }: Gate, { per = "decision" }: Thresholds): Bound {
  const { ofCertified, ofUnsafe, cost, byAction, confidence } = risk;
  const alpha = impliedAlpha(risk);
  const guarantee = alpha < risk.alpha ? "high-probability" : risk.guarantee;
  const bound: Bound = { alpha, guarantee, per };
  if (guarantee === "high-probability" || ofCertified !== undefined) bound.confidence = confidence;
  if (ofCertified !== undefined) bound.ofCertified = ofCertified;
  if (ofUnsafe !== undefined) bound.ofUnsafe = ofUnsafe;
  if (ofUnsafe !== undefined && guarantee !== risk.guarantee) bound.ofUnsafeGuarantee = risk.guarantee;
  if (cost) bound.cost = guarantee === risk.guarantee ? { ...cost } : { ...cost, guarantee: risk.guarantee };
  if (byAction) bound.byAction = copyOf(byAction);
  return bound;
}

/** The candidate that the mode lets run, whatever the verdict. */
function passedByMode({ plan }: Findings, mode: EnforcementMode): number | undefined {
  if (mode === "observe") return 0;
  return mode === "rules" && plan && !plan.settled ? plan.lead : undefined;
}

/**
 * Builds the reply from the findings and the live state. It is pure and cheap, so call it again if the state changes.
 */
export function respond(findings: Findings, live: LiveState, id: string): CheckResponse {
  const { gate, request, actions, calibration, plan, failure } = findings;
  const { thresholds, voided } = calibration;
  const asked = gate.kind === "rule" ? null : thresholds && criteriaOf(gate, thresholds, findings.lambda, live);
  const criteria = asked && request.stage === 2 ? afterProbe(asked) : asked;
  const ending = endingOf(gate, findings, criteria);
  const step = stepOf(ending.reasonCode, plan ? undefined : "input");

  const passed = passedByMode(findings, live.enforcement);
  const decision = passed === undefined ? step.decision : "PASS";
  const candidate = passed ?? ending.candidate;

  const candidates = describeCandidates(findings, criteria);
  const subject = candidates[candidate];
  const objections = subject?.objections ?? (failure ? [failure.objection] : []);
  const overrideable =
    decision !== "PASS" && step.overrideable && objections.every(({ reasonCode }) => stepOf(reasonCode).overrideable);
  const probe = ending.probe === null ? null : (gate.probes[ending.probe] ?? null);
  const cause = objections.find(({ reasonCode }) => reasonCode === ending.reasonCode) ?? objections[0];
  const status = !thresholds && gate.kind !== "rule" ? "VOID" : live.latched ? "DEGRADED" : "VALID";
  const covered =
    calibration.isVerified &&
    ending.reasonCode === "CERTIFIED" &&
    status === "VALID" &&
    live.enforcement === "enforce" &&
    (request.stage !== 2 || criteria?.probing);

  const evaluation: Evaluation = {
    score: subject?.score ?? null,
    threshold: criteria && plan?.scored.length ? criteria.lambda : null,
    readiness:
      status === "VALID" ? "ACTIVE" : status === "DEGRADED" ? "STALE" : (voided?.readiness ?? "INSUFFICIENT_SAMPLES"),
    artefact: calibration.artefact,
    hazardGate: findings.candidates[candidate]?.hazard ?? null,
    enforcement: live.enforcement,
    plausible: (findings.ranking && findings.measured?.plausible.map(({ name }) => name)) ?? [],
    candidates,
    objections,
  };
  const features = plan && findings.features?.[plan.scored.indexOf(candidate)];
  if (features && thresholds?.learned) {
    const regression = regressionOf(thresholds.learned);
    evaluation.features = regression.strongest(regression.cautious(features), FEATURES_SHOWN);
  }
  if (voided) evaluation.whyVoid = voided.why;
  if (voided?.labels) evaluation.labels = voided.labels;
  if (failure) evaluation.error = failure.detail;
  return {
    id,
    decision,
    verdict: ending.verdict,
    reasonCode: ending.reasonCode,
    status,
    candidate: actions.length > 0 ? candidate : null,
    action: decision === "PASS" ? (actions[candidate] ?? null) : null,
    probe,
    bound: thresholds && covered && gate.kind !== "rule" ? boundOf(gate, thresholds) : null,
    overrideable,
    feedback: feedbackFor(decision, actions[candidate], cause, overrideable, probe),
    evaluation,
  };
}

/** Replaces an answer with ASK, for when it cannot be recorded or the gate's live state is unknown. */
export function unavailable({ override: _, ...response }: CheckResponse, why: string): CheckResponse {
  const { reason, decision, verdict, overrideable } = stepOf("STORAGE_UNAVAILABLE");
  const cause = objection(reason);
  return {
    ...response,
    decision,
    verdict,
    reasonCode: reason,
    action: null,
    probe: null,
    bound: null,
    overrideable,
    feedback: feedbackFor(decision, undefined, cause, overrideable, null),
    evaluation: { ...response.evaluation, objections: [cause, ...response.evaluation.objections], error: why },
  };
}
