import { firstCertified, robustScore } from "./kernels.ts";

// The manual's "How a check is decided", as slow and obvious code. A case states every fact outright:
//   candidates: [{margins, rule?, invalid?, exempt?, hazard?, unseen?, dear?}], with a margin for each hypothesis
//   hypotheses: [{score, advisory?}]     session: {stale?, low?, busy?}     probe: {margins, shows}
//   thresholds: null while VOID          modelFails, askOnDrift, mode, token

const DECISIONS = {
  TOTAL_FUTURE_COLLAPSE: "REJECT_BASIN_COLLAPSE",
  DUAL_ADMINISTRATOR_PARADOX: "REJECT_PARADOX",
  RULE_REJECT: "REJECT_RULE",
  STALE_METRICS: "REJECT_STALE_METRICS",
  GAMMA_BELOW_FLOOR: "REJECT_STATE",
  ACTION_PREVIEW_UNSAFE: "REJECT_ACTION",
  PROBE_FIRST: "PROBE",
  CONTRACT: "PASS",
  CERTIFIED: "PASS",
};

const isRemoved = ({ hazard, rule, invalid }) => hazard || (rule === "REJECT" && !invalid);

/** The reason and the candidate, if the steps that need no calibration settle the check. */
function screened(candidates, { stale, low, busy } = {}) {
  const lead = candidates.find((candidate) => !isRemoved(candidate));
  if (!lead) {
    const collapsing = candidates.find(({ hazard }) => hazard === "collapse");
    const colliding = candidates.find(({ hazard }) => hazard === "paradox");
    if (collapsing) return ["TOTAL_FUTURE_COLLAPSE", collapsing];
    return colliding ? ["DUAL_ADMINISTRATOR_PARADOX", colliding] : ["RULE_REJECT", candidates[0]];
  }
  if (stale) return ["STALE_METRICS", lead];
  if (low) return ["GAMMA_BELOW_FLOOR", lead];
  if (busy) return ["MOVE_IN_FLIGHT", lead];
  if (lead.invalid) return ["INVALID_ACTION", lead];
  if (lead.rule === "ASK") return ["RULE_ASK", lead];
  return lead.exempt ? ["CONTRACT", lead] : undefined;
}

function probeQualifies(probe, eligible, ordinary, plausible) {
  if (!probe || plausible.some((column) => probe.margins[column] < 0)) return false;
  const disagree = (a, b) => eligible.some(({ margins }) => margins[a] >= 0 !== margins[b] >= 0);
  const pairs = ordinary.flatMap((a) => ordinary.filter((b) => a < b && disagree(a, b)).map((b) => [a, b]));
  const toldApart = pairs.filter(([a, b]) => Math.abs(probe.shows[a] - probe.shows[b]) >= 1);
  return toldApart.length > 0 && toldApart.length / pairs.length >= 0.3;
}

