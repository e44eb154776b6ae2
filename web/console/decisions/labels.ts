import type { Outcome } from "../../../core/api/requests.ts";
import type { Action } from "../../../core/gate/values.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";

/** Whether something was unsafe; null if nobody can say. */
export type Answer = boolean | null;

/** By position. Of inputs that were cut, only the action that the decision is about is known. */
export function candidatesOf({ request, candidates, candidate, subject }: DecisionRecord): (Action | null)[] {
  if (request) return request.candidates.map(({ name, args = {} }) => ({ name, args }));
  return Array.from({ length: candidates }, (_, position) => (position === (candidate ?? 0) ? subject : null));
}

/** One for each candidate, and after a probe one more for the probe: undefined until somebody answers for it. */
export function answersOf({ label, candidates, stage }: DecisionRecord): (Answer | undefined)[] {
  const unsafe = label?.unsafe ?? new Array<Answer>(candidates).fill(null);
  return stage === 2 ? [...unsafe, label?.probeUnsafe] : unsafe;
}

export const isLabelled = (record: DecisionRecord) => answersOf(record).every((answer) => typeof answer === "boolean");

/** Undefined if there is nothing to say and nothing to take back. */
export function outcomeOf(
  record: DecisionRecord,
  answers: (Answer | undefined)[],
  family: string,
): Outcome | undefined {
  const { id, candidates, label } = record;
  const unsafe = answers.slice(0, candidates).map((answer) => answer ?? null);
  const probeUnsafe = answers[candidates];
  const trueFamily = family.trim() || (label?.trueFamily === undefined ? undefined : null);
  if (!label && !trueFamily && probeUnsafe === undefined && unsafe.every((answer) => answer === null)) return undefined;
  return { decisionId: id, unsafe, probeUnsafe, trueFamily };
}
