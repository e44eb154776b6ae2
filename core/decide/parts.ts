import type { AnyGate } from "../gate/types.ts";
import type { CheckRequest } from "./request.ts";

// Which of a gate's parts run elsewhere, and which of a request's fields carry their results.

export type PartName = keyof NonNullable<CheckRequest["versions"]>;

export const PART_NAMES: readonly PartName[] = ["hypotheses", "model", "validator"];

export function partOf(gate: AnyGate, name: PartName): { kind: string; version: string } | undefined {
  return name !== "validator" ? gate[name] : gate.kind === "score" ? gate.validator : undefined;
}

export function hasRemotePart(gate: AnyGate): boolean {
  return PART_NAMES.some((name) => partOf(gate, name)?.kind === "remote");
}

export function suppliedParts(gate: AnyGate): PartName[] {
  return PART_NAMES.filter((name) => partOf(gate, name)?.kind === "supplied");
}

/** The request's fields that carry a part's results. */
export function suppliedFields(request: CheckRequest): { field: string; part: PartName }[] {
  const fields: { field: string; part: PartName }[] = [];
  if (request.hypotheses) fields.push({ field: "hypotheses", part: "hypotheses" });
  if (request.predictions) fields.push({ field: "predictions", part: "model" });
  if (request.probePredictions) fields.push({ field: "probePredictions", part: "model" });
  const scored = request.candidates.findIndex((candidate) => candidate.score !== undefined);
  if (scored >= 0) fields.push({ field: `candidates.${scored}.score`, part: "validator" });
  return fields;
}

/** The first field of the request that supplies results for a part that the gate does not declare as `supplied`. */
export function misplacedField(gate: AnyGate, request: CheckRequest): string | undefined {
  return suppliedFields(request).find(({ part }) => partOf(gate, part)?.kind !== "supplied")?.field;
}

/** For a recorded call: supplied results that give no version are assumed to have the gate's current version. */
export function withSuppliedVersions<Request extends CheckRequest>(gate: AnyGate, request: Request): Request {
  const own = suppliedFields(request).map(({ part }) => [part, partOf(gate, part)?.version]);
  return own.length > 0 ? { ...request, versions: { ...Object.fromEntries(own), ...request.versions } } : request;
}
