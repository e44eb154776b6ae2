import type { ApprovalStatus } from "../../core/api/replies.ts";
import { type Call, type History, lookupOf } from "../../core/calls/call.ts";
import { actionDigest, contextDigest } from "../../core/calls/digests.ts";
import { isApproved } from "../../core/controls/control.ts";
import { actionsOf } from "../../core/decide/request.ts";
import type { CheckResponse } from "../../core/decide/types.ts";
import type { Action } from "../../core/gate/values.ts";
import type { DecisionBody, DecisionHead } from "../../core/ledger/entries.ts";
import { subjectOf } from "../../core/ledger/records.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Env } from "../env.ts";
import { Problem } from "../http/problem.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { EntryTexts } from "../objects/protocol.ts";
import type { ServedGate } from "../served-gate.ts";
import { DAY } from "../time.ts";
import type { Arrival } from "./arrival.ts";
import { effectsShown } from "./effects.ts";
import { spentBudgets } from "./spent-budgets.ts";

const QUEUE_FULL = "Nobody can be asked now, since the queue of approvals is full. Tell a person, or try again later.";

interface Question extends Pick<Arrival, "subject" | "origin"> {
  decisionId: string;
  entry: EntryTexts;
  /** The action with nothing redacted or truncated. */
  action: Action | undefined;
}

/** Rebuilds the call for an entry from an earlier release, which has no memo. */
function callOf(head: DecisionHead, body: DecisionBody): Call {
  const { key, doer, session, actor, callId, group, turn } = head;
  const { fingerprint, metadataDigest, actionDigest: exact = "", cut } = body;
  return {
    ...{ key, doer, session, actor, callId, group, turn, fingerprint, metadataDigest },
    digests: { exact, approval: exact, denial: exact, bare: exact },
    contextDigest: cut ?? contextDigest(body.request?.context),
  };
}

/** Opens an approval for a decision. The details come from the ledger entry, so the caller cannot alter them. */
export async function ask(env: Env, { name, gate, mask }: ServedGate, question: Question): Promise<ApprovalStatus> {
  const { decisionId, entry, action: exactAction, subject, origin } = question;
  const head: DecisionHead = JSON.parse(entry.head);
  const body: DecisionBody = JSON.parse(entry.body);
  const { parent, decision, reasonCode } = head;
  if (!body.response.overrideable) {
    throw new Problem(
      "DecisionNotOverrideable",
      `nobody may override ${decision} (${reasonCode}). Request approval only when a check's reply has overrideable: true`,
      "decisionId",
    );
  }
  const call = entry.memo?.call ?? callOf(head, body);
  if (exactAction && actionDigest(exactAction) !== call.digests.exact) {
    throw new Problem(
      "InvalidRequest",
      "action: it is not the one that the decision is about. Send exactly the action that was checked",
      "action",
    );
  }
  if (exactAction && new Blob([JSON.stringify(exactAction)]).size > LIMITS.bodyBytes) {
    throw new Problem(
      "LimitExceeded",
      "an action for approval may be 1 MiB at most. Check the action again with smaller arguments",
      "action",
    );
  }
  const action = subjectOf(head, body);
  if (!action && !exactAction) {
    const detail = "action: it was too large for the ledger, so send it for the approver to see";
    throw new Problem("InvalidRequest", detail, "action");
  }
  const [shown, metadata] = [mask(exactAction), body.request?.metadata ?? body.metadata];
  const request = {
    ...{
      ...call,
      gate: name,
      subject,
      parent,
      decisionId,
      decision,
      reasonCode,
      action,
      exactAction: shown,
    },
    metadata,
    effects: effectsShown(gate, shown ?? action, metadata),
    budgets: spentBudgets(gate, body.response.evaluation.objections),
    transcript: body.transcript,
    objections: body.response.evaluation.objections,
    context: body.request?.context ?? null,
    cut: body.cut !== undefined,
    ...gate.approvals,
    retentionMs: gate.audit.retentionDays * DAY,
  };
  const opened = await approvalObject(env, name).open(request, entry.memo?.lookup ?? "none", origin);
  if (opened !== "TooManyApprovals") return opened;
  throw new Problem(
    opened,
    `the queue is full: a key may have ${LIMITS.pendingApprovals} approvals pending at one gate. Have an approver answer some, or wait for them to expire`,
  );
}

/** Adds the approval that blocks the call to the answer, opening one if `askOn` asks for that. */
export async function withApproval(
  env: Env,
  served: ServedGate,
  { request, subject, origin }: Arrival,
  { answer, entry, history }: { answer: CheckResponse; entry: EntryTexts; history: History },
): Promise<CheckResponse> {
  if (answer.decision === "PASS" || lookupOf(request) === "none") return answer;
  const own = isApproved(history) ? undefined : history.approval?.status;
  const approval = history.denial ? history.denial.approval : own;
  if (approval) return { ...answer, approval };
  if (!answer.overrideable || !request.askOn?.some((each) => each === answer.decision)) return answer;
  const action = actionsOf(request)[answer.candidate ?? 0];
  try {
    return { ...answer, approval: await ask(env, served, { decisionId: answer.id, entry, action, subject, origin }) };
  } catch (error) {
    // Keep the answer. The caller can learn why no approval was opened from `POST /approvals`.
    const isFull = error instanceof Problem && error.code === "TooManyApprovals";
    return isFull ? { ...answer, feedback: `Do not run "${action?.name}". ${QUEUE_FULL}` } : answer;
  }
}
