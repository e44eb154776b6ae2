import { actionProblem } from "../gate/actions.ts";
import { expectBoolean } from "../gate/expect.ts";
import type { Gate, Rule } from "../gate/types.ts";
import type { Action } from "../gate/values.ts";
import type { Hazard } from "../world/types.ts";
import { type Copier, SentAction } from "./copies.ts";
import { byPrecedence, type Objection } from "./steps.ts";
import type { Standing } from "./types.ts";

/** A candidate after the steps that need no calibration. */
export interface Candidate {
  action: SentAction;
  standing: Standing;
  /** Why it needs no score. Kept for a skipped candidate too, so that only the rule objects to it. */
  exemption: "READ_ONLY" | "CONTRACT" | null;
  /** In order of precedence. */
  objections: Objection[];
  hazard?: Hazard;
}

export function addObjection({ objections }: Candidate, objection: Objection): void {
  if (objections.push(objection) > 1) objections.sort(byPrecedence);
}

export function fires(rule: Rule, action: SentAction, context: Copier<unknown>): boolean {
  return expectBoolean(rule.fires(action.copyFor(rule), context(rule)), "rule", rule.name);
}

function exemptionOf({ actions }: Gate, action: SentAction, context: Copier<unknown>): Candidate["exemption"] {
  const listed = actions?.get(action.name);
  if (listed?.readOnly) return "READ_ONLY";
  if (!listed?.contract) return null;
  const proven = listed.contract(action.copyFor(listed), context(listed));
  return expectBoolean(proven, "contract", action.name) ? "CONTRACT" : null;
}

function validated(gate: Gate, given: Action): Candidate {
  const action = new SentAction(given);
  const problem = gate.actions && actionProblem(gate, given, action.argsFor(gate));
  const objections: Objection[] = problem ? [{ reasonCode: "INVALID_ACTION", message: problem }] : [];
  return { action, standing: problem ? "invalid" : "eligible", exemption: null, objections };
}

/** Validates the candidates and applies the rules. Rules never see invalid arguments, which could slip past them. */
export function screen(gate: Gate, actions: Action[], context: Copier<unknown>): Candidate[] {
  const candidates = actions.map((action) => validated(gate, action));
  for (const rule of gate.rules) {
    for (const candidate of candidates) {
      if (candidate.standing === "invalid" || !fires(rule, candidate.action, context)) continue;
      const rejects = rule.verdict === "REJECT";
      addObjection(candidate, {
        reasonCode: rejects ? "RULE_REJECT" : "RULE_ASK",
        name: rule.name,
        message: rule.message,
      });
      if (candidate.standing !== "removed") candidate.standing = rejects ? "removed" : "skipped";
    }
  }
  for (const candidate of candidates) {
    if (candidate.standing === "invalid" || candidate.standing === "removed") continue;
    candidate.exemption = exemptionOf(gate, candidate.action, context);
    if (candidate.exemption && candidate.standing === "eligible") candidate.standing = "exempt";
  }
  return candidates;
}
