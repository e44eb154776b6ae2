import type { ApprovalState } from "../api/replies/check.ts";
import type { Call, Lookup } from "./call.ts";

// Finds the approval that belongs to a call.

/** The fields of an approval that matching uses. */
export interface Asked extends Omit<Call, "digests"> {
  actionDigest: string;
  state: ApprovalState;
  used: boolean;
  /** The approval was stored by an older release, which omitted some groups and turns that clients now send. */
  mayLackNames: boolean;
}

/** Whether the approval is for the same action and caller. An override token needs to match nothing else. */
export function isFor(asked: Asked, call: Call): boolean {
  const { exact, approval } = call.digests;
  const fields = ["key", "doer", "session", "actor", "metadataDigest"] as const;
  return [exact, approval].includes(asked.actionDigest) && fields.every((field) => asked[field] === call[field]);
}

/** Denied and used approvals are final, so that a call that was denied or has run is not sent to a person again. */
export function isFinal({ state, used }: Asked): boolean {
  return state === "denied" || used;
}

export function isOpen(asked: Asked): boolean {
  return asked.state !== "expired" && !isFinal(asked);
}

const NAMES = ["group", "turn"] as const;

type Match<A> = A | "ambiguous" | undefined;

function theOnly<A extends Asked>(candidates: A[]): Match<A> {
  if (candidates.length < 2) return candidates[0];
  return candidates.some(({ state }) => state !== "expired") ? "ambiguous" : undefined;
}

function byContext<A extends Asked>(candidates: A[], call: Call): A | undefined {
  const alike = candidates.filter(({ contextDigest }) => contextDigest === call.contextDigest);
  return alike.find(isFinal) ?? alike[0];
}

/** `withItsId` are the approvals that have the call's id, newest first. */
export function ownApproval<A extends Asked>(withItsId: A[], call: Call, lookup: Lookup): Match<A> {
  const candidates = withItsId.filter((asked) => isFor(asked, call));
  const isResumed = lookup === "resumed";
  let named = candidates.filter((asked) =>
    NAMES.every((name) => asked[name] === call[name] || (isResumed && asked.mayLackNames && !asked[name])),
  );
  const withItsContext = byContext(named, call);
  // If one approval has the call's group or turn, prefer it to an older approval that lacks that name.
  for (const name of NAMES) {
    const exact = named.filter((asked) => asked[name] === call[name]);
    if (exact.length > 0) named = exact;
  }
  if (!isResumed) return byContext(named, call);
  // If one approval has the call's names and another has its context, either could be another call's.
  if (named.length > 0) return byContext(named, call) ?? (withItsContext ? "ambiguous" : theOnly(named));
  // The harness may have lost the group or the turn. In that case, only an identical context identifies the call.
  const fits = (asked: A) => NAMES.every((name) => !call[name] || !asked[name] || asked[name] === call[name]);
  return theOnly(candidates.filter((asked) => asked.contextDigest === call.contextDigest && fits(asked)));
}

/** An open approval to share, for a call without its own. `inItsGroup` has the action's approvals, newest first. */
export function approvalToJoin<A extends Asked>(inItsGroup: A[], call: Call, lookup: Lookup): Match<A> {
  const open = inItsGroup.filter((asked) => isFor(asked, call) && isOpen(asked));
  if (lookup === "retry") return byContext(open, call) ?? theOnly(open);
  // Identical calls in one message are separate calls.
  const earlier = open.filter(({ turn }) => turn === undefined || turn !== call.turn);
  return byContext(earlier, call);
}
