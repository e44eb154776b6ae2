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
  /** Of the gate's code. */
  fingerprint: string;
  digests: ActionDigests;
}

/**
 * Which approvals a check may go by.
 * - `none`: only one whose token it brings.
 * - `new`: its own if the context is equal, or else an open one of its group with an equal context.
 * - `resumed`: its own, even if the context has moved on.
 * - `retry`: any that is open for this action in its group, for a host whose retries come under new ids.
 */
export type Lookup = "none" | "new" | "resumed" | "retry";

export function lookupOf({ askOn, resumed }: CheckRequest): Lookup {
  if (resumed) return resumed === true ? "resumed" : "retry";
  return askOn ? "new" : "none";
}

/** What people have said, or been asked, about a call. */
export interface History {
  /** The call's own, unless it has expired. */
  approval?: {
    status: ApprovalStatus;
    callId?: string;
    approvedBy?: string;
    /** The objections that its approver saw; null if the gate's code has changed since. */
    seen: string[] | null;
  };
  /** Several approvals could be its own, and its context settles nothing. */
  isAmbiguous?: boolean;
  /** `approval`, which holds the note, is there only for the call that was denied, or in an equal situation. */
  denial?: { approval?: ApprovalStatus };
  /** Why the token that the check brought is of no use. */
  tokenError?: OverrideError;
}

export function situationDigest({ contextDigest, metadataDigest, session, actor }: Situation): string {
  return sha256HexSync(JSON.stringify([contextDigest, metadataDigest, session, actor]));
}

export function objectionKey({ reasonCode, name }: Pick<Objection, "reasonCode" | "name">): string {
  return toJson([reasonCode, name]);
}

/** These only call for a person, and may have arisen from the very refusal that was approved. */
const CALLS_FOR_A_PERSON = ["ATTEMPTS_EXHAUSTED", "APPROVAL_REQUIRED"];

export function sawAll(seen: readonly string[], objections: Objection[]): boolean {
  return objections.every((each) => CALLS_FOR_A_PERSON.includes(each.reasonCode) || seen.includes(objectionKey(each)));
}
