import { amount, exactPercent } from "../../../core/calibrate/promises.ts";
import type { Bound } from "../../../core/decide/types.ts";

const UNITS = { decision: "of decisions", "task-average": "of a task's decisions", task: "of tasks" };

/** Describes a gate's `risk`, or a bound, in one line. */
export function describeLimits(
  { alpha, ofCertified, ofUnsafe, cost, byAction = {} }: Omit<Bound, "guarantee" | "per">,
  per: Bound["per"] = "decision",
): string {
  const limits = [
    // Omit α if `ofCertified` already implies it.
    alpha < (ofCertified ?? 1) && `at most ${exactPercent(alpha)} ${UNITS[per]}`,
    ofCertified && `at most ${exactPercent(ofCertified)} of the certified`,
    ofUnsafe && `at most ${exactPercent(ofUnsafe)} of the harmful calls certified`,
    cost && `a mean loss of at most ${amount(cost.limit, cost.unit)}`,
    ...Object.entries(byAction).map(([name, own]) => `${name}: at most ${exactPercent(own.alpha)}`),
  ];
  return limits.filter(Boolean).join("; ");
}
