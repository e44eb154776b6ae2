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

/** What one check asks of the gate's model or validator. */
export interface Question {
  plan: Plan;
  /** One for each row. */
  actions: Action[];
  /** One for each column. They are those at `positions` among the `proposed` that there are in all. */
  hypotheses: Hypothesis[];
  positions: number[];
  proposed: number;
  shape: GridShape;
}

/** What the gate's code gave, whether in a live check or from an episode's record. */
export interface Measurements {
  plan: Plan;
  /** These three cover the plausible hypotheses. */
  plausible: Hypothesis[];
  shape: GridShape;
  grid: RankedGrid;
  /** Under every hypothesis. It is read only by a fitted score. */
  predictions?: () => Predictions;
  /** By row: what the gate's `features` gave. */
  ownFeatures?: FeatureRow[] | null;
}

export interface Scores {
  /** By row. It is empty for a fitted score that has no model yet. */
  scores: number[];
  /** By row: all that a fitted score goes by. */
  features?: FeatureRow[];
}

/** One kind of score. Serving, calibration and replay reach every kind through this. */
export interface Scorer<Kind extends Gate = Gate> {
  /** Its scores lie from 0 to 1. Otherwise they are margins. */
  isBounded: boolean;
  /** The gate works the score out itself, so nothing rounds it on the way. */
  isExact: boolean;
  /** Calibration fits it to labels, and it weighs the hypotheses that are not plausible too. */
  isFitted: boolean;
  /** Calls the model or the validator. The answer is unchecked, and may be a promise. */
  ask(run: Run<Kind>, question: Question): unknown;
  /** Checks that answer and ranks it. */
  measure(run: Run<Kind>, question: Question, answer: unknown, lambda: number): Grid;
  /** The gate's own features, if the score has any. */
  features?(gate: Kind): ((action: Action, context: unknown, metadata: Metadata) => unknown) | undefined;
  score(gate: Kind, measurements: Measurements, model: LearnedModel | undefined): Scores;
  /** The reason to give for a score that misses the threshold. */
  shortfall(gate: Kind, score: number): ReasonCode;
}
