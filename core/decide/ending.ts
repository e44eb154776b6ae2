import type { AnyGate, Gate } from "../gate/types.ts";
import { nextDown, nextUp, weightedTheta } from "../kernel/statistics.ts";
import { scorerOf } from "../scorers/index.ts";
import type { Plan } from "./plan.ts";
import type { Ranking } from "./ranking.ts";
import { type ReasonCode, stepOf, type Verdict } from "./steps.ts";
import type { LiveState, Thresholds } from "./types.ts";

/** The results of the gate's code that determine a check's answer. */
export interface Scorecard {
  /** The candidates' names. */
  names: readonly string[];
  /** Null if the check failed before the rules were applied. */
  plan: Plan | null;
  /** Null if nothing was scored. */
  ranking: Ranking | null;
  /** Why nothing was scored: a failure, or a context that no hypothesis fits. */
  obstacle: ReasonCode | null;
  /** By row; null unless the gate has a `stake`. */
  stakes: readonly number[] | null;
}

/** The requirements that the calibration and the gate's live state set for one check. */
export interface Criteria {
  lambda: number;
  probing: boolean;
  /** A drift alarm is on, so the gate asks instead of certifying. */
  askInstead: boolean;
  /** The action names that may be certified; undefined if all may. */
  actions: ReadonlySet<string> | undefined;
  byAction: Thresholds["byAction"];
}

export interface Ending {
  verdict: Verdict;
  reasonCode: ReasonCode;
  /** The position of the candidate that the answer is about. */
  candidate: number;
  /** A position in the gate's `probes`. It is also set for an ASK, if a probe qualifies. */
  probe: number | null;
}

const nameSets = new WeakMap<readonly string[], ReadonlySet<string>>();

function setOf(names: readonly string[]): ReadonlySet<string> {
  if (!nameSets.has(names)) nameSets.set(names, new Set(names));
  return nameSets.get(names) as ReadonlySet<string>;
}

export function calibratedLambda({ risk }: Gate, { lambda, weights }: Thresholds, weight: number): number {
  return weights ? Math.max(lambda, nextUp(weightedTheta(weights, weight, risk.alpha))) : lambda;
}

/** `calibrated` is the threshold for this check. Without `live`, no drift alarm is assumed. */
export function criteriaOf(gate: Gate, thresholds: Thresholds, calibrated: number, live?: LiveState): Criteria {
  const askInstead = live?.latched === true && gate.onDrift === "ask";
  let lambda = calibrated;
  // After drift, a score gate raises its threshold halfway to 1.
  if (askInstead && gate.kind === "score") lambda = nextUp((nextDown(calibrated) + 1) / 2);
  else if (live?.latched) lambda = Math.max(calibrated, live.lambdaOnline ?? calibrated);
  const { probing = true, actions, byAction } = thresholds;
  return { lambda, probing, askInstead, actions: actions && setOf(actions), byAction };
}

/** The criteria of a check that follows a probe. */
export function afterProbe(criteria: Criteria): Criteria {
  const byAction = criteria.byAction?.map((own) => (own.firstStageOnly ? { ...own, lambda: Infinity } : own));
  return { ...criteria, byAction };
}

/** Why a row's score does not reach `lambda`; null if it does. */
export function shortfall(gate: Gate, ranking: Ranking, row: number, lambda: number): ReasonCode | null {
  if ((ranking.ceilings[row] as number) < 0) return "ACTION_PREVIEW_UNSAFE";
  const score = ranking.scores[row] as number;
  if (score >= lambda && score > -Infinity && lambda < Infinity) return null;
  return scorerOf(gate).shortfall(gate, score);
}

/**
 * The reasons, in order, to block an action whose score reached the threshold. The gate must not then try a later
 * candidate, because calibration did not account for that.
 */
export function withholding(
  { risk }: Gate,
  { askInstead, actions, byAction }: Criteria,
  name: string,
  score: number,
  stake = 0,
): ReasonCode[] {
  const reasons: ReasonCode[] = [];
  const own = byAction?.find((action) => action.name === name)?.lambda ?? -Infinity;
  if (askInstead) reasons.push("DRIFT_ALARM");
  if (own === Infinity || (actions && !actions.has(name))) reasons.push("UNCALIBRATED_ACTION");
  if (risk.cost && stake > risk.cost.max) reasons.push("STAKE_TOO_HIGH");
  if (own < Infinity && score < own) reasons.push("ACTION_LIMIT");
  return reasons;
}

function end(reasonCode: ReasonCode, candidate: number, probe: number | null = null): Ending {
  return { verdict: stepOf(reasonCode).verdict, reasonCode, candidate, probe };
}

/** Whether a check that certifies nothing may answer PROBE. */
export function mayProbe({ probing, lambda }: Pick<Criteria, "probing" | "lambda">): boolean {
  return probing && lambda < Infinity;
}

function belowThreshold(gate: Gate, plan: Plan, ranking: Ranking, criteria: Criteria): Ending {
  const { standings, scored, fallback, lead } = plan;
  const exemption = plan.exemptions[fallback];
  if (exemption) return end(exemption, fallback);

  const reasonAgainst = (position: number) =>
    scored.includes(position) ? shortfall(gate, ranking, scored.indexOf(position), criteria.lambda) : null;
  const isRejected = (position: number) => {
    const reason = reasonAgainst(position);
    return reason !== null && stepOf(reason).verdict === "REJECT";
  };
  let subject = standings.findIndex((standing, position) => standing !== "removed" && !isRejected(position));
  // An ASK rule fired, so a person decides even though the scores would reject every candidate.
  if (subject < 0) subject = standings.indexOf("skipped");
  if (subject < 0) return end(reasonAgainst(lead) as ReasonCode, lead);

  const probe = ranking.probe();
  if (probe !== null && mayProbe(criteria)) return end("PROBE_FIRST", subject, probe);
  const standing = standings[subject];
  if (standing === "eligible") return end(reasonAgainst(subject) ?? "MARGIN_TOO_LOW", subject, probe);
  return end(standing === "invalid" ? "INVALID_ACTION" : "RULE_ASK", subject, probe);
}

/** Chooses a check's answer. Serving, calibration and replay all use it. Null `criteria` mean that the gate is VOID. */
export function endingOf(gate: AnyGate, scorecard: Scorecard, criteria: Criteria | null): Ending {
  const { names, plan, ranking, obstacle, stakes } = scorecard;
  if (!plan) return end(obstacle ?? "COMPONENT_FAILED", 0);
  if (plan.settled) return end(plan.settled.reasonCode, plan.settled.candidate);
  // Naming the probe lets a new gate gather the episodes that calibrate probing.
  if (!criteria || gate.kind === "rule") return end("CALIBRATION_VOID", plan.lead, ranking?.probe());
  if (!ranking) return end(obstacle ?? "COMPONENT_FAILED", plan.lead);
  const row = ranking.firstAt(criteria.lambda);
  const reached = plan.scored[row];
  if (reached === undefined) return belowThreshold(gate, plan, ranking, criteria);
  const [withheld] = withholding(
    gate,
    criteria,
    names[reached] as string,
    ranking.scores[row] as number,
    stakes?.[row],
  );
  return end(withheld ?? "CERTIFIED", reached);
}
