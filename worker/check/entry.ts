import { type ActionDigests, digestsOf, metadataDigest } from "../../core/calls/digests.ts";
import { type Findings, monitoredValue, reachedThreshold } from "../../core/decide/evaluate.ts";
import { actionsOf, type CheckRequest } from "../../core/decide/request.ts";
import type { CheckResponse, Evaluation } from "../../core/decide/types.ts";
import { sha256HexSync } from "../../core/hash.ts";
import { toJson, wireNumber } from "../../core/json.ts";
import { keptTranscript } from "../../core/ledger/conversation.ts";
import { ruleOf } from "../../core/ledger/counted.ts";
import { type DecisionBody, type DecisionHead, LEDGER_FORMAT } from "../../core/ledger/entries.ts";
import { withoutQuotes } from "../../core/ledger/redact.ts";
import { LIMITS } from "../../core/limits.ts";
import type { SessionView } from "../../core/world/types.ts";
import type { EntryTexts } from "../objects/protocol.ts";
import type { ServedGate } from "../served-gate.ts";

/** The fields of a ledger entry that come from neither the request nor the answer. */
export type Provenance = Pick<
  DecisionHead,
  | "nonce"
  | "late"
  | "calledAt"
  | "key"
  | "doer"
  | "parent"
  | "resent"
  | "renews"
  | "passedAs"
  | "repeats"
  | "watch"
  | "certified"
  | "traceId"
  | "callId"
  | "turn"
  | "group"
  | "callDigest"
> &
  Pick<DecisionBody, "lacksEvidence">;

/**
 * A digest that tells apart calls that share an id. It covers only what the ledger stores, so it cannot reveal a
 * redacted value. If nothing was redacted, the actions' digests are pushed to `known`, to avoid hashing them again.
 */
export function callDigestOf({ hide }: ServedGate, request: CheckRequest, known: ActionDigests[]): string {
  const { candidates, metadata, incidental } = request;
  const kept = hide({ candidates, metadata });
  const ofKept = actionsOf(kept).map((action) => digestsOf(action, incidental));
  if (kept.candidates === candidates) known.push(...ofKept);
  const digests = ofKept.map(({ approval }) => approval);
  const all = digests.sort().join() + (metadataDigest(kept) ?? "");
  return (all === digests[0] ? all : sha256HexSync(all)).slice(0, 16);
}

const encoder = new TextEncoder();

function fits(text: string): boolean {
  const limit = LIMITS.storedInputBytes;
  return 3 * text.length <= limit || (text.length <= limit && encoder.encode(text).length <= limit);
}

/** Serialises an evaluation, dropping the bulkiest details until it fits. */
function storedEvaluation(evaluation: Evaluation, whole = toJson(evaluation)): string {
  if (fits(whole)) return whole;
  const candidates = evaluation.candidates.map(({ margins: _, bindings: __, ...rest }) => rest);
  const brief = { ...evaluation, plausible: [], candidates, error: evaluation.error?.slice(0, 1000) };
  const shorter = toJson(brief);
  if (fits(shorter)) return shorter;
  const hazardGate = brief.hazardGate && { ...brief.hazardGate, prophecies: [] };
  const objections = brief.objections.map((objection) => ({ ...objection, message: objection.message.slice(0, 1000) }));
  return toJson({ ...brief, candidates: [], hazardGate, objections });
}

/** Serialises `fields`, and splices in an evaluation that is already JSON. */
export function withEvaluation(fields: object, evaluation: string): string {
  return `${toJson(fields).slice(0, -1)},"evaluation":${evaluation}}`;
}

function storedInputs(kept: CheckRequest, candidate: number): string {
  const text = toJson(kept);
  if (fits(text)) return `"request":${text}`;
  const { name, args = {} } = kept.candidates[candidate] ?? {};
  const subject = toJson({ name, args });
  const metadata = kept.metadata ? `,"metadata":${toJson(kept.metadata)}` : "";
  return `"request":null,"cut":"${sha256HexSync(text)}"${metadata}${fits(subject) && name ? `,"subject":${subject}` : ""}`;
}

