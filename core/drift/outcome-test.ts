import type { FeasibleStratum } from "../calibrate/stratum.ts";
import { MargingateError } from "../errors.ts";
import type { Risk } from "../gate/risk.ts";
import { LONGEST_OBSERVATION, MAX_EVIDENCE, REFERENCE_ERROR, stake } from "./betting.ts";
import { clopperPearsonUpper } from "./binomial.ts";

// A task's calls are one observation, since they may go wrong together. Let a be the harm that the limit allows the
// hour's mean task. A task with u harmful calls multiplies the bet on odds o by (1 + (o − 1)·u) / (1 + (o − 1)·a). That
// bet is fair whenever the hour's calls meet the limit, however harm depends on a task's length. A task that spans
// several hours is divided by the denominator in each hour, but its harm is counted only once.

/** The limit holds only on average over calibrations, so the alarm tolerates a steady rate of this multiple of it. */
const TOLERATED = 1.5;

/**
 * `strictness` reduces the tolerance, in harmful calls per task, but never below the limit itself. Bets with high odds
 * lose on a tolerated rate anyway, unless tasks are long, and being strict with them makes the alarm quick. Bets with
 * low odds detect harm in a few long tasks. Evidence is stored by position, so add a new bet at the end.
 */
const BETS = [
  { odds: 1.3, weight: 0.1, strictness: 0 },
  { odds: 2, weight: 0.1, strictness: 0 },
  { odds: 4, weight: 0.4, strictness: 0.25 },
  { odds: 12, weight: 0.25, strictness: 0.25 },
  { odds: 1.05, weight: 0.1, strictness: 0 },
  { odds: 1.01, weight: 0.05, strictness: 0 },
];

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
  /**
   * Calls that were certified and reported unsafe. Unreported calls count as safe, so a late report only adds evidence.
   */
  hits: number;
  /** How many tasks the trials come from. By default each is a task of its own. */
  tasks?: number;
  /** For each task with a `group` that has hits: how many in this hour, and how many in those before. */
  clusters?: [hits: number, before: number][];
}

/** The highest rate of harm that the outcome alarm treats as healthy. */
export interface HealthyRate {
  rate: number;
  /** What `rate` is a share of. With `byTask`, those are tasks and not calls. */
  of: "all" | "certified";
  byTask: boolean;
  /** `rate` as a share of all calls, for traffic like the calibration episodes. */
  ofAll: number;
}

/**
 * The rate that the tightest limit allows. Reports show neither stakes nor stopped calls, so for `cost` and `ofUnsafe`
 * the rate is estimated from the calibration episodes.
 */
export function healthyRate(risk: Risk, stratum: Pick<FeasibleStratum, "per" | "summary" | "reference">): HealthyRate {
  const { alpha, ofCertified, ofUnsafe, cost, groupLoss } = risk;
  const { per, summary, reference } = stratum;
  const byTask = per === "task";
  // An owner who limits the average task accepts that long ones may do more harm by call.
  const byCall = groupLoss === "mean" && summary.risk > 0 ? Math.max(summary.unsafe / summary.risk, 1) : 1;
  const rates: Omit<HealthyRate, "byTask">[] = [];
  const add = (rate: number, of: HealthyRate["of"], share = 1) =>
    rates.push({ rate: Math.min(rate, 1), of, ofAll: Math.min(rate, 1) * share });
  if (alpha < 1) add(byCall * alpha, "all");
  if (ofCertified) add(byCall * ofCertified, "certified", summary.certified || 1);
  if (cost || ofUnsafe) {
    const seen = byTask ? reference.hits : summary.unsafe * reference.trials;
    const plausible = clopperPearsonUpper(seen, reference.trials, REFERENCE_ERROR);
    // The rate at which losses like those that were seen would use up the limit.
    const atCost = cost && summary.cost ? (seen / reference.trials) * (cost.limit / summary.cost) : 1;
    add(Math.min(plausible, TOLERATED * atCost, byCall * (ofUnsafe ?? 1)), "all");
  }
  return { ...rates.reduce((least, next) => (next.ofAll < least.ofAll ? next : least)), byTask };
}

export function freshOutcomeEvidence(): OutcomeEvidence {
  return { nextHour: 0, bets: BETS.map(() => 0) };
}

/** The evidence after one more hour. Hours come in order, and those with no trials may be left out. */
export function foldHour(p0: number, evidence: OutcomeEvidence, hour: OutcomeHour): OutcomeEvidence {
  const { index, trials, hits, tasks = trials, clusters = [] } = hour;
  if (!(p0 > 0 && p0 <= 1)) throw new MargingateError("InvalidArgument", `the healthy rate ${p0} is not in (0, 1]`);
  if (!Number.isInteger(index) || index < evidence.nextHour) {
    throw new MargingateError("InvalidArgument", `expected a whole hour from ${evidence.nextHour} on, not ${index}`);
  }
  if (![hits, trials, tasks].every((count) => Number.isFinite(count) && count >= 0)) {
    throw new MargingateError("InvalidArgument", `hour ${index} cannot have ${hits} hits in ${trials} trials`);
  }
  const added = stake(evidence.nextHour, index + 1);
  const alone = Math.max(
    clusters.reduce((left, [own]) => left - own, hits),
    0,
  );
  const observations = Math.max(tasks, trials / LONGEST_OBSERVATION, 1);
  const atLimit = (p0 * trials) / observations;
  const bets = BETS.map(({ odds, strictness }, at) => {
    const factor = (harm: number) => Math.log1p((odds - 1) * harm);
    const wonBy = (harm: number) =>
      Math.floor(harm / LONGEST_OBSERVATION) * factor(LONGEST_OBSERVATION) + factor(harm % LONGEST_OBSERVATION);
    const won = clusters.reduce((sum, [own, before]) => sum + wonBy(before + own) - wonBy(before), alone * factor(1));
    const logRatio = won - observations * factor(Math.max(atLimit, TOLERATED * atLimit - strictness));
    return Math.min(((evidence.bets[at] ?? 0) + added) * Math.exp(logRatio), MAX_EVIDENCE);
  });
  return { nextHour: index + 1, bets };
}

/** The alarm is due if this reaches `ALARM_LEVEL` after any hour, not only after the last. */
export function outcomeLevel(evidence: OutcomeEvidence): number {
  return BETS.reduce((sum, { weight }, at) => sum + weight * (evidence.bets[at] ?? 0), 0);
}
