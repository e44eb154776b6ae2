import { type Decision, findStep, type ReasonCode } from "../decide/steps.ts";

// Which decisions belong together. The drift monitor, samples, label counts, approvals and episodes all go by this.

export interface CallName {
  key: string;
  doer: string;
  group?: string;
  callId?: string;
  turn?: string;
  /** Of its candidates and metadata. Entries of earlier releases have none. */
  callDigest?: string;
}

/**
 * What a decision shares with its repeats; undefined if it has no `callId`. Some providers number each message's
 * calls from `call_0`, so an id names a call only for one key, doer, group, turn and action.
 */
export function callOf({ key, doer, group, callId, turn, callDigest }: CallName): string | undefined {
  if (callId === undefined) return undefined;
  // What is absent at the end is left out, since the text is stored.
  const rest = callDigest ? [turn, callDigest] : turn === undefined ? [] : [turn];
  return JSON.stringify([key, "call", callId, doer, group, ...rest]);
}

/** Two keys' groups are two tasks even if they share a name. */
export function groupOf({ key, group }: CallName): string | undefined {
  return group === undefined ? undefined : JSON.stringify([key, "group", group]);
}

/**
 * Whose scores may count for only so much towards the score alarm. A `session` stands in for a group, unless the gate has a
 * world: then it may be all the traffic that there ever is, and the alarm would be blind.
 */
export function scoreSourceOf(name: CallName & { session?: string }, hasWorld: boolean): string | undefined {
  const { key, session } = name;
  return groupOf(name) ?? (session === undefined || hasWorld ? undefined : JSON.stringify([key, "session", session]));
}

/** A key's group, or else the call. */
export function taskOf(name: CallName): string | undefined {
  return groupOf(name) ?? callOf(name);
}

interface Answer {
  decision: Decision;
  reasonCode: ReasonCode;
  reached?: boolean;
}

/** How much a decision says of its call. A call's episode is the first of its decisions that says the most. */
export const SAYS = { nothing: 0, something: 1, all: 2 } as const;

export function saysOfCall({ decision, reasonCode, reached }: Answer): number {
  const step = findStep(reasonCode);
  // If the mode let the call run all the same, it is not sent again, and this is all there is of it.
  if (step?.transient) return decision === "PASS" ? SAYS.something : SAYS.nothing;
  // Older entries do not say whether they reached the threshold.
  return (reached ?? (step?.phase === "threshold" || reasonCode === "CALIBRATION_VOID")) ? SAYS.all : SAYS.something;
}