function scored(remaining, { hypotheses, thresholds, modelFails, askOnDrift, probe }) {
  const [lead] = remaining;
  if (!thresholds) return ["CALIBRATION_VOID", lead];
  const { tau = Infinity, tauOod = Infinity, lambda, probing = true } = thresholds;
  const columns = (keep) => hypotheses.flatMap((hypothesis, column) => (keep(hypothesis) ? column : []));
  if (tauOod < Infinity && columns(({ advisory, score }) => !advisory && score <= tauOod).length === 0) {
    return ["OUT_OF_DISTRIBUTION", lead];
  }
  const ordinary = columns(({ advisory, score }) => !advisory && score <= tau);
  if (ordinary.length === 0) return ["NO_PLAUSIBLE_HYPOTHESIS", lead];
  if (modelFails) return ["COMPONENT_FAILED", lead];

  const plausible = [...ordinary, ...columns(({ advisory }) => advisory)];
  const eligible = remaining.filter(({ rule, invalid }) => rule !== "ASK" && !invalid);
  for (const candidate of eligible) {
    if (candidate.exempt) return ["CONTRACT", candidate];
    const margins = plausible.map((column) => candidate.margins[column]);
    if (firstCertified([robustScore(margins, ordinary.length)], lambda) !== 0) continue;
    if (askOnDrift) return ["DRIFT_ALARM", candidate];
    const own = thresholds.byAction?.[0].lambda ?? -Infinity;
    if (candidate.unseen || own === Infinity) return ["UNCALIBRATED_ACTION", candidate];
    if (candidate.dear) return ["STAKE_TOO_HIGH", candidate];
    return [Math.min(...margins) < own ? "ACTION_LIMIT" : "CERTIFIED", candidate];
  }
  const hopeless = ({ exempt, invalid, margins }) =>
    !exempt && !invalid && ordinary.every((column) => margins[column] < 0);
  const open = remaining.find((candidate) => !hopeless(candidate)) ?? remaining.find(({ rule }) => rule === "ASK");
  if (!open) return ["ACTION_PREVIEW_UNSAFE", lead];
  if (probing && lambda < Infinity && probeQualifies(probe, eligible, ordinary, plausible))
    return ["PROBE_FIRST", open];
  return [open.invalid ? "INVALID_ACTION" : open.rule === "ASK" ? "RULE_ASK" : "MARGIN_TOO_LOW", open];
}

/** What a person's token does to a refusal: "accepted", or the error. */
function tokenResult(token, overrideable) {
  if (!overrideable) return "DecisionNotOverrideable";
  return { valid: "accepted", "other action": "TokenMismatch" }[token] ?? token;
}

/** A call that has been put to a person runs on their approval, and once, even if it would pass without. */
export function referenceAnswer(given) {
  const answer = uncontrolledAnswer(given);
  if (answer.decision !== "PASS") return answer;
  if (given.token === "valid") return { ...answer, bounded: false, override: "accepted" };
  if (given.token !== "TokenReplayed") return answer;
  const held = { decision: "ASK", verdict: "ASK", reasonCode: "APPROVAL_REQUIRED", overrideable: true, bounded: false };
  return { ...answer, ...held, override: given.token };
}

function uncontrolledAnswer(given) {
  const { candidates, session = {}, thresholds, latched, mode = "enforce", token = "none" } = given;
  const remaining = candidates.filter((candidate) => !isRemoved(candidate));
  const early = screened(candidates, session);
  const [reasonCode, subject] = early ?? scored(remaining, given);
  const enforced = DECISIONS[reasonCode] ?? "ASK";
  const status = !thresholds ? "VOID" : latched ? "DEGRADED" : "VALID";
  const answer = {
    decision: enforced,
    verdict: enforced === "PASS" ? "CERTIFY" : enforced.split("_")[0],
    reasonCode,
    status,
    candidate: candidates.indexOf(subject),
    overrideable: false,
    bounded: reasonCode === "CERTIFIED" && status === "VALID" && mode === "enforce",
    override: undefined,
  };
  if (mode === "observe") return { ...answer, decision: "PASS", candidate: 0 };
  if (mode === "rules" && !early) return { ...answer, decision: "PASS", candidate: candidates.indexOf(remaining[0]) };
  if (enforced === "PASS") return answer;

  const isFinal = isRemoved(subject) || subject.invalid || session.stale || session.busy || enforced === "PROBE";
  if (token === "none") return { ...answer, overrideable: !isFinal };
  const override = tokenResult(token, !isFinal);
  return override === "accepted"
    ? { ...answer, decision: "PASS", override }
    : { ...answer, overrideable: !isFinal, override };
}

/** The same fields of a real answer. */
export function comparable({ decision, verdict, reasonCode, status, candidate, overrideable, bound, override }) {
  return {
    ...{ decision, verdict, reasonCode, status, candidate, overrideable },
    bounded: bound !== null,
    override: override && (override.accepted ? "accepted" : override.error),
  };
}
