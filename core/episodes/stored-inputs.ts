import { copyOf } from "../decide/copies.ts";
import { actionsOf } from "../decide/request.ts";
import { actionProblem } from "../gate/actions.ts";
import type { Gate } from "../gate/types.ts";
import type { Inputs } from "./distortion.ts";
import { parseStored } from "./redacted-transforms.ts";

// Checks stored inputs against the current gate's schemas, without running its other code.

export function needsContext(gate: Gate): boolean {
  return gate.context ? !parseStored(gate.context, undefined)?.success : gate.snapshot !== undefined;
}

export function turnedInvalid(gate: Gate, { context, candidates }: Inputs, valid: boolean[]): boolean {
  if (gate.context && !parseStored(gate.context, context)?.success) return true;
  return actionsOf({ candidates }).some((action, at) => valid[at] && actionProblem(gate, action, copyOf(action.args)));
}
