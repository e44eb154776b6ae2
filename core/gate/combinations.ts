import { MargingateError } from "../errors.ts";
import { OTHER_ACTIONS } from "./actions.ts";
import type { AnyGate, Gate } from "./types.ts";

function problemWithLimits({ risk, stake, weight, actions }: Gate): string | undefined {
  if (risk.cost && !stake)
    return "risk.cost: it needs a stake. Add a stake function that returns the loss if an action is unsafe";
  if (stake && !risk.cost) return "stake: it has no effect without risk.cost. Set risk.cost, or remove stake";
  const unweighted = (["ofCertified", "ofUnsafe", "cost", "byAction"] as const).find(
    (limit) => risk[limit] !== undefined,
  );
  if (weight && unweighted)
    return `risk.${unweighted}: it cannot be combined with weight. Use only risk.alpha, or remove weight`;
  if (risk.ofCertified !== undefined && risk.byAction) {
    return "risk.ofCertified: it cannot be combined with byAction, because blocking one action changes the set of certified calls. Remove one of the two";
  }
  for (const name of Object.keys(risk.byAction ?? {})) {
    if (name === OTHER_ACTIONS)
      return `risk.byAction.${name}: a limit applies to one action, so give its name instead of "*"`;
    const isAccepted = !actions || actions.has(name) || actions.has(OTHER_ACTIONS);
    if (!isAccepted)
      return `risk.byAction.${name}: the gate has no such action. Correct the name, or add it to actions`;
    if (actions?.get(name)?.readOnly)
      return `risk.byAction.${name}: a read-only action is never scored, so remove this limit`;
  }
  return undefined;
}

function problemWithScore(gate: Gate): string | undefined {
  const { score, minMargin } = gate.risk;
  if (gate.kind === "score")
    return score && "risk.score: only defineGate has this option. In a score gate, use learned() as the validator";
  if (score !== "learned")
    return gate.features && 'features: they have no effect without risk.score: "learned". Set that, or remove features';
  if (gate.aggregate) return "aggregate: a learned score does not use it. Remove aggregate or risk.score";
  return minMargin === undefined
    ? undefined
    : "risk.minMargin: a learned score is a probability, not a margin. Remove minMargin";
}

/** Refuses settings that have no effect together, or whose guarantee cannot be stated. */
export function checkCombinations(what: string, gate: Gate): void {
  const problem = problemWithLimits(gate) ?? problemWithScore(gate);
  if (problem) throw new MargingateError("InvalidGate", `${what}: ${problem}`);
}

/** A run-time check, for callers that do not use the types. */
export function refuseRuleGate(what: string, gate: AnyGate): void {
  if (gate.kind !== "rule") return;
  throw new MargingateError(
    "InvalidGate",
    `${what}: this is a gate of rules alone, so it needs no calibration. To calibrate a score, use defineScoreGate or defineGate`,
  );
}
