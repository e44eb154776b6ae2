import type { AnyGate } from "../../core/gate/types.ts";
import { lintRedaction } from "./redact.ts";
import { lintRules } from "./rules.ts";

function lintSettings(gate: AnyGate): string[] {
  if (gate.kind !== "rule") return [];
  return [...(gate.actions ?? [])]
    .filter(([, { contract }]) => contract)
    .map(
      ([name]) => `In a gate of rules alone, "${name}" passes even if its contract does not hold. Make that a rule.`,
    );
}

/** Mistakes in a gate that no check would ever show. */
export function lintGate(gate: AnyGate): string[] {
  return [...lintRules(gate), ...lintRedaction(gate), ...lintSettings(gate)];
}
