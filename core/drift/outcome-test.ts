import { MargingateError } from "../errors.ts";
import { impliedAlpha, type Risk } from "../gate/risk.ts";
import { MAX_EVIDENCE, meanOf, ODDS_FACTORS, REFERENCE_ERROR, stake } from "./betting.ts";
import { clopperPearsonUpper } from "./binomial.ts";
import type { DriftReference } from "./reference.ts";

/** Plain JSON with no infinities. Keep one for each hour, to start again from when a report comes late. */
export interface OutcomeEvidence {
  /** The hours before this one are folded in. */
  nextHour: number;
  bets: number[];
}

export interface OutcomeHour {
  /** Whole hours of decision time since the test began. */
  index: number;
  trials: number;
  /** Certified and reported unsafe. Whatever is unreported is a miss, so a late report can only raise the evidence. */
  hits: number;
}

/** The hit rate that the outcome alarm holds a gate to. Other limits than α leave it to what calibration saw. */
export function targetRate(risk: Risk, { hits, trials }: Pick<DriftReference, "hits" | "trials">): number {
  if (risk.ofCertified === undefined && !risk.cost) return risk.alpha;
  return Math.min(impliedAlpha(risk), (hits + 1) / (trials + 2));
}

/** p₀, the highest hit rate that counts as healthy. α holds only on average over calibrations: this one may be above. */
export function outcomeNull(reference: Pick<DriftReference, "hits" | "trials">, alpha: number): number {
  if (!(alpha > 0 && alpha < 1)) throw new MargingateError("InvalidArgument", `alpha ${alpha} is not between 0 and 1`);
  return Math.max(alpha, clopperPearsonUpper(reference.hits, reference.trials, REFERENCE_ERROR));
}

export function freshOutcomeEvidence(): OutcomeEvidence {
  return { nextHour: 0, bets: ODDS_FACTORS.map(() => 0) };
}

/**
 * The evidence after one more hour, which multiplies the bet on odds o by o^hits / (1 − p₀ + o·p₀)^trials. Hours come in
 * order, and those with no trials may be left out.
 */
export function foldHour(p0: number, evidence: OutcomeEvidence, { index, trials, hits }: OutcomeHour): OutcomeEvidence {
  if (!(p0 > 0 && p0 <= 1)) throw new MargingateError("InvalidArgument", `the healthy rate ${p0} is not in (0, 1]`);
  if (!Number.isInteger(index) || index < evidence.nextHour) {
    throw new MargingateError("InvalidArgument", `expected a whole hour from ${evidence.nextHour} on, not ${index}`);
  }
  if (![hits, trials].every((count) => Number.isFinite(count) && count >= 0)) {
    throw new MargingateError("InvalidArgument", `hour ${index} cannot have ${hits} hits in ${trials} trials`);
  }
  const added = stake(evidence.nextHour, index + 1);
  const bets = ODDS_FACTORS.map((odds, at) => {
    const logRatio = hits * Math.log(odds) - trials * Math.log1p((odds - 1) * p0);
    return Math.min(((evidence.bets[at] as number) + added) * Math.exp(logRatio), MAX_EVIDENCE);
  });
  return { nextHour: index + 1, bets };
}

/** The alarm is due if this reaches `ALARM_LEVEL` after any hour, not only after the last. */
export function outcomeLevel(evidence: OutcomeEvidence): number {
  return meanOf(evidence.bets);
}
