import type { DecisionRecord, PromptAnswer } from "../api/replies/ledger.ts";
import type { Action } from "../gate/values.ts";
import type { DecisionBody, DecisionHead, LabelHead, PromptHead, StoredEntry } from "./entries.ts";
import { formatDecisionId } from "./ids.ts";

export type { DecisionRecord };

export function subjectOf({ candidate }: DecisionHead, { request, subject }: DecisionBody): Action | null {
  const sent = request?.candidates[candidate];
  return sent ? { name: sent.name, args: sent.args ?? {} } : (subject ?? null);
}

export function promptAnswerIn({ at, head }: Pick<StoredEntry, "at" | "head">): PromptAnswer {
  const { state, key }: PromptHead = JSON.parse(head);
  return { state, reportedBy: key, at: new Date(at).toISOString() };
}

export function decisionRecord(
  place: { gate: string; shard: string },
  entry: Pick<StoredEntry, "seq" | "at" | "head" | "body">,
  labelEntry: Pick<StoredEntry, "at" | "head"> | undefined,
  promptEntry?: Pick<StoredEntry, "at" | "head">,
): DecisionRecord {
  const head: DecisionHead = JSON.parse(entry.head);
  const body: DecisionBody = JSON.parse(entry.body);
  const labelHead: LabelHead | undefined = labelEntry && JSON.parse(labelEntry.head);
  const { key, doer, callId, turn, group, callDigest, session, actor, traceId, parent, resent, reached, candidates } =
    head;
  const { fingerprint, request, cut, valid, transcript, response } = body;
  const subject = subjectOf(head, body);
  return {
    id: formatDecisionId({ ...place, seq: entry.seq, late: head.late, nonce: head.nonce }),
    at: new Date(head.calledAt ?? entry.at).toISOString(),
    gate: place.gate,
    imported: head.calledAt === undefined ? undefined : true,
    ...{ key, doer, callId, turn, group, callDigest, session, actor, traceId },
    ...{
      stage: parent ? 2 : 1,
      parent,
      resent,
      renews: head.renews,
      repeats: head.repeats,
      reached,
      candidates,
      subject,
    },
    ...response,
    action: response.decision === "PASS" ? subject : null,
    ...{ fingerprint, request, cut, valid, transcript, lacksEvidence: body.lacksEvidence },
    label:
      labelEntry && labelHead
        ? { ...labelHead.label, by: labelHead.key, at: new Date(labelEntry.at).toISOString() }
        : null,
    promptAnswer: promptEntry && promptAnswerIn(promptEntry),
  };
}
