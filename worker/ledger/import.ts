import { lastMessages, type Message, TRANSCRIPT_BYTES } from "../../client/transcript.ts";
import type { Excerpt, ImportedCall } from "../../core/api/imports.ts";
import { evaluate } from "../../core/decide/evaluate.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import { respond } from "../../core/decide/respond.ts";
import { NO_CALIBRATION } from "../../core/decide/types.ts";
import { isReadOnly } from "../../core/gate/actions.ts";
import { toJson } from "../../core/json.ts";
import { hideInConversation } from "../../core/ledger/conversation.ts";
import { newNonce } from "../../core/ledger/ids.ts";
import { callDigestOf, draftEntry } from "../check/entry.ts";
import type { ImportedConversation, ImportedEntry } from "../objects/ledger/imports.ts";
import type { EntryTexts } from "../objects/protocol.ts";
import type { ServedGate } from "../served-gate.ts";

const OBSERVING = { enforcement: "observe", latched: false } as const;

/** Records the call as if in observe mode. It is not scored, but the rules run, to show whether it needs a label. */
async function entryOf(
  served: ServedGate,
  key: string,
  { check, at, lacksEvidence }: ImportedCall,
  liveDecision: string | undefined,
): Promise<EntryTexts> {
  const { gate } = served;
  const findings = await evaluate(gate, check, NO_CALIBRATION, { recorded: true, unscored: true });
  const answer = respond(findings, OBSERVING, "");
  // A log seldom has the context, and evidence that is added later may bring the call as far as the threshold.
  if (!findings.plan) {
    answer.evaluation.candidates = check.candidates.map(({ name }) => {
      return { standing: isReadOnly(gate, name) ? "exempt" : "eligible", score: null, objections: [] };
    });
  }
  const { doer = DEFAULT_DOER, callId, turn, group } = check;
  const provenance = {
    ...{ nonce: newNonce(), key, doer, callId, turn, group, lacksEvidence },
    callDigest: callId && callDigestOf(served, check, []),
    calledAt: at === undefined ? Date.now() : Date.parse(at),
    // As with a pass by approval, the decision that is named here counts in its place, and receives its label.
    resent: liveDecision,
  };
  return draftEntry(served, provenance, findings, undefined, answer, toJson(answer.evaluation));
}

/** Keeps only the messages that some call's transcript shows. `liveDecisions` comes from `findLiveDecisions`. */
export async function draftConversation(
  served: ServedGate,
  key: string,
  { messages: sent, calls }: Excerpt,
  liveDecisions: Map<string, string>,
): Promise<ImportedConversation> {
  const hidden = hideInConversation(
    sent,
    calls.map(({ check }) => check),
    served.hide,
  );
  const messages: Message[] = [];
  const entries: ImportedEntry[] = [];
  let [from, read] = [0, 0];
  for (const call of calls) {
    const since = hidden.slice(read, call.after);
    const kept = lastMessages(since, TRANSCRIPT_BYTES);
    if (kept.length < since.length || kept[0]?.content !== since[0]?.content) from = messages.length;
    for (const message of kept) messages.push(message);
    read = call.after;
    const entry = await entryOf(served, key, call, liveDecisions.get(call.id));
    entries.push({ id: call.id, ...entry, from, end: messages.length });
  }
  return { messages: JSON.stringify(messages), entries };
}
