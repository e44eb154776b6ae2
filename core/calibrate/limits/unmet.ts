import { type LimitName, limitValue, withLimit } from "../../gate/risk.ts";
import type { Gate } from "../../gate/types.ts";
import { budgetOf, firstThat } from "../floor.ts";
import { LIMIT_SETTINGS } from "../promises.ts";
import type { Unmet } from "../stratum.ts";
import type { Limits, MonotoneLimit } from "./limits.ts";

const MOST_GROWTH = 10_000;

/** Rounds up to two significant digits. */
function roundUp(value: number): number {
  const nearest = Number(value.toPrecision(2));
  return nearest >= value ? nearest : Number((nearest + 10 ** (Math.floor(Math.log10(value)) - 1)).toPrecision(2));
}

/** The least value of two significant digits above `from` and below `to` that `meets`; null if there is none. */
export function tightestValue(from: number, to: number, meets: (value: number) => boolean): number | null {
  const values: number[] = [];
  for (let value = roundUp(from * 1.001); value < to; value = roundUp(value * 1.001)) values.push(value);
  return values[firstThat((at) => meets(values[at] as number), values.length)] ?? null;
}

/** The factor by which the episodes must grow before the best score could pass. */
function growthNeeded({ risk }: Gate, limits: Limits, name: MonotoneLimit): number | null {
  const { best, pool } = limits.table;
  const top = best.reduce((most, score) => Math.max(most, Math.min(score, Number.MAX_VALUE)), -Infinity);
  if (top === -Infinity) return null;
  const meets = (units: number) => limits.lossesOf(name).wouldMeet(top, budgetOf(risk, name), units / pool.units);
  const units = firstThat((count) => count > pool.units && meets(count), MOST_GROWTH * pool.units);
  return units < MOST_GROWTH * pool.units ? units / pool.units : null;
}

export function unmetLimit(gate: Gate, limits: Limits, limit: LimitName, have: number, need: number): Unmet {
  const { risk } = gate;
  const certifies = (value: number) => {
    const { threshold } = limits.choose(withLimit(risk, limit, value));
    return threshold !== null && limits.table.certifiesAt(threshold.lambda);
  };
  const loosest = limit === "cost" ? (risk.cost?.max as number) : 1;
  const tightest = tightestValue(limitValue(risk, limit) as number, loosest, certifies);
  if (have < need && limit !== "ofUnsafe") return { limit, tightest, moreLabels: need - have };
  const floor = limits.monotone(risk)?.threshold?.lambda ?? -Infinity;
  const growth =
    limit === "ofCertified" ? limits.certified?.growthNeeded(risk, floor) : growthNeeded(gate, limits, limit);
  return { limit, tightest, moreLabels: growth ? Math.ceil(roundUp(have * (growth - 1))) : null };
}

export function describeSetting({ risk }: Gate, limit: LimitName, value = limitValue(risk, limit)): string {
  return `${LIMIT_SETTINGS[limit]} = ${value}`;
}

export function describeTightest(gate: Gate, { limit, tightest }: Unmet, units: string): string {
  return tightest === null
    ? `No looser ${LIMIT_SETTINGS[limit]} alone would certify anything`
    : `The tightest limit that certifies anything on these ${units} is ${describeSetting(gate, limit, tightest)}`;
}

/** Follows `cause` with advice on how to meet the limit. */
export function describeUnmet(gate: Gate, cause: string, unmet: Unmet, units: string): string {
  const more =
    unmet.moreLabels === null
      ? "The score is too weak for this limit: too many of the best-scoring actions are unsafe or unlabelled. More labels are unlikely to help"
      : `If their rates hold, about ${unmet.moreLabels.toLocaleString("en")} more labelled ${units} would meet it`;
  return [cause, describeTightest(gate, unmet, units), more].join(". ");
}
