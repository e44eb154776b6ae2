import { calibrationFor } from "../../core/artefact/calibration-for.ts";
import type { Objection } from "../../core/decide/steps.ts";
import type { CheckResponse, Thresholds } from "../../core/decide/types.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import type { Environment } from "../../core/gate/values.ts";
import { answerCase, type Case, type Expectation, meets } from "../../core/regression/cases.ts";
import type { LoadedGate } from "../bundle/load.ts";
import type { Located } from "../input/json-lines.ts";
import { type ArtefactOnDisk, ownArtefact } from "../project/artefacts.ts";

export interface CaseResult {
  name: string;
  line: number;
  result: "passed" | "failed" | "skipped";
  expected: Expectation;
  actual?: Pick<CheckResponse, "decision" | "reasonCode" | "candidate" | "status"> & {
    score: number | null;
    threshold: number | null;
    objections: Objection[];
    error?: string;
    /** Set if the gate gave this answer because it has no usable calibration. */
    whyVoid?: string;
  };
}

export interface GateResult {
  gate: string;
  cases: CaseResult[];
}

function thresholdsFor(
  disk: ArtefactOnDisk,
  { gate, ...loaded }: LoadedGate<AnyGate>,
  doer: string | undefined,
): { thresholds: Thresholds | null; why?: string } {
  if (gate.kind === "rule") return { thresholds: null };
  if (!disk.artefact) return { thresholds: null, why: disk.why };
  const { thresholds, voided } = calibrationFor(disk.artefact, { ...loaded, gate }, doer, Date.now()).calibration;
  return { thresholds, why: voided?.why };
}

export async function runCases(
  dir: string,
  loaded: LoadedGate<AnyGate>,
  cases: Located<Case>[],
  env: Environment,
): Promise<GateResult> {
  const disk = await ownArtefact(dir, loaded.name);
  const results: CaseResult[] = [];
  for (const { value: each, line } of cases) {
    const { name, expect: expected } = each;
    // Skip only if the artefact is missing. With a stale one the case must run, as the gate would be deployed as VOID.
    if (each.needsCalibration && loaded.gate.kind !== "rule" && !disk.artefact && disk.missing) {
      results.push({ name, line, result: "skipped", expected });
      continue;
    }
    const { thresholds, why } = thresholdsFor(disk, loaded, each.check.doer);
    const answer = await answerCase(loaded.gate, each, thresholds, env);
    const { decision, reasonCode, candidate, status, evaluation } = answer;
    const { score, threshold, objections, error } = evaluation;
    const whyVoid = reasonCode === "CALIBRATION_VOID" ? (why ?? evaluation.whyVoid) : undefined;
    const actual = { decision, reasonCode, candidate, status, score, threshold, objections, error, whyVoid };
    results.push({ name, line, result: meets(answer, expected) ? "passed" : "failed", expected, actual });
  }
  return { gate: loaded.name, cases: results };
}
