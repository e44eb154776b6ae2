import { type Criteria, shortfall, withholding } from "./ending.ts";
import type { Findings } from "./evaluate.ts";
import type { Candidate } from "./screen.ts";
import { objection } from "./steps.ts";
import type { CandidateEvaluation } from "./types.ts";

/** `row` is −1 for a candidate that the plan does not score. */
function withMargins(candidate: Candidate, { gate, ranking, measured }: Findings, row: number): CandidateEvaluation {
  const { standing } = candidate;
  const objections = candidate.objections.length > 0 ? candidate.objections.slice() : [];
  const score = row < 0 ? null : (ranking?.scores[row] ?? null);
  if (row < 0 || !ranking || !measured || gate.kind !== "margin") return { standing, score, objections };
  const { grid, plausible } = measured;
  const columns = plausible.length;
  const margins = new Array<number>(columns);
  const bindings = new Array<string>(columns);
  let worst = 0;
  for (let column = 0; column < columns; column++) {
    margins[column] = grid.margins[row * columns + column] as number;
    bindings[column] = gate.spec[grid.bindings[row * columns + column] as number]?.name as string;
    if ((margins[column] as number) < (margins[worst] as number)) worst = column;
  }
  return { standing, score, objections, margins, bindings, binding: bindings[worst] };
}

/** Each candidate's margins, and every step that objects to it, whether or not an earlier one already did. */
export function describeCandidates(findings: Findings, criteria: Criteria | null): CandidateEvaluation[] {
  const { gate, candidates, plan, failure, obstacle, ranking, stakes } = findings;
  return candidates.map((candidate, position) => {
    const row = plan?.scored[position] === position ? position : (plan?.scored.indexOf(position) ?? -1);
    const evaluation = withMargins(candidate, findings, row);
    if (row < 0 || gate.kind === "rule") return evaluation;
    if (stakes) evaluation.stake = stakes[row];
    const { objections, binding } = evaluation;
    if (!criteria) objections.push(objection("CALIBRATION_VOID"));
    if (obstacle) objections.push(failure?.objection ?? objection(obstacle));
    if (!ranking) return evaluation;
    const reason = shortfall(gate, ranking, row, criteria?.lambda ?? Infinity);
    // With no threshold, only a margin below zero everywhere says anything about the action.
    if (reason && (criteria || reason === "ACTION_PREVIEW_UNSAFE")) objections.push(objection(reason, binding));
    if (reason || !criteria) return evaluation;
    const withheld = withholding(gate, criteria, candidate.name, ranking.scores[row] as number, stakes?.[row]);
    for (const step of withheld) objections.push(objection(step));
    return evaluation;
  });
}
