import { expectNumber } from "../gate/expect.ts";
import type { Gate, MarginGate } from "../gate/types.ts";
import type { Hypothesis } from "../gate/values.ts";
import { firstCertified, type GridShape } from "../kernel/scoring.ts";
import type { Grid } from "./grid.ts";
import type { Plan } from "./plan.ts";
import { chooseProbe } from "./probes.ts";

/** The scored candidates, row by row. */
export interface Ranking {
  /** Empty if the score is learned and there is no model yet. */
  scores: number[];
  /** Below zero: unsafe under every plausible hypothesis. */
  ceilings: number[];
  /** The first eligible row that reaches `lambda`, or −1. */
  firstAt(lambda: number): number;
  /** The probe that qualifies. Most checks never ask. */
  probe(): number | null;
}

type Measured = Omit<Grid, "bindings">;

function aggregated(
  gate: MarginGate,
  plan: Plan,
  shape: GridShape,
  grid: Measured,
  hypotheses: Hypothesis[],
): number[] {
  const over = (row: number, count: number) => {
    const margins = grid.margins.slice(row * shape.columns, row * shape.columns + count);
    return expectNumber(gate.aggregate?.(margins, hypotheses.slice(0, count)), "the gate's", "aggregate");
  };
  return plan.scored.map((_, row) => {
    if ((grid.ceilings[row] as number) < 0) return -Infinity;
    const score = over(row, shape.ordinary);
    // An average could be raised by a rosy advisory hypothesis.
    return shape.ordinary < shape.columns ? Math.min(score, over(row, shape.columns)) : score;
  });
}

/** `grid.first` was searched at `searchedAt`, so the usual check needs no second call of the kernel. */
export function rankingOf(
  gate: Gate,
  plan: Plan,
  shape: GridShape,
  grid: Measured,
  hypotheses: Hypothesis[],
  searchedAt: number,
  learned?: number[],
): Ranking {
  const scores =
    learned ??
    (gate.kind === "margin" && gate.aggregate ? aggregated(gate, plan, shape, grid, hypotheses) : grid.scores);
  return {
    scores,
    ceilings: grid.ceilings,
    firstAt: (lambda) =>
      lambda === searchedAt && scores === grid.scores
        ? grid.first
        : firstCertified(scores.length > plan.eligible ? scores.slice(0, plan.eligible) : scores, lambda),
    probe: () =>
      gate.kind === "margin" && plan.probes.length > 0
        ? chooseProbe(gate, plan, shape, grid.margins, grid.observations)
        : null,
  };
}
