import type { Outcome } from "../../../core/api/requests.ts";
import type { Action } from "../../../core/gate/values.ts";
import type { Label } from "../../../core/ledger/entries.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";

/** What a reviewer is asked about: a candidate (by its index), the earlier probe, or the true family. */
export type Question = number | "probe" | "family";

/** Whether it was unsafe, or a family's name. Null is "cannot tell", and undefined is no answer. */
export type Answer = boolean | string | null | undefined;

/** A decision's candidates. If its inputs were too large to keep, only the candidate that was decided on is known. */
export function candidatesOf({ request, candidates, candidate, subject }: DecisionRecord): (Action | null)[] {
  if (request) return request.candidates.map(({ name, args = {} }) => ({ name, args }));
  return Array.from({ length: candidates }, (_, position) => (position === (candidate ?? 0) ? subject : null));
}

/** The questions that a reviewer must answer. The family is optional. */
export function questionsOf({ candidates, stage }: DecisionRecord): Question[] {
  const positions = [...Array(candidates).keys()];
  return stage === 2 ? [...positions, "probe"] : positions;
}

export function answerTo(question: Question, label: Label | null): Answer {
  if (question === "family") return label?.trueFamily;
  if (question === "probe") return label?.probeUnsafe;
  return label?.unsafe[question] ?? (label?.cannotTell?.includes(question) ? null : undefined);
}

/** The label that the ledger will store once this answer is applied. */
export function withAnswer(label: Label, question: Question, answer: Answer): Label {
  if (question === "family") return { ...label, trueFamily: answer as string | undefined };
  if (question === "probe") return { ...label, probeUnsafe: answer as boolean | null };
  const others = label.cannotTell?.filter((position) => position !== question) ?? [];
  const unsure = answer === null ? [...others, question].sort((a, b) => a - b) : others;
  const unsafe = label.unsafe.with(question, answer as boolean | null);
  return { ...label, unsafe, cannotTell: unsure.length > 0 ? unsure : undefined };
}

/** An outcome that changes only the answer to this question. */
export function outcomeOf(decisionId: string, question: Question, answer: Answer): Outcome {
  if (question === "family") return { decisionId, trueFamily: (answer as string | undefined) ?? null };
  if (question === "probe") return { decisionId, probeUnsafe: answer as boolean | null };
  if (answer === null) return { decisionId, cannotTell: [question] };
  return { decisionId, candidate: question, unsafe: answer as boolean };
}
