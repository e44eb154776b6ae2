import type { Grid } from "../decide/grid.ts";
import type { Plan } from "../decide/plan.ts";
import type { Run } from "../decide/run.ts";
import type { ReasonCode } from "../decide/steps.ts";
import type { Gate } from "../gate/types.ts";
import type { Action, Hypothesis, Metadata } from "../gate/values.ts";
import type { GridShape, RankedGrid } from "../kernel/scoring.ts";
import type { FeatureRow } from "../learned/features.ts";
import type { Predictions } from "../learned/margin-features.ts";
import type { LearnedModel } from "../learned/model.ts";

/** The input that one check gives to the gate's model or validator. */
export interface Question {
  plan: Plan;
  /** One for each row. */
  actions: Action[];
  /**
   * One for each column. `positions` are their indexes among all the hypotheses, and `proposed` is the total number.
   */
  hypotheses: Hypothesis[];
  positions: number[];
  proposed: number;
  shape: GridShape;
}

/** The results of the gate's code, from a live check or from a recorded episode. */
export interface Measurements {
  plan: Plan;
  /** `plausible`, `shape` and `grid` cover only the plausible hypotheses. */
  plausible: Hypothesis[];
  shape: GridShape;
  grid: RankedGrid;
  /** The predictions under every hypothesis. Only a fitted score reads them. */
  predictions?: () => Predictions;
  /** By row: the result of the gate's `features`. */
  ownFeatures?: FeatureRow[] | null;
}

export interface Scores {
  /** By row. It is empty for a fitted score that has no model yet. */
  scores: number[];
  /** By row: all the inputs of a fitted score. */
  features?: FeatureRow[];
}

/** One kind of score. Serving, calibration and replay use every kind through this interface. */
export interface Scorer<Kind extends Gate = Gate> {
  /** Its scores lie from 0 to 1. Otherwise they are margins. */
  isBounded: boolean;
  /** The gate computes the score itself, so it was not rounded in transit. */
  isExact: boolean;
  /** Calibration fits the score to labels. Such a score also uses the hypotheses that are not plausible. */
  isFitted: boolean;
  /** Calls the model or the validator. The answer is not validated, and may be a promise. */
  ask(run: Run<Kind>, question: Question): unknown;
  /** Validates the result of `ask`, and ranks it. */
  measure(run: Run<Kind>, question: Question, answer: unknown, lambda: number): Grid;
  /** The gate's own features, if the score has any. */
  features?(gate: Kind): ((action: Action, context: unknown, metadata: Metadata) => unknown) | undefined;
  score(gate: Kind, measurements: Measurements, model: LearnedModel | undefined): Scores;
  /** The reason to give for a score that misses the threshold. */
  shortfall(gate: Kind, score: number): ReasonCode;
}
