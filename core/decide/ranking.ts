import type { Gate } from "../gate/types.ts";
import { firstCertified } from "../kernel/scoring.ts";
import type { Measurements } from "../scorers/scorer.ts";
import type { Grid } from "./grid.ts";
import { chooseProbe } from "./probes.ts";

/** The scored candidates, row by row. */
export interface Ranking {
  /** Empty if the score is learned and there is no model yet. */
  scores: number[];
  /** Each row's best margin. If it is below zero, the action is unsafe under every plausible hypothesis. */
  ceilings: number[];
  /** The first eligible row that reaches `lambda`, or −1. */
  firstAt(lambda: number): number;
  /** The best probe, if any qualifies. It is computed on demand, since most checks do not need it. */
  probe(): number | null;
}

/** `searchedAt` is the threshold that `grid.first` was found for. Reusing it saves most checks a second kernel call. */
export function rankingOf(
  gate: Gate,
  { plan, shape, grid }: Measurements & { grid: Omit<Grid, "bindings"> },
  scores: number[],
  searchedAt: number,
): Ranking {
  return {
    scores,
    ceilings: grid.ceilings,
    firstAt: (lambda) =>
      lambda === searchedAt && scores === grid.scores
        ? grid.first
        : firstCertified(scores.length > plan.eligible ? scores.slice(0, plan.eligible) : scores, lambda),
    probe: () =>
      gate.probing && plan.probes.length > 0
        ? chooseProbe(gate.probing, plan, shape, grid.margins, grid.observations)
        : null,
  };
}
