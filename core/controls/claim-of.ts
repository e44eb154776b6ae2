import type { Findings } from "../decide/evaluate.ts";
import { actionDigest, covers, objectionKey, type Setting, type TokenInspection } from "../decide/override.ts";
import { DEFAULT_DOER } from "../decide/request.ts";
import { stepOf } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import { isReadOnly } from "../gate/actions.ts";
import type { Action } from "../gate/values.ts";
import { LIMITS } from "../limits.ts";
import { attemptsAccount, budgetAccount, denialId, taskLifeMs } from "./accounts.ts";
import { type Charge, perOf } from "./charges.ts";
import type { AttemptsClaim, Claim, Debit } from "./claim.ts";

/** Who is checking. */
export interface Caller {
  key: string;
  /** If a token covers the answer: the objections that its approver saw. */
  seen?: readonly string[];
}

/** With a token, which counts only if it covers an answer that is a pass or may become one. */
export function callerOf(
  { actions }: Findings,
  answer: CheckResponse,
  setting: Setting,
  token: TokenInspection,
): Caller {
  const isOpen = answer.decision === "PASS" || answer.overrideable;
  const isCovered = isOpen && typeof token === "object" && covers(token, answer, actions, setting);
  return { key: setting.key, seen: isCovered ? token.seen : undefined };
}

function accountOf(
  { budget, custom }: Charge,
  { gate, request }: Findings,
  key: string,
): Pick<Debit, "account" | "label"> {
  const { doer = DEFAULT_DOER, group } = request;
  const per = perOf(budget);
  // As everywhere, two keys' groups are two tasks even if they share a name.
  const values = { gate: [], key: [key], doer: [doer], group: [group, key], custom: [custom] }[per];
  const mayBeRedacted = per === "custom" && gate.audit.redact.length > 0;
  const label = mayBeRedacted ? undefined : values[0]?.slice(0, LIMITS.idLength);
  return { account: budgetAccount(budget.name, [per, ...values]), label: label ?? null };
}

function debitOf(charge: Charge, findings: Findings, { key, seen }: Caller, observing: boolean): Debit {
  const { name, limit, windowMs, verdict } = charge.budget;
  const approved = verdict === "ASK" && seen?.includes(objectionKey({ reasonCode: "BUDGET_EXHAUSTED", name }));
  const waived = observing || approved === true;
  return {
    budget: name,
    per: perOf(charge.budget),
    ...accountOf(charge, findings, key),
    amount: charge.amount,
    limit,
    windowMs,
    waived,
  };
}

/**
 * The names that lose an attempt. Every candidate that was scored in vain does, or a decoy before it or a harmless
 * fallback after it would make its tries free.
 */
function refusedNames({ gate, plan, names }: Findings, answer: CheckResponse, passes: boolean): string[] {
  const subject = answer.candidate ?? 0;
  const { decision, transient } = stepOf(answer.reasonCode);
  const scored = plan?.scored ?? [];
  const isRefusal = !transient && (decision === "ASK" || decision === "REJECT_ACTION");
  const passedOver = (position: number) =>
    position < subject && (names[position] !== names[subject] || !scored.includes(subject));
  const positions = passes ? scored.filter(passedOver) : isRefusal ? [subject, ...scored] : [];
  return [...new Set(positions.map((position) => names[position] as string))].filter((name) => !isReadOnly(gate, name));
}

function attemptsOf(
  findings: Findings,
  answer: CheckResponse,
  caller: Caller,
  passes: boolean,
): AttemptsClaim | undefined {
  const { gate, request, actions } = findings;
  if (gate.attempts === undefined) return undefined;
  const task = { key: caller.key, group: request.group };
  const action = actions[answer.candidate ?? 0] as Action;
  const onlyReads = isReadOnly(gate, action.name);
  const mayRun = answer.overrideable || (answer.decision === "PASS" && !onlyReads);
  const digest = mayRun || answer.decision === "PROBE" ? actionDigest(action) : undefined;
  const claim: AttemptsClaim = {
    limit: gate.attempts,
    windowMs: taskLifeMs(task),
    account: mayRun && !onlyReads ? attemptsAccount(task, action.name) : undefined,
    refused: refusedNames(findings, answer, passes).map((name) => attemptsAccount(task, name)),
    action: digest && denialId(task, digest),
    waived: caller.seen !== undefined,
  };
  return claim.account || claim.action || claim.refused.length > 0 ? claim : undefined;
}

/** What an answer needs of storage before it can be given; undefined if nothing. */
export function claimOf(findings: Findings, answer: CheckResponse, caller: Caller): Claim | undefined {
  if (answer.reasonCode === "HALTED") return undefined;
  const observing = answer.evaluation.enforcement === "observe";
  const passes = answer.decision === "PASS" || caller.seen !== undefined;
  // An approver should see that an action would go over a budget, so a refusal reads the budgets too.
  const charges = passes || answer.overrideable ? (findings.charges[answer.candidate ?? 0] ?? []) : [];
  const debits = charges.map((charge) => debitOf(charge, findings, caller, observing));
  const attempts = observing ? undefined : attemptsOf(findings, answer, caller, passes);
  return debits.length > 0 || attempts ? { passes, debits, attempts } : undefined;
}
