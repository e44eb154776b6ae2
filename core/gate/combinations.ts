import { MargingateError } from "../errors.ts";
import { OTHER_ACTIONS } from "./actions.ts";
import type { AnyGate, Gate } from "./types.ts";

function problemWithLimits({ risk, stake, weight, actions }: Gate): string | undefined {
  if (risk.cost && !stake) return "risk.cost: it needs a stake, which says what an unsafe action loses";
  if (stake && !risk.cost) return "stake: it has no effect without risk.cost";
  const unweighted = (["ofCertified", "ofUnsafe", "cost", "byAction"] as const).find(
    (limit) => risk[limit] !== undefined,
  );
  if (weight && unweighted) return `risk.${unweighted}: it cannot be combined with weight, which only alpha allows for`;
  if (risk.ofCertified !== undefined && risk.byAction) {
    return "risk.ofCertified: it cannot be combined with byAction, as holding one action back changes what is certified";
  }
  for (const name of Object.keys(risk.byAction ?? {})) {
    if (name === OTHER_ACTIONS) return `risk.byAction.${name}: a limit is for one action, so give its name`;
    const isAccepted = !actions || actions.has(name) || actions.has(OTHER_ACTIONS);
    if (!isAccepted) return `risk.byAction.${name}: the gate has no such action`;
    if (actions?.get(name)?.readOnly) return `risk.byAction.${name}: a read-only action passes without a threshold`;
  }
  return undefined;
}

function problemWithScore(gate: Gate): string | undefined {
  const { score, minMargin } = gate.risk;
  if (gate.kind === "score") return score && "risk.score: it is for margin gates; use learned() as the validator";
  if (score !== "learned") return gate.features && 'features: they have no effect without risk.score: "learned"';
  if (gate.aggregate) return "aggregate: a learned score takes its place";
  return minMargin === undefined ? undefined : "risk.minMargin: a learned score is a probability, not a margin";
}

/** Refuses settings that have no effect together, or whose guarantee cannot be stated. */
export function checkCombinations(what: string, gate: Gate): void {
  const problem = problemWithLimits(gate) ?? problemWithScore(gate);
  if (problem) throw new MargingateError("InvalidGate", `${what}: ${problem}`);
}

/** A run-time check, for callers that do not use the types. */
export function refuseRuleGate(what: string, gate: AnyGate): void {
  if (gate.kind !== "rule") return;
  throw new MargingateError("InvalidGate", `${what}: a gate of rules alone has no risk, and needs no calibration`);
}
