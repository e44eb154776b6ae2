import type { GridShape, RankedGrid } from "../kernel/scoring.ts";
import type { FeatureRow } from "../learned/features.ts";
import { clamp, marginFeatures, type Predictions, WORST_MARGIN } from "../learned/margin-features.ts";
import { type LearnedModel, type Scorer, scorerOf } from "../learned/model.ts";

/** A margin gate's features for its first `count` rows, then the gate's `own`. `grid` has the plausible hypotheses. */
export function featuresOfMargins(
  predictions: Predictions,
  { margins }: RankedGrid,
  { columns, ordinary }: GridShape,
  count: number,
  own: FeatureRow[] | null,
): FeatureRow[] {
  const worst = new Array<number>(count);
  for (let row = 0; row < count; row++) {
    let least = Infinity;
    for (let column = 0; column < ordinary; column++)
      least = Math.min(least, margins[row * columns + column] as number);
    worst[row] = least;
  }
  const rows = marginFeatures(predictions, worst);
  if (!own) return rows;
  return rows.map((row, at) => {
    const { names, values } = own[at] as FeatureRow;
    return { names: row.names.concat(names), values: row.values.concat(values) };
  });
}

/** An advisory hypothesis counts only through the `worst` margin, and only if that lowers the score. */
function withCaution(scorer: Scorer, row: FeatureRow, worst: number): number {
  const score = scorer.score(row);
  if (worst === row.values[WORST_MARGIN]) return score;
  return Math.min(score, scorer.score({ names: row.names, values: row.values.with(WORST_MARGIN, worst) }));
}

/** Empty while there is no model. `grid` is null for a score gate. */
export function learnedScores(model: LearnedModel | undefined, rows: FeatureRow[], grid: RankedGrid | null): number[] {
  if (!model) return [];
  const scorer = scorerOf(model);
  const scores = new Array<number>(rows.length);
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at] as FeatureRow;
    if (!grid) scores[at] = scorer.score(row);
    else if ((grid.ceilings[at] as number) < 0) scores[at] = -Infinity;
    else scores[at] = withCaution(scorer, row, clamp(grid.scores[at] as number));
  }
  return scores;
}
