import { calibrationFor, staleness } from "../artefact/calibration-for.ts";
import type { VerifiedArtefact } from "../artefact/verify.ts";
import { stratumName } from "../calibrate/load.ts";
import { evaluate } from "../decide/evaluate.ts";
import { hasRemotePart, misplacedField, partOf } from "../decide/parts.ts";
import { checkRequestSchema } from "../decide/request.ts";
import { respond } from "../decide/respond.ts";
import { findStep } from "../decide/steps.ts";
import { type Calibration, type CheckResponse, type EnforcementMode, NO_CALIBRATION } from "../decide/types.ts";
import type { Inputs } from "../episodes/distortion.ts";
import { containsRedacted, transformsRedacted } from "../episodes/redacted-transforms.ts";
import { type CurrentGate, isOfOtherVersion, isRedacted } from "../episodes/usability.ts";
import type { AnyGate } from "../gate/types.ts";
import { fromWire } from "../json.ts";
import { isRedactedText } from "../ledger/entries.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { RedactedReads } from "../reads/redacted.ts";
import { type Answer, answerBeforeControls, answerOf, isControl, isSameAnswer } from "./answers.ts";
import { withContext } from "./cases.ts";

/** Why a decision cannot be judged. */
export const OBSTACLES = {
  cut: "the inputs were too large for the ledger to keep",
  redacted: "the gate reads a value that the ledger redacted",
  outage: "storage, the snapshot or a remote part failed at the time, or a part was too slow",
  otherVersion: "the caller supplied results from a version that the gate no longer uses",
  noContext: "the ledger lacks the context that the gate now needs",
  noSession: "the gate now has a world, and the ledger lacks the session",
  drift: "a drift alarm had raised the threshold, under a different calibration",
  failsNow: "a remote part failed just now, or a part was too slow",
  unrepeatable: "the same code or remote part now answers differently, as with a clock or a random number",
  unknownReason: "a newer release of margingate recorded a reason code that this release does not know",
} as const;
export type Obstacle = keyof typeof OBSTACLES;

export type Judgement =
  | { result: "unchanged" }
  | { result: "changed"; before: Answer; after: Answer; error?: string }
  | { result: "unjudged"; why: Obstacle };

/** Whether something outside the gate failed. Such a failure says nothing about the gate's code. */
function isOutage(gate: AnyGate, { reasonCode, evaluation }: CheckResponse): boolean {
  if (reasonCode === "STORAGE_UNAVAILABLE" || reasonCode === "COMPONENT_TIMEOUT") return true;
  if (reasonCode !== "COMPONENT_FAILED") return false;
  const part = evaluation.error?.split(":", 1)[0];
  if (part === "hypotheses" || part === "model" || part === "validator") return partOf(gate, part)?.kind === "remote";
  return part === "snapshot";
}

function missingFrom(gate: AnyGate, record: DecisionRecord, request: Inputs): Obstacle | undefined {
  if (isOutage(gate, record)) return "outage";
  if (isOfOtherVersion(gate, record) || misplacedField(gate, request)) return "otherVersion";
  if (gate.snapshot && request.context === undefined) return "noContext";
  const sawNoSession = !request.world && record.reasonCode !== "UNKNOWN_SESSION";
  const metContext = record.reasonCode !== "INVALID_CONTEXT";
  return gate.world && request.session !== undefined && sawNoSession && metContext ? "noSession" : undefined;
}

/** Whether redaction may have changed the answer in a way that tracking reads cannot see, such as in a schema. */
function isDistorted(gate: AnyGate, record: DecisionRecord, request: Inputs, now: CheckResponse): boolean {
  const { evaluation } = now;
  if (evaluation.error !== undefined || record.evaluation.error !== undefined || hasRemotePart(gate)) return true;
  if (transformsRedacted(gate.context, request.context)) return true;
  return request.candidates.some(({ name, args }, position) => {
    const isValid = evaluation.candidates[position]?.standing !== "invalid";
    return isRedactedText(name) || (isValid !== record.valid?.[position] && containsRedacted(args));
  });
}

function usedScore({ status, evaluation }: CheckResponse): boolean {
  return (
    status !== "VOID" && evaluation.candidates.some(({ standing, score }) => standing === "eligible" && score !== null)
  );
}

function scoresDiffer({ evaluation: then }: CheckResponse, { evaluation: now }: CheckResponse): boolean {
  return then.candidates.some(({ score }, position) => {
    const again = now.candidates[position]?.score ?? null;
    return score !== null && again !== null && fromWire(score) !== again;
  });
}

export interface Rejudge {
  /** Why the worker would not use the artefact; null if it would, or there is none. */
  stale: string | null;
  /** Call it concurrently only if the gate has a remote part. */
  judge(stored: DecisionRecord): Promise<Judgement>;
}

/**
 * Decides recorded checks again with the current gate, using the recorded context, session and drift state. The
 * thresholds of a stale artefact are still used, because otherwise any edit would make every decision VOID.
 */
