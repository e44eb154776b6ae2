import type { GridShape, RankedGrid } from "../kernel/scoring.ts";
import type { FeatureRow } from "../learned/features.ts";
import { marginFeatures, type Predictions } from "../learned/margin-features.ts";
import { type LearnedModel, scorerOf } from "../learned/model.ts";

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
    return { names: row.names.concat(names), values: row.values.concat(values), advised: row.advised?.concat(values) };
  });
}

/** Empty while there is no model. `grid` is null for a score gate. */
export function learnedScores(model: LearnedModel | undefined, rows: FeatureRow[], grid: RankedGrid | null): number[] {
  if (!model) return [];
  const scorer = scorerOf(model);
  const scores = new Array<number>(rows.length);
  for (let at = 0; at < rows.length; at++) {
    const isHopeless = grid !== null && (grid.ceilings[at] as number) < 0;
    scores[at] = isHopeless ? -Infinity : scorer.score(scorer.cautious(rows[at] as FeatureRow));
  }
  return scores;
}
