import { MargingateError } from "../errors.ts";
import { type LimitName, limitsOf, limitValue, withLimit } from "../gate/risk.ts";
import type { Risk } from "../gate/types.ts";
import { LIMIT_SETTINGS } from "./promises.ts";

const COST_FACTORS = [0.2, 0.5, 2, 5];

/** The limit whose other values are worth showing. */
export function sweptLimit(risk: Risk): LimitName {
  return limitsOf(risk)[0] as LimitName;
}

/** The default values to sweep: `shares`, or for a cost some multiples of its limit. */
export function usualValues({ cost }: Risk, name: LimitName, shares: readonly number[]): readonly number[] {
  if (name !== "cost" || !cost) return shares;
  return COST_FACTORS.map((factor) => Number((factor * cost.limit).toPrecision(12))).filter(
    (limit) => limit < cost.max,
  );
}

export function checkLimitValue({ cost }: Risk, name: LimitName, value: number): number {
  const most = name === "cost" && cost ? cost.max : 1;
  if (typeof value === "number" && value > 0 && value < most) return value;
  throw new MargingateError(
    "InvalidArgument",
    `${LIMIT_SETTINGS[name]} must be a number between 0 and ${most}, not ${value}`,
  );
}

/** `risk` itself, plus a copy with the limit `name` at each of `values`, in ascending order. */
export function sweepOf(risk: Risk, name: LimitName, values: readonly number[]): Risk[] {
  const own = limitValue(risk, name) ?? 1;
  return [...new Set([own, ...values])]
    .sort((a, b) => a - b)
    .map((value) => (value === own ? risk : withLimit(risk, name, value)));
}
