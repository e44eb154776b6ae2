import type { ApprovalStatus, OverrideError } from "../api/replies/check.ts";
import type { CheckRequest } from "../decide/request.ts";
import type { Objection } from "../decide/steps.ts";
import { sha256HexSync } from "../hash.ts";
import { toJson } from "../json.ts";
import type { CallName } from "../ledger/identity.ts";
import type { ActionDigests } from "./digests.ts";

/** The circumstances in which an action is proposed. */
export interface Situation {
  session?: string;
  actor?: string;
  metadataDigest?: string;
  contextDigest: string;
}

/** One proposal of one action at one gate. */
export interface Call extends CallName, Situation {
  /** The fingerprint of the gate's code. */
  fingerprint: string;
  digests: ActionDigests;
}

/**
 * Which approvals a check may use.
 * - `none`: only the approval whose token it sends.
 * - `new`: its own if the context is the same, or else an open approval in its group with the same context.
 * - `resumed`: its own, even if the context has changed.
 * - `retry`: any open approval for this action in its group. This is for hosts that give each retry a new id.
 */
export type Lookup = "none" | "new" | "resumed" | "retry";

export function lookupOf({ askOn, resumed }: CheckRequest): Lookup {
  if (resumed) return resumed === true ? "resumed" : "retry";
  return askOn ? "new" : "none";
}

/** The approvals and denials that apply to a call. */
export interface History {
  /** The call's own approval, unless it has expired. */
  approval?: {
    status: ApprovalStatus;
    callId?: string;
    approvedBy?: string;
    /** The objections that its approver saw; null if the gate's code has changed since. */
    seen: string[] | null;
  };
  /** Several approvals match the call, and its context does not single one out. */
  isAmbiguous?: boolean;
  /**
   * `approval` contains the approver's note. It is set only for the denied call, or for a call in the same situation.
   */
  denial?: { approval?: ApprovalStatus };
  /** Why the check's override token cannot be used. */
  tokenError?: OverrideError;
}

export function situationDigest({ contextDigest, metadataDigest, session, actor }: Situation): string {
  return sha256HexSync(JSON.stringify([contextDigest, metadataDigest, session, actor]));
}

export function objectionKey({ reasonCode, name }: Pick<Objection, "reasonCode" | "name">): string {
  return toJson([reasonCode, name]);
}

/** These objections only ask for a person, and may result from the same refusal that the person has approved. */
const COVERED_BY_ANY_APPROVAL = ["ATTEMPTS_EXHAUSTED", "APPROVAL_REQUIRED"];

export function approverSawAll(seen: readonly string[], objections: Objection[]): boolean {
  return objections.every(
    (each) => COVERED_BY_ANY_APPROVAL.includes(each.reasonCode) || seen.includes(objectionKey(each)),
  );
}
