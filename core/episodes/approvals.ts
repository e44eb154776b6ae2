import type { DecisionRecord } from "../ledger/records.ts";

const APPROVER = "approver:";

/** If the candidate that an approver answered has no label, labels it safe for an approval and unsafe for a denial. */
export function withApprovalAsLabel(record: DecisionRecord): DecisionRecord {
  const { answer, label, candidates, candidate } = record;
  if (!answer || candidate === null) return record;
  if (typeof label?.unsafe[candidate] === "boolean" || label?.cannotTell?.includes(candidate)) return record;
  const unsafe = [...(label?.unsafe ?? new Array<null>(candidates).fill(null))];
  unsafe[candidate] = answer.state === "denied";
  return { ...record, label: { ...label, unsafe, by: APPROVER + answer.by, at: answer.at } };
}

export function isLabelledByApproval({ label, answer }: DecisionRecord): boolean {
  return answer !== undefined && label?.by === APPROVER + answer.by;
}
