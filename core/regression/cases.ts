import { z } from "zod";
import { decide } from "../decide/decide.ts";
import { misplacedField } from "../decide/parts.ts";
import { checkRequestSchema } from "../decide/request.ts";
import { DECISIONS, REASON_CODES, type ReasonCode, stepOf } from "../decide/steps.ts";
import type { CheckResponse, Thresholds } from "../decide/types.ts";
import { describeIssue, MargingateError } from "../errors.ts";
import type { AnyGate } from "../gate/types.ts";
import type { Environment } from "../gate/values.ts";
import { sessionViewSchema } from "../world/types.ts";

const caseSchema = z.strictObject({
  name: z.string().trim().min(1),
  check: checkRequestSchema,
  /** For a gate with a `world`. */
  session: sessionViewSchema
    .extend({ inFlight: z.array(sessionViewSchema.shape.inFlight.unwrap().element.strict()).default([]) })
    .strict()
    .optional(),
  /** If true, the case is skipped until the gate has an artefact. */
  needsCalibration: z.boolean().default(false),
  expect: z.strictObject({
    decision: z.enum(DECISIONS),
    reasonCode: z.enum(REASON_CODES).optional(),
    /** The position of the candidate that the decision is about. */
    candidate: z.int().min(0).optional(),
  }),
});

/** A check, and the answer that it should get. */
export type Case = z.infer<typeof caseSchema>;
export type Expectation = Case["expect"];

function problemWith({ check, session }: Case, name: string, gate: AnyGate): string | undefined {
  if ((check.gate ?? name) !== name) return `check.gate: this file is for "${name}", not "${check.gate}"`;
  if (check.overrideToken !== undefined)
    return "check.overrideToken: only a worker can check a token, so leave the field out";
  if (session && !gate.world) return "session: this gate has no world, so leave the field out";
  const misplaced = misplacedField(gate, check);
  return misplaced && `check.${misplaced}: this gate runs that part itself, so leave the field out`;
}

export function readCase(given: unknown, name: string, gate: AnyGate): Case {
  const { data, error } = caseSchema.safeParse(given);
  // A misspelt field is reported as both unknown and missing. The unknown spelling is the more useful error.
  error?.issues.sort((a, b) => Number(b.code === "unrecognized_keys") - Number(a.code === "unrecognized_keys"));
  const problem = error ? describeIssue(error) : problemWith(data, name, gate);
  if (problem) throw new MargingateError("InvalidArgument", problem);
  return data as Case;
}

/** The gate, with its snapshot replaced by a given or recorded context. */
export function withContext(gate: AnyGate, context: unknown): AnyGate {
  return gate.snapshot && context !== undefined ? { ...gate, snapshot: () => context } : gate;
}

export function answerCase(
  gate: AnyGate,
  { check, session }: Case,
  thresholds: Thresholds | null,
  env: Environment,
): Promise<CheckResponse> {
  return decide(withContext(gate, check.context), check, thresholds, { env, session, assumeUnused: true });
}

export function meets(answer: CheckResponse, expected: Expectation): boolean {
  const { decision, reasonCode = answer.reasonCode, candidate = answer.candidate } = expected;
  return answer.decision === decision && answer.reasonCode === reasonCode && answer.candidate === candidate;
}

/** Whether this reason means that something failed. A case that expects only ASK can then pass by accident. */
export function isFallback(reasonCode: ReasonCode): boolean {
  const others: ReasonCode[] = ["INVALID_ACTION", "CALIBRATION_VOID"];
  return stepOf(reasonCode, "input").phase === "input" || others.includes(reasonCode);
}
