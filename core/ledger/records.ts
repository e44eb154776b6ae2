import type { CheckResponse } from "../decide/types.ts";
import type { Action } from "../gate/values.ts";
import type { DecisionBody, DecisionHead, Label, LabelHead, StoredEntry } from "./entries.ts";
import { formatDecisionId } from "./ids.ts";

/** A decision as people and programs read it: the answer that was given, its inputs and its label. */
export interface DecisionRecord extends CheckResponse, Pick<DecisionBody, "fingerprint" | "request" | "cut" | "valid"> {
  at: string;
  gate: string;
  key: string;
  doer: string;
  callId?: string;
  turn?: string;
  group?: string;
  session?: string;
  actor?: string;
  traceId?: string;
  stage: 1 | 2;
  parent?: string;
  /** On a pass by token: the decision that was approved. */
  resent?: string;
  /** Whether its scores were, or but for a calibration would have been, compared with the threshold. */
  reached?: boolean;
  candidates: number;
  /** The action that the decision is about, whether or not it passed; null if it was too large to keep. */
  subject: Action | null;
  label: (Label & { by: string; at: string }) | null;
}

export function subjectOf({ candidate }: DecisionHead, { request, subject }: DecisionBody): Action | null {
  const sent = request?.candidates[candidate];
  return sent ? { name: sent.name, args: sent.args ?? {} } : (subject ?? null);
}

export function decisionRecord(
  place: { gate: string; shard: string },
  entry: Pick<StoredEntry, "seq" | "at" | "head" | "body">,
  labelEntry: Pick<StoredEntry, "at" | "head"> | undefined,
): DecisionRecord {
  const head: DecisionHead = JSON.parse(entry.head);
  const body: DecisionBody = JSON.parse(entry.body);
  const labelHead: LabelHead | undefined = labelEntry && JSON.parse(labelEntry.head);
  const { nonce, key, doer, callId, turn, group, session, actor, traceId, parent, resent, reached, candidates } = head;
  const { fingerprint, request, cut, valid, response } = body;
  const subject = subjectOf(head, body);
  return {
    id: formatDecisionId({ ...place, seq: entry.seq, late: head.late, nonce }),
    at: new Date(entry.at).toISOString(),
    gate: place.gate,
    ...{
      key,
      doer,
      callId,
      turn,
      group,
      session,
      actor,
      traceId,
      stage: parent ? 2 : 1,
      parent,
      resent,
      reached,
      candidates,
      subject,
    },
    ...response,
    action: response.decision === "PASS" ? subject : null,
    ...{ fingerprint, request, cut, valid },
    label:
      labelEntry && labelHead
        ? { ...labelHead.label, by: labelHead.key, at: new Date(labelEntry.at).toISOString() }
        : null,
  };
}
