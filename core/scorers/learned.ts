import type { MarginGate } from "../gate/types.ts";
import type { FeatureRow } from "../learned/features.ts";
import { marginFeatures, type Predictions } from "../learned/margin-features.ts";
import { type LearnedModel, regressionOf } from "../learned/model.ts";
import { margin } from "./margin.ts";
import type { Measurements, Scorer, Scores } from "./scorer.ts";
import { type Validated, validator } from "./validators.ts";

/** The features derived from the margins, followed by those from the gate's `features`. */
function featuresOfMargins({ plan, shape, grid, predictions, ownFeatures }: Measurements): FeatureRow[] {
  const worst = new Array<number>(plan.scored.length);
  for (let row = 0; row < worst.length; row++) {
    let least = Infinity;
    for (let column = 0; column < shape.ordinary; column++)
      least = Math.min(least, grid.margins[row * shape.columns + column] as number);
    worst[row] = least;
  }
  const rows = marginFeatures(predictions?.() as Predictions, worst);
  if (!ownFeatures) return rows;
  return rows.map((row, at) => {
    const { names, values } = ownFeatures[at] as FeatureRow;
    return { names: row.names.concat(names), values: row.values.concat(values), advised: row.advised?.concat(values) };
  });
}

function scoresOf(features: FeatureRow[], ceilings: number[], model: LearnedModel | undefined): Scores {
  if (!model) return { scores: [], features };
  const regression = regressionOf(model);
  const scores = new Array<number>(features.length);
  for (let at = 0; at < features.length; at++) {
    const isUnsafeEverywhere = (ceilings[at] as number) < 0;
    scores[at] = isUnsafeEverywhere ? -Infinity : regression.score(regression.cautious(features[at] as FeatureRow));
  }
  return { scores, features };
}

export const learnedValidator: Scorer<Validated<"learned">> = {
  ...validator,
  isFitted: true,
  // There is nothing to call, since the features alone give the score.
  ask: (_, { actions }) => actions.map(() => 0),
  features: (gate) => gate.validator.features,
  score: (_, { ownFeatures, grid }, model) => scoresOf(ownFeatures as FeatureRow[], grid.ceilings, model),
  shortfall: (gate, score) => (score === -Infinity ? "OUT_OF_DISTRIBUTION" : validator.shortfall(gate, score)),
};

export const learnedFromMargins: Scorer<MarginGate> = {
  ...margin,
  isBounded: true,
  isExact: false,
  isFitted: true,
  features: (gate) => gate.features,
  score: (_, measurements, model) => scoresOf(featuresOfMargins(measurements), measurements.grid.ceilings, model),
  shortfall: (_, score) => (score === -Infinity ? "OUT_OF_DISTRIBUTION" : "MARGIN_TOO_LOW"),
};
