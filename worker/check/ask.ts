import { actionDigest } from "../../core/decide/override.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import type { DecisionBody, DecisionHead, StoredEntry } from "../../core/ledger/entries.ts";
import { callOf } from "../../core/ledger/identity.ts";
import { subjectOf } from "../../core/ledger/records.ts";
import { LIMITS } from "../../core/limits.ts";
import { Problem } from "../http/problem.ts";
import type { ApprovalRequest } from "../objects/approval/record.ts";
import { DAY } from "../time.ts";

/** Everything comes from the decision's own entry: the caller can only add the action, and only the one it checked. */
export function approvalRequestFor(
  { name, gate }: { name: string; gate: AnyGate },
  decisionId: string,
  entry: StoredEntry,
  exactAction: Action | undefined,
): ApprovalRequest {
  const head: DecisionHead = JSON.parse(entry.head);
  const body: DecisionBody = JSON.parse(entry.body);
  const { key, doer, session, actor, callId, group, turn, parent, decision, reasonCode } = head;
  if (!body.response.overrideable || body.actionDigest === undefined) {
    throw new Problem("DecisionNotOverrideable", `nobody may override ${decision} (${reasonCode})`, "decisionId");
  }
  if (exactAction && actionDigest(exactAction) !== body.actionDigest) {
    throw new Problem("InvalidRequest", "action: it is not the one that the decision is about", "action");
  }
  if (exactAction && new Blob([JSON.stringify(exactAction)]).size > LIMITS.bodyBytes) {
    throw new Problem("LimitExceeded", "an action for approval may be 1 MiB at most", "action");
  }
  const action = subjectOf(head, body);
  if (!action && !exactAction) {
    throw new Problem(
      "InvalidRequest",
      "action: it was too large for the ledger, so send it for the approver to see",
      "action",
    );
  }
  return {
    ...{ gate: name, key, doer, session, actor, callId, parent, decisionId, decision, reasonCode, action, exactAction },
    group,
    turn,
    call: callOf({ key, doer, group, callId }),
    metadata: body.request?.metadata ?? body.metadata,
    metadataDigest: body.metadataDigest,
    fingerprint: body.fingerprint,
    actionDigest: body.actionDigest,
    objections: body.response.evaluation.objections,
    context: body.request?.context ?? null,
    cut: body.cut !== undefined,
    ...gate.approvals,
    retentionMs: gate.audit.retentionDays * DAY,
  };
}
