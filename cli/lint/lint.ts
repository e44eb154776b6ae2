import type { AnyGate } from "../../core/gate/types.ts";
import { lintRedaction } from "./redact.ts";
import { lintRules } from "./rules.ts";

/** Mistakes in a gate that no check would ever show. */
export function lintGate(gate: AnyGate): string[] {
  return [...lintRules(gate), ...lintRedaction(gate)];
}
