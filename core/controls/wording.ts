import type { BudgetStatus } from "../api/replies.ts";

// Text that the command line and the console share.

const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** Shows every digit, since rounding would make 4,999 look like 5,000. Only huge amounts use an exponent. */
export function amountText(amount: number, unit?: string): string {
  const digits =
    amount >= 1e18
      ? amount.toExponential().replace("+", "")
      : amount.toLocaleString("en", { maximumFractionDigits: 12 });
  return unit === undefined ? digits : `${digits} ${unit}`;
}

export function usageText({ used, left }: Pick<BudgetStatus, "used" | "left">, unit: string | undefined): string {
  return `${amountText(used, unit)} used, ${amountText(left, unit)} left`;
}

/** Such as "in any 2 hours, for each doer". */
export function budgetSpan({ windowMs, per }: Pick<BudgetStatus, "windowMs" | "per">): string {
  const [unit, ms] = UNITS.find(([, size]) => windowMs % size === 0) ?? ["second", 1000];
  const window = windowMs === ms ? unit : `${amountText(windowMs / ms)} ${unit}s`;
  return `in any ${window}${per === "gate" ? "" : `, for each ${per === "custom" ? "account" : per}`}`;
}
