import type { Approval, ApprovalState, ApprovalStatus } from "../../../core/api/replies.ts";
import type { Task } from "../../../core/controls/accounts.ts";
import type { Setting } from "../../../core/decide/override.ts";
import type { Action } from "../../../core/gate/values.ts";
import { iso } from "../../time.ts";

/** What a decision puts before an approver. */
export interface ApprovalRequest
  extends Setting,
    Pick<Approval, "decisionId" | "callId" | "metadata" | "decision" | "reasonCode" | "objections" | "cut">,
    Pick<Approval, "group" | "turn"> {
  actionDigest: string;
  /** The call's identity, less its turn. An older record has none, and answers for its `callId` in any group. */
  call?: string;
  /** As the caller sent them, to tell a repeat under a new id. */
  question?: string;
  conversation?: string;
  parent?: string;
  /** Of the person who opened it, if it was one. */
  subject?: string;
  /** As the ledger keeps it. */
  action: Action | null;
  /** With nothing redacted. Held only until a person answers or the wait ends. */
  exactAction?: Action;
  context: unknown;
  pendingMs: number;
  tokenMs: number;
  retentionMs: number;
}

export interface ApprovalRecord extends ApprovalRequest {
  id: string;
  openedAt: number;
  expiresAt: number;
  answer?: { approved: boolean; by: string; at: number; note?: string };
  secret?: string;
  /** The nonce of the decision that the token let pass. */
  spentBy?: string;
}

export function stateOf({ answer, expiresAt, spentBy }: ApprovalRecord, now: number): ApprovalState {
  if (answer?.approved === false) return "denied";
  if (spentBy === undefined && now >= expiresAt) return "expired";
  return answer ? "approved" : "pending";
}

/** An older record names its group only as the last part of its call. */
export function taskOfApproval({ key, group, call }: ApprovalRecord): Task {
  return { key, group: group ?? (call === undefined ? undefined : (JSON.parse(call).at(-1) ?? undefined)) };
}

const FEEDBACK: Record<ApprovalState, string> = {
  pending: "A person has been asked. Do not run the action until they approve it.",
  approved: "A person approved the action. Check it again with the override token.",
  denied: "A person declined this action. That is final: do not try it again.",
  expired: "The approval has expired. Do not run the action.",
};

export function statusOf(record: ApprovalRecord, now: number): ApprovalStatus {
  const { id, decisionId, turn, answer, secret, spentBy } = record;
  const state = stateOf(record, now);
  const used = spentBy !== undefined;
  return {
    ...{ id, state, decisionId, expiresAt: iso(record.expiresAt), note: answer?.note, used },
    ...{ group: taskOfApproval(record).group, turn },
    feedback: used ? "The approval has been used. Do not run the action again." : FEEDBACK[state],
    overrideToken: state === "approved" ? `${id}.${secret}` : undefined,
  };
}

export function approverView(record: ApprovalRecord, now: number): Approval {
  const { overrideToken: _, feedback: __, ...status } = statusOf(record, now);
  const { gate, key, doer, session, actor, callId, decision, reasonCode, answer } = record;
  const { context, metadata, cut, objections } = record;
  return {
    ...status,
    ...{ gate, key, doer, session, actor, callId, decision, reasonCode, context, metadata, cut, objections },
    action: record.exactAction ?? record.action,
    openedAt: iso(record.openedAt),
    decidedBy: answer?.by,
    decidedAt: answer && iso(answer.at),
  };
}

/** An approval's id, and so its token, starts with its gate. */
export function gateOfApproval(id: string): string | undefined {
  return /^(.+)\.[0-9a-f]{32}$/.exec(id)?.[1];
}

export interface Token {
  gate: string;
  id: string;
  secret: string;
}

export function parseToken(token: string): Token | undefined {
  const [, id, gate, secret] = /^((.+)\.[0-9a-f]{32})\.([0-9a-f]{32})$/.exec(token) ?? [];
  return id && gate && secret ? { gate, id, secret } : undefined;
}
