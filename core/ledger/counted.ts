import type { Objection, ReasonCode } from "../decide/steps.ts";
import type { DecisionHead } from "./entries.ts";

// What a decision adds to a summary. The list of decisions filters by the same functions, so a figure and its list
// agree.

/** "approved" and "unenforced" are parts of "ran". */
export const COUNTED_AS = ["call", "ran", "approved", "unenforced", "refused", "asked"] as const;
export type CountedAs = (typeof COUNTED_AS)[number];

export type Countable = Pick<
  DecisionHead,
  "decision" | "verdict" | "parent" | "resent" | "renews" | "repeats" | "calledAt"
>;

export function countedAs({ decision, verdict, parent, resent, renews, repeats, calledAt }: Countable): CountedAs[] {
  // An imported decision was never a check.
  if (calledAt !== undefined) return [];
  const counted: CountedAs[] = (parent ?? resent ?? renews ?? repeats) === undefined ? ["call"] : [];
  if (decision === "PASS") {
    if (renews !== undefined) return counted;
    if (resent !== undefined) return [...counted, "ran", "approved"];
    return verdict === "CERTIFY" ? [...counted, "ran"] : [...counted, "ran", "unenforced"];
  }
  if (decision === "PROBE" || repeats !== undefined) return counted;
  return [...counted, decision === "ASK" ? "asked" : "refused"];
}

/** How this pass was counted. If its renewal is refused, the pass is subtracted from those sums. */
export function passedAs(pass: DecisionHead): DecisionHead["passedAs"] {
  return pass.passedAs ?? countedAs(pass).find((what) => what === "approved" || what === "unenforced");
}

export function namesRule(reasonCode: ReasonCode): boolean {
  return reasonCode === "RULE_ASK" || reasonCode === "RULE_REJECT" || reasonCode === "BUDGET_EXHAUSTED";
}

/** The rule or budget that gave a decision its reason; of several, the first. */
export function ruleOf(reasonCode: ReasonCode, objections: Objection[]): string | undefined {
  return namesRule(reasonCode) ? objections.find((each) => each.reasonCode === reasonCode)?.name : undefined;
}
