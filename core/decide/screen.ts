import { actionProblem, OTHER_ACTIONS } from "../gate/actions.ts";
import { expectBoolean } from "../gate/expect.ts";
import type { AnyGate, Proof, Rule } from "../gate/types.ts";
import type { Action, Metadata } from "../gate/values.ts";
import type { Hazard } from "../world/types.ts";
import { Original } from "./copies.ts";
import { byPrecedence, type Objection } from "./steps.ts";
import type { Standing } from "./types.ts";

/** A candidate after the steps that need no calibration. */
export interface Candidate {
  name: string;
  args: Original<Action["args"]>;
  standing: Standing;
  /** Why the candidate needs no score. It stays set when an ASK rule fires, so that the rule is the only objection. */
  exemption: "READ_ONLY" | "CONTRACT" | "RULES_CLEARED" | null;
  /** In order of precedence. */
  objections: Objection[];
  hazard?: Hazard;
}

export function addObjection({ objections }: Candidate, objection: Objection): void {
  if (objections.push(objection) > 1) objections.sort(byPrecedence);
}

export function copyOfCandidate(candidate: Candidate): Candidate {
  return { ...candidate, objections: [...candidate.objections] };
}

export function copyOfAction({ name, args }: Pick<Candidate, "name" | "args">): Action {
  return { name, args: args.copy() };
}

export function fires(rule: Rule, action: Action, context: Original<unknown>, metadata?: Metadata): boolean {
  return expectBoolean(rule.fires(action, context.copy(), { ...metadata }), "rule", rule.name);
}

function exemptionOf(
  { kind, actions }: AnyGate,
  candidate: Candidate,
  context: Original<unknown>,
  metadata?: Metadata,
): Candidate["exemption"] {
  const listed = actions?.get(candidate.name) ?? actions?.get(OTHER_ACTIONS);
  const holds = (proof: Proof | undefined) =>
    proof && expectBoolean(proof(copyOfAction(candidate), context.copy(), { ...metadata }), "contract", candidate.name);
  if (listed?.readOnly || holds(listed?.readOnlyIf)) return "READ_ONLY";
  if (holds(listed?.contract)) return "CONTRACT";
  return kind === "rule" ? "RULES_CLEARED" : null;
}

/** Validates one candidate and applies the rules. Rules never see invalid arguments, which could slip past them. */
export function screen(gate: AnyGate, action: Action, context: Original<unknown>, metadata?: Metadata): Candidate {
  const args = new Original(action.args);
  const candidate: Candidate = { name: action.name, args, standing: "eligible", exemption: null, objections: [] };
  const problem = gate.actions && actionProblem(gate, action, args.copy());
  if (problem) {
    return { ...candidate, standing: "invalid", objections: [{ reasonCode: "INVALID_ACTION", message: problem }] };
  }
  for (const rule of gate.rules) {
    if (!fires(rule, copyOfAction(candidate), context, metadata)) continue;
    const rejects = rule.verdict === "REJECT";
    addObjection(candidate, {
      reasonCode: rejects ? "RULE_REJECT" : "RULE_ASK",
      name: rule.name,
      message: rule.message,
    });
    if (candidate.standing !== "removed") candidate.standing = rejects ? "removed" : "skipped";
  }
  if (candidate.standing === "removed") return candidate;
  candidate.exemption = exemptionOf(gate, candidate, context, metadata);
  if (candidate.exemption && candidate.standing === "eligible") candidate.standing = "exempt";
  return candidate;
}
