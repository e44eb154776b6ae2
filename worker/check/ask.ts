import type { ApprovalStatus } from "../../core/api/replies.ts";
import type { Call } from "../../core/calls/call.ts";
import { actionDigest, contextDigest } from "../../core/calls/digests.ts";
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

export interface Question {
  decisionId: string;
  entry: EntryTexts;
  /** With nothing redacted or cut. */
  action: Action | undefined;
  /** Of the person who asks, if it is one. */
  subject: string | undefined;
  /** For the link in a webhook. */
  origin: string | undefined;
}

/** For an entry of an earlier release, which has no memo. */
function callOf(head: DecisionHead, body: DecisionBody): Call {
  const { key, doer, session, actor, callId, group, turn } = head;
  const { fingerprint, metadataDigest, actionDigest: exact = "", cut } = body;
  return {
    ...{ key, doer, session, actor, callId, group, turn, fingerprint, metadataDigest },
    digests: { exact, approval: exact, denial: exact, bare: exact },
    contextDigest: cut ?? contextDigest(body.request?.context),
  };
}

/** Puts a decision to a person. Everything comes from its entry: the caller can only add the action that it checked. */
export async function ask(env: Env, { name, gate }: ServedGate, question: Question): Promise<ApprovalStatus> {
  const { decisionId, entry, action: exactAction, subject, origin } = question;
  const head: DecisionHead = JSON.parse(entry.head);
  const body: DecisionBody = JSON.parse(entry.body);
  const { parent, decision, reasonCode } = head;
  if (!body.response.overrideable) {
    throw new Problem("DecisionNotOverrideable", `nobody may override ${decision} (${reasonCode})`, "decisionId");
  }
  const call = entry.memo?.call ?? callOf(head, body);
  if (exactAction && actionDigest(exactAction) !== call.digests.exact) {
    throw new Problem("InvalidRequest", "action: it is not the one that the decision is about", "action");
  }
  if (exactAction && new Blob([JSON.stringify(exactAction)]).size > LIMITS.bodyBytes) {
    throw new Problem("LimitExceeded", "an action for approval may be 1 MiB at most", "action");
  }
  const action = subjectOf(head, body);
  if (!action && !exactAction) {
    const detail = "action: it was too large for the ledger, so send it for the approver to see";
    throw new Problem("InvalidRequest", detail, "action");
  }
  const request = {
    ...{ ...call, gate: name, subject, parent, decisionId, decision, reasonCode, action, exactAction },
    metadata: body.request?.metadata ?? body.metadata,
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
    `the queue is full: a key may have ${LIMITS.pendingApprovals} approvals pending at one gate`,
  );
}
