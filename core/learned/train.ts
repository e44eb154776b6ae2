import { encode, type Labelled } from "./encoding.ts";
import { fitLogistic, logLoss } from "./logistic.ts";
import type { LearnedModel } from "./model.ts";

export const FOLDS = 5;
/** The strongest penalty comes first, and each fit starts from the previous fit's weights. */
const PENALTIES = [100, 10, 1, 0.1];

export interface Example extends Labelled {
  /** From 0 to `FOLDS` − 1. */
  fold: number;
}

export interface Trained {
  model: LearnedModel;
  /** By fold: the model that never saw it. */
  outOfFold: LearnedModel[];
  penalty: number;
}

/** Fits an L2 logistic regression. Unless `penalty` is given, it is the one with the least out-of-fold loss. */
export function train(labelled: Example[], penalty?: number): Trained {
  const { examples, usable, modelOf } = encode(labelled);
  const rowsWhere = (keep: (fold: number) => boolean) =>
    Uint32Array.from(usable.filter((row) => keep((labelled[row] as Example).fold)));
  const all = Uint32Array.from(usable);
  const folds = Array.from({ length: FOLDS }, (_, fold) => ({
    seen: rowsWhere((other) => other !== fold),
    unseen: rowsWhere((other) => other === fold),
  }));
  const crossValidate = (strength: number, start?: Float64Array) => {
    const weights = fitLogistic(examples, all, strength, start);
    const byFold = folds.map(({ seen }) => fitLogistic(examples, seen, strength, weights));
    const loss = folds.reduce((sum, { unseen }, at) => sum + logLoss(examples, unseen, byFold[at] as Float64Array), 0);
    return { strength, weights, byFold, loss };
  };

  const [first, ...weaker] = penalty === undefined ? PENALTIES : [penalty];
  let best = crossValidate(first as number);
  for (const strength of weaker) {
    const next = crossValidate(strength, best.weights);
    if (!(next.loss < best.loss)) break;
    best = next;
  }
  return { model: modelOf(best.weights), outOfFold: best.byFold.map(modelOf), penalty: best.strength };
}
