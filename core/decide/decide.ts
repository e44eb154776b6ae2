import { z } from "zod";
import { withoutOfCertified } from "../controls/apply.ts";
import { isCounted } from "../controls/costs.ts";
import { withoutStorage } from "../controls/in-process.ts";
import { describeIssue } from "../errors.ts";
import type { AnyGate } from "../gate/types.ts";
import { fromWire } from "../json.ts";
import { type LearnedModel, learnedModelSchema } from "../learned/model.ts";
import { scorerOf } from "../scorers/index.ts";
import { isCalibratedFor } from "./calibrated-for.ts";
import { evaluate, noFindings } from "./evaluate.ts";
import { misplacedField } from "./parts.ts";
import { type CheckRequest, checkRequestSchema } from "./request.ts";
import { respond } from "./respond.ts";
import type { RunOptions } from "./run.ts";
import { objection } from "./steps.ts";
import { type Calibration, type CheckResponse, type LiveState, NO_CALIBRATION, type Thresholds } from "./types.ts";

export interface DecideOptions extends RunOptions {
  /** Decide as if no budget or attempt had been used. By default, a call that they would count gets ASK. */
  assumeUnused?: boolean;
}

const requestSchema = z.compile(checkRequestSchema);
const AT_REST: LiveState = { enforcement: "enforce", latched: false };

function none(why: string, readiness: "STALE" | "INSUFFICIENT_SAMPLES" = "INSUFFICIENT_SAMPLES"): Calibration {
  return { thresholds: null, artefact: null, voided: { readiness, why } };
}

const wellFormed = new WeakSet<LearnedModel>();

function isModel(given: LearnedModel | undefined): boolean {
  if (!given) return false;
  return wellFormed.has(given) || (learnedModelSchema.safeParse(given).success && wellFormed.add(given).has(given));
}

/** Null if the thresholds are malformed. */
function actionThresholds(given: unknown): NonNullable<Thresholds["byAction"]> | null {
  if (!Array.isArray(given)) return null;
  const read = given.map((own) => ({
    name: own?.name,
    lambda: fromWire(own?.lambda),
    firstStageOnly: Boolean(own?.firstStageOnly),
  }));
  return read.every(({ name, lambda }) => typeof name === "string" && !Number.isNaN(lambda)) ? read : null;
}

function calibrationOf(gate: AnyGate, doer: string | undefined, given: Thresholds | null | undefined): Calibration {
  if (gate.kind === "rule") return NO_CALIBRATION;
  if (!given || given.feasible === false) return none("there is no feasible calibration");
  // The stratum may have been parsed from JSON, where infinities are strings.
  const lambda = fromWire(given.lambda);
  const tau = given.tau === undefined ? Infinity : fromWire(given.tau);
  const tauOod = given.tauOod === undefined ? Infinity : fromWire(given.tauOod);
  if (Number.isNaN(lambda) || Number.isNaN(tau) || Number.isNaN(tauOod)) {
    return none("lambda, tau and tauOod must be numbers");
  }
  const { probing, per, weights, actions, learned, calibratedFor, source } = given;
  if (actions !== undefined && !Array.isArray(actions)) return none("actions must be a list of names");
  const byAction = given.byAction === undefined ? undefined : actionThresholds(given.byAction);
  if (byAction === null) return none("byAction must be a list of names, each with its lambda");
  if (scorerOf(gate).isFitted && !isModel(learned))
    return none(
      "the gate's score is learned, but these thresholds contain no fitted model. Pass the thresholds from calibrate() or loadCalibration()",
    );
  if (source?.expiresAt && !(Date.now() < Date.parse(source.expiresAt))) {
    return none(`the calibration expired at ${source.expiresAt}`, "STALE");
  }
  const thresholds = { lambda, tau, tauOod, probing, per, weights, actions, byAction, learned };
  const isVerified = calibratedFor && isCalibratedFor(calibratedFor, gate, doer, thresholds);
  return { thresholds, isVerified, artefact: source?.artefact ?? null };
}

function malformed(gate: AnyGate, calibration: Calibration, detail: string): CheckResponse {
  const findings = noFindings(gate, { candidates: [] }, calibration);
  findings.obstacle = "INVALID_REQUEST";
  findings.failure = { objection: objection(findings.obstacle), detail };
  return respond(findings, AT_REST, crypto.randomUUID());
}

/**
 * Decides one check in process, with no storage. Any failure gives ASK, with the cause in `evaluation.error`.
 * For `thresholds`, pass the doer's entry from `loadCalibration`, and do not modify it. A pass has a `bound` only if
 * the entry is unmodified and was calibrated for this gate and doer. Thresholds that you write yourself, as `{lambda,
 * tau?, tauOod?}`, give decisions without a `bound`. A gate that has only rules needs no thresholds.
 */
export async function decide(
  gate: AnyGate,
  request: CheckRequest,
  thresholds?: Thresholds | null,
  options?: DecideOptions,
): Promise<CheckResponse> {
  const parsed = requestSchema.safeParse(request);
  const calibration = calibrationOf(gate, parsed.data?.doer, thresholds);
  if (!parsed.success) return malformed(gate, calibration, describeIssue(parsed.error));
  const misplaced = misplacedField(gate, parsed.data);
  if (misplaced)
    return malformed(gate, calibration, `${misplaced}: this gate runs that part itself, so leave the field out`);
  const findings = await evaluate(
    gate,
    parsed.data,
    calibration,
    options && { env: options.env, session: options.session },
  );
  const answer = respond(findings, AT_REST, crypto.randomUUID());
  return isCounted(gate)
    ? withoutStorage(findings, withoutOfCertified(answer), options?.assumeUnused === true)
    : answer;
}
