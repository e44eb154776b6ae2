import { type Decision, findStep, type ReasonCode } from "../decide/steps.ts";

// Which decisions belong to one call or task. The drift monitor, samples, label counts, approvals and episodes use
// this.

export interface CallName {
  key: string;
  doer: string;
  group?: string;
  callId?: string;
  turn?: string;
  /** A digest of its candidates and metadata. Entries of earlier releases have none. */
  callDigest?: string;
}

/**
 * The name that a decision shares with its repeats; undefined if it has no `callId`. Some providers number each
 * message's calls from `call_0`, so an id names a call only for one key, doer, group, turn and action.
 */
export function callOf({ key, doer, group, callId, turn, callDigest }: CallName): string | undefined {
  if (callId === undefined) return undefined;
  // This text is stored, so absent trailing fields are omitted to match what earlier releases wrote.
  const rest = callDigest ? [turn, callDigest] : turn === undefined ? [] : [turn];
  return JSON.stringify([key, "call", callId, doer, group, ...rest]);
}

/** Two keys' groups are two tasks even if they share a name. */
export function groupOf({ key, group }: CallName): string | undefined {
  return group === undefined ? undefined : JSON.stringify([key, "group", group]);
}

/**
 * The score alarm caps the influence of each source of scores. The source is the group, or else the session. A gate
 * with a world may have one session for all its traffic, so there a session is not a source: the cap would blind the
 * alarm.
 */
export function scoreSourceOf(name: CallName & { session?: string }, hasWorld: boolean): string | undefined {
  const { key, session } = name;
  return groupOf(name) ?? (session === undefined || hasWorld ? undefined : JSON.stringify([key, "session", session]));
}

/** A key's group, or else the call. */
export function taskOf(name: CallName): string | undefined {
  return groupOf(name) ?? callOf(name);
}

/** A task's name without its key, which the live and the imported calls of one conversation share. */
export function taskOfAnyKey(task: string): string {
  const [, kind, group] = task.startsWith("[") ? JSON.parse(task) : [];
  return kind === "group" ? JSON.stringify([kind, group]) : task;
}

interface Answer {
  decision: Decision;
  reasonCode: ReasonCode;
  reached?: boolean;
}

/** How informative a decision is about its call. A call's episode is the earliest of its most informative decisions. */
export const INFORMATIVENESS = { nothing: 0, something: 1, all: 2 } as const;

export function informativenessOf({ decision, reasonCode, reached }: Answer): number {
  const step = findStep(reasonCode);
  // If an unenforced mode let the call run anyway, it is not retried, so this is its only decision.
  if (step?.transient) return decision === "PASS" ? INFORMATIVENESS.something : INFORMATIVENESS.nothing;
  // Older entries do not say whether they reached the threshold.
  return (reached ?? (step?.phase === "threshold" || reasonCode === "CALIBRATION_VOID"))
    ? INFORMATIVENESS.all
    : INFORMATIVENESS.something;
}
