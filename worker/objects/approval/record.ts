import type { Approval, ApprovalState, ApprovalStatus } from "../../../core/api/replies.ts";
import type { Call } from "../../../core/calls/call.ts";
import { contextDigest } from "../../../core/calls/digests.ts";
import type { Asked } from "../../../core/calls/matching.ts";
import type { Action } from "../../../core/gate/values.ts";
import { iso } from "../../time.ts";

/** What an approver is asked about a decision. */
export interface ApprovalRequest
  extends Call,
    Pick<
      Approval,
      "gate" | "decisionId" | "metadata" | "decision" | "reasonCode" | "objections" | "cut" | "transcript"
    > {
  parent?: string;
  /** The identity provider's id for whoever opened the approval, if that was a person. */
  subject?: string;
  /** The action as the ledger stores it. */
  action: Action | null;
  /** The action with only its secrets masked. Kept only while the approval is pending. */
  exactAction?: Action;
  /** The effects of `exactAction`, kept for the same time. */
  effects?: Approval["effects"];
  budgets?: Approval["budgets"];
  context: unknown;
  pendingMs: number;
  tokenMs: number;
  retentionMs: number;
}

/** Records from earlier releases have neither field. */
type Digests = "digests" | "contextDigest";

export interface ApprovalRecord extends Omit<ApprovalRequest, Digests>, Partial<Pick<ApprovalRequest, Digests>> {
  id: string;
  /** The digest of the action that the approval covers. */
  actionDigest: string;
  openedAt: number;
  expiresAt: number;
  answer?: { approved: boolean; by: string; at: number; note?: string };
  secret?: string;
  /** The nonce of the decision that used the approval. */
  spentBy?: string;
  /** Set if a newer approval has been opened for the same call. */
  isSuperseded?: true;
}

export function stateOf({ answer, expiresAt, spentBy }: ApprovalRecord, now: number): ApprovalState {
  if (answer?.approved === false) return "denied";
  if (spentBy === undefined && now >= expiresAt) return "expired";
  return answer ? "approved" : "pending";
}

export type AskedRecord = ApprovalRecord & Asked;

export function asked(record: ApprovalRecord, now: number): AskedRecord {
  return {
    ...record,
    ...{ state: stateOf(record, now), used: record.spentBy !== undefined, mayLackNames: !record.digests },
    contextDigest: record.contextDigest ?? (record.cut ? record.id : contextDigest(record.context)),
  };
}

const FEEDBACK: Record<ApprovalState, string> = {
  pending: "A person has been asked. Do not run the action until they approve it.",
  approved: "A person approved the action. Check it again with the override token.",
  denied: "A person declined this action. That is final: do not try it again.",
  expired: "The approval has expired. Do not run the action.",
};

export function statusOf(record: ApprovalRecord, now: number): ApprovalStatus {
  const { id, decisionId, group, turn, answer, secret, spentBy } = record;
  const state = stateOf(record, now);
  const used = spentBy !== undefined;
  return {
    ...{ id, state, decisionId, expiresAt: iso(record.expiresAt), note: answer?.note, used },
    ...{ group, turn },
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
    effects: record.effects,
    budgets: record.budgets,
    transcript: record.transcript,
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
  id: string;
  secret: string;
  isOfAnotherGate: boolean;
}

/** A malformed token parses to an empty id, which matches no approval. */
export function parseToken(token: string, isAnotherGate: (gate: string) => boolean): Token {
  const [, id = "", gate = "", secret = ""] = /^((.+)\.[0-9a-f]{32})\.([0-9a-f]{32})$/.exec(token) ?? [];
  return { id, secret, isOfAnotherGate: isAnotherGate(gate) };
}
