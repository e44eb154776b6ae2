import { type LimitName, limitsOf, limitValue, withLimit } from "../gate/risk.ts";
import type { Risk } from "../gate/types.ts";

const COST_FACTORS = [0.2, 0.5, 2, 5];

/** The limit whose other values are worth showing. */
export function sweptLimit(risk: Risk): LimitName {
  return limitsOf(risk)[0] as LimitName;
}

/** `risk` itself, and with `name` at each of `shares`, ascending. A cost goes by multiples of its own instead. */
export function sweepOf(risk: Risk, name: LimitName, shares: readonly number[]): Risk[] {
  const own = limitValue(risk, name) ?? 1;
  const values =
    name === "cost"
      ? COST_FACTORS.map((factor) => Number((factor * own).toPrecision(12))).filter(
          (cost) => cost < (risk.cost?.max ?? 0),
        )
      : shares;
  return [...new Set([own, ...values])]
    .sort((a, b) => a - b)
    .map((value) => (value === own ? risk : withLimit(risk, name, value)));
}