export function rejudging(today: CurrentGate<AnyGate>, given: VerifiedArtefact | null, time: number): Rejudge {
  const { gate, fingerprint, env } = today;
  const artefact = gate.kind === "rule" ? null : given;
  const reads = new RedactedReads(gate);

  async function judge(stored: DecisionRecord): Promise<Judgement> {
    const { request } = stored;
    const unjudged = (why: Obstacle): Judgement => ({ result: "unjudged", why });
    if (!request) return unjudged("cut");
    if (stored.imported) return judgeImported(stored, request);
    if (!findStep(stored.reasonCode)) return unjudged("unknownReason");
    const controlled = isControl(stored.reasonCode);
    const before = controlled ? answerBeforeControls(gate, stored) : answerOf(stored);
    const record = { ...stored, reasonCode: before.reasonCode };
    const redacted = isRedacted(record);
    if (redacted && !checkRequestSchema.loose().safeParse(request).success) return unjudged("redacted");
    const missing = missingFrom(gate, record, request);
    if (missing) return unjudged(missing);

    reads.seen = false;
    // A control's answer is about the candidate that the mode would have let run.
    const mode = controlled ? record.evaluation.enforcement : "enforce";
    const now = await decide(redacted ? reads.code : gate, record, request, mode);
    const after = answerOf(now);
    const isSame = isSameAnswer(before, controlled ? answerBeforeControls(gate, now) : after);
    const sameCode = record.fingerprint === fingerprint.hash;
    const sameArtefact = record.evaluation.artefact === (artefact?.id ?? null);
    if (sameCode && sameArtefact && isSame) return { result: "unchanged" };

    if (redacted && (reads.seen || isDistorted(gate, record, request, now))) return unjudged("redacted");
    if (isOutage(gate, now)) return unjudged("failsNow");
    const metThreshold = usedScore(record) && usedScore(now);
    if (record.status === "DEGRADED" && metThreshold && !isCalibrationOf(record)) return unjudged("drift");
    if (isSame) return { result: "unchanged" };
    if (gate.snapshot && after.reasonCode === "INVALID_CONTEXT") return unjudged("noContext");
    const isNoise = sameCode || (metThreshold && hasRemotePart(gate) && scoresDiffer(record, now));
    if (sameArtefact && isNoise) return unjudged("unrepeatable");
    return { result: "changed", before, after, error: now.evaluation.error };
  }

  /** An imported call ran unchecked, so any answer but PASS is a change. */
  async function judgeImported(record: DecisionRecord, request: Inputs): Promise<Judgement> {
    const unjudged = (why: Obstacle): Judgement => ({ result: "unjudged", why });
    const missing = gate.world ? "noSession" : missingFrom(gate, record, request);
    if (missing) return unjudged(missing);
    const redacted = isRedacted(record);
    reads.seen = false;
    const now = await decide(redacted ? reads.code : gate, record, request, "enforce");
    if (now.reasonCode === "INVALID_CONTEXT") return unjudged("noContext");
    if (redacted && (reads.seen || isDistorted(gate, record, request, now))) return unjudged("redacted");
    if (isOutage(gate, now)) return unjudged("failsNow");
    if (now.decision === "PASS") return { result: "unchanged" };
    const before = { decision: "PASS", reasonCode: "IMPORTED" } as const;
    return { result: "changed", before, after: answerOf(now), error: now.evaluation.error };
  }

  /** A doer that was not calibrated again keeps its thresholds, and its latch, in a later artefact. */
  function isCalibrationOf({ doer, evaluation }: DecisionRecord): boolean {
    const stratum = artefact?.strata[stratumName(artefact.risk, doer)];
    return [artefact?.id, stratum?.feasible && stratum.source?.artefact].includes(evaluation.artefact ?? "");
  }

  function calibrationOf(record: DecisionRecord): Calibration {
    if (!artefact || gate.kind === "rule") return NO_CALIBRATION;
    // A decision that was VOID under this same artefact must not become certified just because staleness is ignored.
    if (record.status === "VOID" && record.evaluation.artefact === artefact.id) {
      return calibrationFor(artefact, { ...today, gate }, record.doer, time).calibration;
    }
    const stratum = artefact.strata[stratumName(artefact.risk, record.doer)];
    return stratum?.feasible ? { thresholds: stratum, artefact: artefact.id } : NO_CALIBRATION;
  }

  async function decide(
    gate: AnyGate,
    record: DecisionRecord,
    { world, ...request }: Inputs,
    enforcement: EnforcementMode,
  ): Promise<CheckResponse> {
    const options = { env, session: world };
    const findings = await evaluate(withContext(gate, request.context), request, calibrationOf(record), options);
    const latched = record.status === "DEGRADED" && isCalibrationOf(record);
    const lambdaOnline = record.evaluation.threshold === null ? undefined : fromWire(record.evaluation.threshold);
    return respond(findings, { enforcement, latched, lambdaOnline }, record.id);
  }

  return { judge, stale: artefact && gate.kind !== "rule" ? staleness(artefact, { ...today, gate }, time) : null };
}
