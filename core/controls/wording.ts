import type { BudgetStatus } from "../api/replies.ts";

// The command line and the console say these alike.

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** In full: three digits would not tell 4,999 from 5,000. */
export function amountText(amount: number): string {
  return amount.toLocaleString("en", { maximumFractionDigits: 12 });
}

/** Such as "in any 2 hours, for each doer". */
export function budgetSpan({ windowMs, per }: Pick<BudgetStatus, "windowMs" | "per">): string {
  const [unit, ms] = UNITS.find(([, size]) => windowMs % size === 0) ?? ["second", 1000];
  const window = windowMs === ms ? unit : `${amountText(windowMs / ms)} ${unit}s`;
  return `in any ${window}${per === "gate" ? "" : `, for each ${per === "custom" ? "account" : per}`}`;
}
