import { feedbackFor } from "../decide/feedback.ts";
import type { CheckResponse, OverrideError } from "../decide/types.ts";
import { attempts } from "./attempts.ts";
import { budgets } from "./budgets.ts";
import {
  approvedObjections,
  type Condition,
  type Control,
  type ControlledCheck,
  type Counter,
  isApproved,
  mayRun,
  type Veto,
} from "./control.ts";
import { approvals, denials, halts } from "./people.ts";

const CONTROLS: Control[] = [halts, denials, approvals, attempts, budgets];

/** What a check asks of the storage that counts. */
export interface Claim {
  counters: Counter[];
  /** Whether the action passes if none of them is full. */
  passes: boolean;
  /** The accounts that stop it when they are full. An approver or the mode may waive one. */
  binding: string[];
}

/** `full` are accounts. A pass takes from all its counters or from none. */
export function isGranted({ passes, binding }: Claim, full: string[]): boolean {
  return passes && !binding.some((account) => full.includes(account));
}

/** The counters that gain their amounts. */
export function additionsOf(claim: Claim, full: string[]): Counter[] {
  const passes = isGranted(claim, full);
  return claim.counters.filter(({ adds, account }) =>
    adds === "pass" ? passes : adds === "room" && !full.includes(account),
  );
}

/** After a veto that nobody may override, nothing else is looked at or counted. */
export function conditionsOf(check: ControlledCheck): Condition[] {
  const conditions: Condition[] = [];
  for (const control of CONTROLS) conditions.push(...control(check));
  const final = conditions.find(({ veto, counter }) => !counter && veto?.step.overrideable === false);
  return final ? [final] : conditions;
}

/** Undefined if the answer needs nothing counted. */
export function claimOf(check: ControlledCheck, conditions: Condition[]): Claim | undefined {
  if (conditions.length === 0) return undefined;
  const counters = conditions.flatMap(({ counter }) => counter ?? []);
  if (counters.length === 0) return undefined;
  const passesWith = (full: string[]) => controlledAnswer(check, conditions, full).decision === "PASS";
  const binding = counters.map(({ account }) => account).filter((account) => !passesWith([account]));
  return { counters, passes: passesWith([]), binding };
}

/** The answer once the controls and any approval have spoken. If it accepts the approval, the caller must spend that. */
export function controlledAnswer(check: ControlledCheck, conditions: Condition[], full: string[]): CheckResponse {
  if (conditions.length === 0) return withApproval(check, check.answer);
  const vetoes = conditions.flatMap(({ veto, counter }) =>
    veto && (!counter || full.includes(counter.account)) ? veto : [],
  );
  const answer = withApproval(check, vetoes.length > 0 ? withVetoes(check, vetoes) : check.answer);
  const isCharged = answer.overrideable && conditions.some(({ counter }) => counter?.adds === "pass");
  return isCharged ? { ...answer, needsToken: true } : answer;
}

/** What a budget or attempts hold back may be the safest of the certified, and the rest then need not meet `ofCertified`. */
export function withoutOfCertified(answer: CheckResponse): CheckResponse {
  if (answer.bound?.ofCertified === undefined) return answer;
  const { ofCertified: _, confidence, ...rest } = answer.bound;
  return { ...answer, bound: rest.guarantee === "high-probability" ? { ...rest, confidence } : rest };
}

function withVetoes({ findings, answer, halt }: ControlledCheck, vetoes: Veto[]): CheckResponse {
  const { evaluation, candidate } = answer;
  vetoes.sort((a, b) => a.step.rank - b.step.rank);
  const objections = [...evaluation.objections, ...vetoes.map(({ objection }) => objection)];
  const candidates = evaluation.candidates.map((each, at) => (at === candidate ? { ...each, objections } : each));
  const result = { ...answer, evaluation: { ...evaluation, objections, candidates } };
  const first = vetoes.find(({ answers }) => answers);
  if (first) {
    const { verdict, reason } = first.step;
    // An ASK goes on naming its probe, whose second stage calibration would otherwise count as a loss.
    Object.assign(result, { verdict, reasonCode: reason, probe: verdict === "ASK" ? answer.probe : null });
    if (reason === "HALTED") result.evaluation.halt = halt;
  }
  if (evaluation.enforcement === "observe" && !vetoes.some(({ inEveryMode }) => inEveryMode)) return result;

  const decision = first?.step.decision ?? answer.decision;
  const overrideable = mayRun(answer) && vetoes.every(({ step }) => step.overrideable);
  const cause = first?.objection ?? objections.find(({ reasonCode }) => reasonCode === answer.reasonCode);
  const feedback = feedbackFor(decision, findings.actions[candidate ?? 0], cause, overrideable, result.probe);
  return { ...result, decision, action: null, bound: null, overrideable, feedback };
}

function withApproval({ findings, history }: ControlledCheck, answer: CheckResponse): CheckResponse {
  const { approval, tokenError } = history;
  if (!isApproved(history) && (answer.decision === "PASS" || !tokenError)) return answer;
  const refuse = (error: OverrideError): CheckResponse => ({ ...answer, override: { accepted: false, error } });
  const action = findings.actions[answer.candidate ?? -1];
  if (!mayRun(answer) || !action) return refuse("DecisionNotOverrideable");
  if (!approval || tokenError) return refuse(tokenError ?? "TokenInvalid");
  if (answer.decision !== "PASS" && !approvedObjections(history, answer)) return refuse("TokenMismatch");
  return {
    ...answer,
    ...{ decision: "PASS", action, probe: null, bound: null, overrideable: false },
    override: { accepted: true, approval: approval.status.id, approvedBy: approval.approvedBy as string },
    feedback: feedbackFor("PASS", action, undefined, false, null),
  };
}
