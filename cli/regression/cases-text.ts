import { isFallback } from "../../core/regression/cases.ts";
import { count } from "../format.ts";
import { casesFile } from "../project/layout.ts";
import type { CaseResult, GateResult } from "./run-cases.ts";

export type Totals = Record<CaseResult["result"], number>;

export function totalsOf(cases: CaseResult[]): Totals {
  const totals = { passed: 0, failed: 0, skipped: 0 };
  for (const { result } of cases) totals[result]++;
  return totals;
}

const placeOf = (gate: string, { name, line }: CaseResult) => `${JSON.stringify(name)} (${casesFile(gate)}:${line})`;
const rounded = (value: number) => Number(value.toPrecision(4));

function describeFailure(gate: string, failed: CaseResult): string[] {
  const { expected, actual } = failed;
  if (!actual) return [];
  const answer = ({ decision, reasonCode, candidate }: typeof expected | typeof actual) =>
    [decision, reasonCode, expected.candidate !== undefined && `candidate ${candidate}`].filter(Boolean).join(", ");
  const { objections, score, threshold, error, whyVoid } = actual;
  const details = [
    `expected ${answer(expected)}`,
    `got      ${answer(actual)}`,
    ...(whyVoid ? [`The gate is VOID: ${whyVoid}.`] : []),
    ...objections
      .filter(({ reasonCode }) => reasonCode !== "CALIBRATION_VOID")
      .map(({ reasonCode, name, message }) => `${reasonCode}${name ? ` "${name}"` : ""}: ${message}`),
    ...(score !== null && threshold !== null ? [`score ${rounded(score)}, threshold ${rounded(threshold)}`] : []),
    ...(error ? [error] : []),
  ];
  return [`  FAILED ${placeOf(gate, failed)}`, ...details.map((detail) => `    ${detail.replaceAll("\n", " ")}`)];
}

export function describeResults(results: GateResult[]): string {
  const lines = results.flatMap(({ gate, cases }) => {
    const { passed, failed, skipped } = totalsOf(cases);
    const parts = [
      `${passed} of ${count(cases.length, "case")} passed`,
      failed > 0 && `${failed} failed`,
      skipped > 0 && `${skipped} skipped until the gate is calibrated`,
    ];
    const failures = cases.filter(({ result }) => result === "failed");
    return [`${gate}: ${parts.filter(Boolean).join(", ")}`, ...failures.flatMap((each) => describeFailure(gate, each))];
  });
  return lines.join("\n");
}

/** Warns of cases that pass only because the gate failed or is VOID, which their author may not have meant. */
export function caseWarnings({ gate, cases }: GateResult): string[] {
  return cases.flatMap((each) => {
    const { result, expected, actual } = each;
    if (result !== "passed" || expected.reasonCode || !actual || !isFallback(actual.reasonCode)) return [];
    const cause = actual.whyVoid ?? actual.error ?? actual.objections[0]?.message;
    return `${placeOf(gate, each)} passes only by ${actual.reasonCode} (${cause}). Give it a reasonCode.`;
  });
}
