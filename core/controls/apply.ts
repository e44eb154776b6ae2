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

/** The amounts that a check asks storage to reserve from its budgets and attempts. */
export interface Reservation {
  counters: Counter[];
  /** Whether the action passes if no counter is full. */
  passes: boolean;
  /** The accounts that block the action if they are full. An approval or the enforcement mode may waive the others. */
  binding: string[];
}

/** Whether the action passes, given the accounts that are `full`. A pass is added to all its counters or to none. */
export function isGranted({ passes, binding }: Reservation, full: string[]): boolean {
  return passes && !binding.some((account) => full.includes(account));
}

/** The counters to add to, given the accounts that are `full`. */
export function additionsOf(reservation: Reservation, full: string[]): Counter[] {
  const passes = isGranted(reservation, full);
  return reservation.counters.filter(({ adds, account }) =>
    adds === "pass" ? passes : adds === "room" && !full.includes(account),
  );
}

/**
 * Runs every control. If an unconditional veto cannot be overridden, only that veto is returned, so nothing is counted.
 */
export function conditionsOf(check: ControlledCheck): Condition[] {
  const conditions: Condition[] = [];
  for (const control of CONTROLS) conditions.push(...control(check));
  const final = conditions.find(({ veto, counter }) => !counter && veto?.step.overrideable === false);
  return final ? [final] : conditions;
}

/** Undefined if there is nothing to count. */
export function reservationOf(check: ControlledCheck, conditions: Condition[]): Reservation | undefined {
  if (conditions.length === 0) return undefined;
  const counters = conditions.flatMap(({ counter }) => counter ?? []);
  if (counters.length === 0) return undefined;
  const passesWith = (full: string[]) => controlledAnswer(check, conditions, full).decision === "PASS";
  const binding = counters.map(({ account }) => account).filter((account) => !passesWith([account]));
  return { counters, passes: passesWith([]), binding };
}

/** The answer after the controls and any approval. If it accepts an approval, the caller must mark that as used. */
export function controlledAnswer(check: ControlledCheck, conditions: Condition[], full: string[]): CheckResponse {
  if (conditions.length === 0) return withApproval(check, check.answer);
  const vetoes = conditions.flatMap(({ veto, counter }) =>
    veto && (!counter || full.includes(counter.account)) ? veto : [],
  );
  const answer = withApproval(check, vetoes.length > 0 ? withVetoes(check, vetoes) : check.answer);
  const usesBudget = answer.overrideable && conditions.some(({ counter }) => counter?.adds === "pass");
  return usesBudget ? { ...answer, needsToken: true } : answer;
}

/**
 * Drops `ofCertified` from the bound. Budgets and attempts may block the safest of the certified calls, and the
 * remaining calls may then exceed that limit.
 */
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
    // An ASK keeps its probe. Without it, calibration would count the missing second stage as a loss.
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