/** The gate's inputs, without the token and the other fields that only control approvals and retries. */
function inputsOf(request: CheckRequest, context: unknown, world: SessionView | undefined) {
  return {
    ...request,
    gate: undefined,
    overrideToken: undefined,
    askOn: undefined,
    resumed: undefined,
    renews: undefined,
    incidental: undefined,
    transcript: undefined,
    context,
    world,
  };
}

/** Masks the answer, which may quote the check. An exception may quote anything, such as a remote part's address. */
function storedAnswer({ gate, mask }: ServedGate, answer: CheckResponse, hidesInputs: boolean): CheckResponse {
  const redacts = hidesInputs || gate.audit.redact.length > 0;
  if (!redacts && answer.evaluation.error === undefined) return answer;
  const { feedback, evaluation } = redacts ? withoutQuotes(answer) : answer;
  return { ...answer, feedback: mask(feedback), evaluation: mask(evaluation) };
}

/** Builds the head and body of a decision's ledger entry. `evaluationText` is the answer's evaluation as JSON. */
export function draftEntry(
  served: ServedGate,
  provenance: Provenance,
  findings: Findings,
  world: SessionView | undefined,
  answer: CheckResponse,
  evaluationText: string,
): EntryTexts {
  const { request, context, actions, plan } = findings;
  const sent = inputsOf(request, context, world);
  const kept = served.hide(sent);
  const monitored = monitoredValue(findings);
  const stored = storedAnswer(served, answer, kept !== sent);
  const { decision, verdict, reasonCode, status, probe, bound, overrideable, override } = stored;
  const { nonce, late, key, doer, parent, resent, renews, repeats, watch, certified, traceId } = provenance;
  const { callId, turn, group, callDigest, calledAt, passedAs } = provenance;
  const { session, actor } = request;
  const candidate = stored.candidate ?? 0;
  // Fields are named one by one: spreading them costs as much as deciding the check.
  const head: DecisionHead = {
    format: LEDGER_FORMAT,
    kind: "decision",
    nonce,
    late,
    calledAt,
    key,
    doer,
    parent,
    resent,
    renews,
    passedAs,
    repeats,
    watch,
    certified,
    callId,
    turn,
    group,
    callDigest,
    session,
    actor,
    traceId,
    decision,
    verdict,
    reasonCode,
    reached: reachedThreshold(findings) && reasonCode !== "STORAGE_UNAVAILABLE" && reasonCode !== "HALTED",
    status,
    candidate,
    candidates: actions.length,
    probe: probe?.name,
    action: kept.candidates[certified ?? candidate]?.name,
    rule: ruleOf(reasonCode, stored.evaluation.objections),
    score: monitored === null ? undefined : wireNumber(monitored),
  };
  // Feedback quotes a validation message, which may list every key of a huge argument.
  const feedback = stored.feedback.slice(0, LIMITS.storedInputBytes / 4);
  const response: Omit<DecisionBody["response"], "evaluation"> = {
    decision,
    verdict,
    reasonCode,
    status,
    candidate,
    probe,
    bound,
    overrideable,
    override,
    feedback,
  };
  const rest: Pick<DecisionBody, "lacksEvidence" | "fingerprint" | "valid" | "transcript"> = {
    lacksEvidence: provenance.lacksEvidence,
    fingerprint: served.fingerprint.hash,
    valid: plan?.standings.map((standing) => standing !== "invalid") ?? null,
    transcript: request.transcript && keptTranscript(request.transcript, sent, served.hide),
  };
  // The large parts were already serialised to measure them, so splice that text in.
  const inputs = storedInputs(kept, candidate);
  const answered = withEvaluation(
    response,
    storedEvaluation(stored.evaluation, stored === answer ? evaluationText : undefined),
  );
  return { head: JSON.stringify(head), body: `${JSON.stringify(rest).slice(0, -1)},${inputs},"response":${answered}}` };
}
