import type { BudgetStatus, DoerStatus, GateSummary } from "../../core/api/replies.ts";
import { describeScope, type Halt } from "../../core/controls/halts.ts";
import { amountText, budgetSpan, usageText } from "../../core/controls/wording.ts";
import { harmAge, harmFinding } from "../../core/drift/finding.ts";
import type { HarmRate } from "../../core/drift/harm.ts";
import { answersIn } from "../../core/summary-wording.ts";
import { count, percent, table } from "../format.ts";

const quoted = (text: string) => JSON.stringify(text);
const indented = (text: string) => text.replace(/^/gm, "  ");

export function describeHalt(halt: Halt): string {
  return `${describeScope(halt)}, by ${quoted(halt.by)} at ${halt.at}: ${quoted(halt.reason)}`;
}

export function describeBudget(budget: BudgetStatus): string {
  const { name, per, limit, unit, gateLimit, changed, accounts, partial } = budget;
  const lines = [
    ...(changed
      ? [`set by ${quoted(changed.by)} in place of ${amountText(gateLimit, unit)}: ${quoted(changed.reason)}`]
      : []),
    ...accounts.map((each) => `${each.per === null ? "(unnamed)" : quoted(each.per)}: ${usageText(each, unit)}`),
    ...(partial ? ["Only the fullest of the recently used accounts are shown."] : []),
  ];
  const total = per === "gate" || accounts.length === 0 ? `: ${usageText(budget, unit)}` : "";
  return [
    `Budget ${quoted(name)}, ${amountText(limit, unit)} ${budgetSpan(budget)}${total}`,
    ...lines.map(indented),
  ].join("\n");
}

function doerRow({ doer, status, halted, enforcement, ownEnforcement, ...tally }: DoerStatus): string[] {
  const counts = Object.values(answersIn(tally)).map((count) => amountText(count));
  const mode = ownEnforcement ? `${enforcement} (its own)` : enforcement;
  return [doer.replaceAll("\n", " "), halted ? `${status}, HALTED` : status, mode, ...counts];
}

export function describeHarm({ doer, harm, drift }: DoerStatus): string[] {
  if (!harm) return [];
  const share = ({ value, low, high }: HarmRate, of: string) =>
    `${percent(value)} of ${of} (${percent(low)} to ${percent(high)})`;
  const { risk, riskOfCertified, riskOfUnsafe, decisions, promised } = harm;
  const shares = [share(risk, "all"), ...(riskOfCertified ? [share(riskOfCertified, "the certified")] : [])].join(", ");
  const basis = `${count(decisions, "sampled decision")}${promised.per === "decision" ? "" : ", by task"}`;
  const missed =
    promised.ofUnsafe && riskOfUnsafe ? ` The gate certified ${share(riskOfUnsafe, "the harmful calls")}.` : "";
  const finding = harmFinding(harm, drift?.resetAt);
  return [`Harm by ${quoted(doer)}, in ${basis}: ${shares}.${missed}${finding ? ` ${finding.text}.` : ""}`];
}

export function describeGate(gate: GateSummary): string {
  const { name, kind, status, whyVoid, halts, budgets, attempts, doers } = gate;
  const header = ["Doer", "Status", "Mode", "Certify", "Reject", "Probe", "Ask", "Ran anyway"];
  const lines = [
    ...halts.map((halt) => `HALTED: ${describeHalt(halt)}`),
    table([header, ...doers.map(doerRow)], 3),
    ...doers.flatMap(({ doer, drift }) =>
      drift?.latched ? `Drift by ${quoted(doer)}: ${drift.latched.why} ${drift.latched.effect}` : [],
    ),
    ...doers.flatMap(describeHarm),
    ...doers.flatMap(({ doer, drift, harm }) => (drift ? `Harm by ${quoted(doer)} ${harmAge(harm, Date.now())}.` : [])),
    ...budgets.map(describeBudget),
    ...(attempts === null ? [] : [`${count(attempts, "attempt")} at an action in each task`]),
  ];
  const detail = kind === "rule" ? ", with rules alone" : status === "VOID" && whyVoid ? `: ${whyVoid}` : "";
  return [
    `${name} is ${halts.some(({ doer }) => doer === undefined) ? "HALTED, and otherwise " : ""}${status}${detail}`,
    ...lines.map(indented),
  ].join("\n");
}
