import { type Criteria, shortfall, withholding } from "./ending.ts";
import type { Findings } from "./evaluate.ts";
import { objection } from "./steps.ts";
import type { CandidateEvaluation } from "./types.ts";

function addMargins(evaluation: CandidateEvaluation, { gate, ranking, measured }: Findings, row: number): void {
  if (!ranking || !measured) return;
  evaluation.score = ranking.scores[row] as number;
  if (gate.kind === "score") return;
  const { grid, plausible } = measured;
  const columns = plausible.length;
  const margins = grid.margins.slice(row * columns, (row + 1) * columns);
  const bindings = new Array<string>(columns);
  let worst = 0;
  for (let column = 0; column < columns; column++) {
    bindings[column] = gate.spec[grid.bindings[row * columns + column] as number]?.name as string;
    if ((margins[column] as number) < (margins[worst] as number)) worst = column;
  }
  evaluation.margins = margins;
  evaluation.bindings = bindings;
  evaluation.binding = bindings[worst];
}

/** Each candidate's margins, and every step that objects to it, whether or not an earlier one already did. */
export function describeCandidates(findings: Findings, criteria: Criteria | null): CandidateEvaluation[] {
  const { gate, names, candidates, plan, failure, obstacle, ranking } = findings;
  const evaluations = candidates.map(
    ({ standing, objections }): CandidateEvaluation => ({ standing, score: null, objections: [...objections] }),
  );
  plan?.scored.forEach((position, row) => {
    const evaluation = evaluations[position] as CandidateEvaluation;
    addMargins(evaluation, findings, row);
    const { objections } = evaluation;
    if (!criteria) objections.push(objection("CALIBRATION_VOID"));
    if (obstacle) objections.push(failure?.objection ?? objection(obstacle));
    if (!ranking) return;
    const reason = shortfall(gate, ranking, row, criteria?.lambda ?? Infinity);
    // With no threshold, only a margin below zero everywhere says anything about the action.
    if (reason && (criteria || reason === "ACTION_PREVIEW_UNSAFE"))
      objections.push(objection(reason, evaluation.binding));
    if (reason || !criteria) return;
    for (const withheld of withholding(criteria, names[position] as string)) objections.push(objection(withheld));
  });
  return evaluations;
}
