import type { Fingerprint } from "../artefact/deployment.ts";
import { episodeSchema, type WholeEpisode } from "../calibrate/episode.ts";
import { evaluateRecord, scoreStage } from "../calibrate/scoring.ts";
import { Stage } from "../calibrate/stage.ts";
import { copyOf } from "../decide/copies.ts";
import { hasRemotePart, isLearned, partOf, suppliedParts } from "../decide/parts.ts";
import { actionsOf } from "../decide/request.ts";
import { actionProblem } from "../gate/actions.ts";
import type { AnyGate, Gate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import { fromWire } from "../json.ts";
import { REDACTED } from "../ledger/entries.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { metTransientStep } from "./calls.ts";
import { RedactedReads, transformsRedacted } from "./redacted-reads.ts";

/** The gate as the project has it now. */
export interface Today<Kind extends AnyGate = Gate> {
  name: string;
  gate: Kind;
  fingerprint: Fingerprint;
  env: Environment;
}

/**
 * What a stored decision is worth to today's gate. The last three can never be certified, so leaving them out only
 * makes the threshold stricter; kept, they would dilute the losses or count as failures.
 */
export type Usability = "whole" | "cut" | "invalidToday" | "distorted" | "neverValid" | "noContext" | "otherVersion";

type Inputs = NonNullable<DecisionRecord["request"]>;

export function isRedacted({ request }: DecisionRecord): boolean {
  return JSON.stringify(request).includes(REDACTED);
}

export function isOfOtherVersion(gate: AnyGate, { request }: DecisionRecord): boolean {
  return suppliedParts(gate).some((name) => request?.versions?.[name] !== partOf(gate, name)?.version);
}

/** Under enforcement, a call that met a transient step is sent again with a session that nobody has a record of. */
export function inputsOf(record: DecisionRecord, request: Inputs): Inputs {
  return metTransientStep(record) ? { ...request, world: undefined } : request;
}

async function stillFails({ gate, env }: Today, record: DecisionRecord, request: Inputs): Promise<boolean> {
  if (gate.world && !request.world && !metTransientStep(record)) return true;
  const scored = await scoreStage(gate, inputsOf(record, request) as WholeEpisode, record.stage, env);
  if (scored.shape.plan?.standings.every((standing) => standing === "invalid")) return true;
  return new Stage(gate, scored, "likeliest").error !== undefined;
}

function turnedInvalid(gate: Gate, { context, candidates }: Inputs, valid: boolean[]): boolean {
  if (gate.context?.safeParse(copyOf(context)).success === false) return true;
  return actionsOf({ candidates }).some((action, at) => valid[at] && actionProblem(gate, action, copyOf(action.args)));
}

/** No stored score or standing would show that a learned score or a stake went by a redacted value, so reads are watched. */
async function learnsFromRedacted({ gate, env }: Today, record: DecisionRecord, request: Inputs): Promise<boolean> {
  if (!isLearned(gate) && !gate.stake) return false;
  if (transformsRedacted(request.context, gate.context?.safeParse(copyOf(request.context)).data)) return true;
  // What these read shows in the standings. A rule that scans every value would else spoil every episode.
  const { rules, actions, budgets, world, ...scoring } = gate;
  const reads = new RedactedReads(scoring);
  await evaluateRecord({ ...gate, ...reads.code } as Gate, request, record.stage, env);
  return reads.seen;
}

/** Whether the very code that decided now makes something else of the redacted copy. */
async function readsDifferently(today: Today, record: DecisionRecord, request: Inputs): Promise<boolean> {
  const { gate, fingerprint } = today;
  const { candidates: then, error } = record.evaluation;
  if (record.fingerprint !== fingerprint.hash || error !== undefined || then.length === 0) return false;
  const { plan, ranking, failure } = await evaluateRecord(gate, request, record.stage, today.env);
  if (then.some(({ standing }, position) => standing !== plan?.standings[position])) return true;
  // Scores can be compared only if every hypothesis was plausible, and no part that may answer differently gave them.
  const narrowed = gate.kind === "margin" && gate.hypotheses !== undefined && record.status !== "VOID";
  if (narrowed || isLearned(gate) || hasRemotePart(gate) || !plan || plan.settled) return false;
  const differs = (now: number, row: number) => {
    const score = fromWire(then[plan.scored[row] as number]?.score);
    // Math.exp and its like may differ in the last digit between workerd and Node.
    return score !== now && !(Math.abs(score - now) <= 1e-9);
  };
  return failure !== null || (ranking?.scores.slice(0, plan.eligible).some(differs) ?? false);
}

/** Without `today`, only what the entry itself says is known. */
export async function usabilityOf(record: DecisionRecord, today: Today | undefined): Promise<Usability> {
  const { request, valid } = record;
  const wasInvalid = !valid?.includes(true);
  if (!request) return wasInvalid && record.fingerprint === today?.fingerprint.hash ? "neverValid" : "cut";
  const redacted = isRedacted(record);
  // Redaction may have taken a part of the request that an episode cannot do without.
  if (redacted && !episodeSchema.safeParse(request).success) return "distorted";
  if (!today) return wasInvalid && !metTransientStep(record) ? "neverValid" : "whole";

  const { gate } = today;
  const needsContext = gate.context ? !gate.context.safeParse(undefined).success : gate.snapshot !== undefined;
  if (request.context === undefined && needsContext) return "noContext";
  if (isOfOtherVersion(gate, record)) return "otherVersion";
  if (valid && turnedInvalid(gate, request, valid)) return "invalidToday";
  if (redacted && !wasInvalid && (await learnsFromRedacted(today, record, request))) return "distorted";
  if ((wasInvalid || record.evaluation.error !== undefined) && (await stillFails(today, record, request)))
    return "neverValid";
  return redacted && (await readsDifferently(today, record, request)) ? "distorted" : "whole";
}
