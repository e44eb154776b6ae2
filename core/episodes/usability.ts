import type { Fingerprint } from "../artefact/deployment.ts";
import { episodeSchema, type WholeEpisode } from "../calibrate/episode.ts";
import { scoreStage } from "../calibrate/scoring.ts";
import { Stage } from "../calibrate/stage.ts";
import { partOf, suppliedParts } from "../decide/parts.ts";
import type { AnyGate, Gate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { metTransientStep } from "./calls.ts";
import { differsFromStored, type Inputs, redactedReads } from "./distortion.ts";
import { containsRedacted } from "./redacted-transforms.ts";
import { needsContext, turnedInvalid } from "./stored-inputs.ts";

/** The gate as the project has it now. */
export interface CurrentGate<Kind extends AnyGate = Gate> {
  name: string;
  gate: Kind;
  fingerprint: Fingerprint;
  env: Environment;
}

/**
 * How calibration can use a stored decision. "whole" is scored normally, and the next three count as losses. The last
 * three can never be certified, so they are left out, which only makes the threshold stricter.
 */
export type Usability = "whole" | "cut" | "invalidToday" | "distorted" | "neverValid" | "noContext" | "otherVersion";

export function isRedacted({ request }: DecisionRecord): boolean {
  return containsRedacted(request);
}

export function isOfOtherVersion(gate: AnyGate, { request }: DecisionRecord): boolean {
  return suppliedParts(gate).some((name) => request?.versions?.[name] !== partOf(gate, name)?.version);
}

/**
 * Drops the session after a transient refusal: under enforcement, the call is retried with a state that is not
 * recorded.
 */
export function inputsOf(record: DecisionRecord, request: Inputs): Inputs {
  return metTransientStep(record) ? { ...request, world: undefined } : request;
}

async function stillFails({ gate, env }: CurrentGate, record: DecisionRecord, request: Inputs): Promise<boolean> {
  if (gate.world && !request.world && !metTransientStep(record)) return true;
  const scored = await scoreStage(gate, inputsOf(record, request) as WholeEpisode, record.stage, env);
  if (scored.shape.plan?.standings.every((standing) => standing === "invalid")) return true;
  return new Stage(gate, scored, "likeliest").error !== undefined;
}

/** Without `today`, it uses only the entry itself. `isAmended` means that evidence has changed the stored inputs. */
export async function usabilityOf(
  record: DecisionRecord,
  today: CurrentGate | undefined,
  isAmended = false,
): Promise<Usability> {
  const { request, valid } = record;
  const wasInvalid = !valid?.includes(true);
  // A call that was imported without its context was invalid only for that.
  if (!request)
    return wasInvalid && !record.imported && record.fingerprint === today?.fingerprint.hash ? "neverValid" : "cut";
  const redacted = isRedacted(record);
  // Redaction may have taken a part of the request that an episode cannot do without.
  if (redacted && !episodeSchema.safeParse(request).success) return "distorted";
  if (!today) return wasInvalid && !record.imported && !metTransientStep(record) ? "neverValid" : "whole";

  const { gate, env, fingerprint } = today;
  if (request.context === undefined && needsContext(gate)) return "noContext";
  if (isOfOtherVersion(gate, record)) return "otherVersion";
  if (valid && turnedInvalid(gate, request, valid)) return "invalidToday";
  const fails = (wasInvalid || record.evaluation.error !== undefined) && (await stillFails(today, record, request));
  if (!redacted || (fails && wasInvalid)) return fails ? "neverValid" : "whole";
  const reads = await redactedReads(gate, inputsOf(record, request), record.stage, env);
  if (reads.unverifiable) return "distorted";
  if (fails) return "neverValid";
  const isEdited = isAmended || record.imported === true || record.fingerprint !== fingerprint.hash;
  return (await differsFromStored(gate, record, request, env, { isEdited, reads })) ? "distorted" : "whole";
}
