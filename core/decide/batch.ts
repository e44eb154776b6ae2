import { expectList, isThenable } from "../gate/expect.ts";
import type { Action, Hypothesis } from "../gate/values.ts";

type PredictBatch = (actions: Action[], hypotheses: Hypothesis[]) => unknown;

function isReordered<Item>(before: Item[], after: Item[]): boolean {
  return (
    after.length === before.length &&
    after.some((item, at) => item !== before[at]) &&
    after.every((item) => before.includes(item))
  );
}

/** Calls the model and passes its result to `then`, along with the reordered lists if the model sorted either one. */
function call(
  predict: PredictBatch,
  actions: Action[],
  hypotheses: Hypothesis[],
  then: (grid: unknown, reordered?: [Action[], Hypothesis[]]) => unknown,
): unknown {
  const [rows, columns] = [[...actions], [...hypotheses]];
  const finish = (grid: unknown) => {
    const [newRows, newColumns] = [isReordered(actions, rows), isReordered(hypotheses, columns)];
    return newRows || newColumns
      ? then(grid, [newRows ? rows : actions, newColumns ? columns : hypotheses])
      : then(grid);
  };
  const pending = predict(rows, columns);
  return isThenable(pending) ? pending.then(finish) : finish(pending);
}

/**
 * The model's predictions, in the order of `actions` and `hypotheses`. If the model sorts either list in place, the
 * order of its results is ambiguous, so it is called again with the lists already sorted.
 */
export function predictInOrder(predict: PredictBatch, actions: Action[], hypotheses: Hypothesis[]): unknown {
  return call(predict, actions, hypotheses, (first, sorted) => {
    if (!sorted) return first;
    const [rows, columns] = sorted;
    return call(predict, rows, columns, (grid, again) => {
      if (again)
        throw new TypeError(
          "predictBatch reorders its arguments on every call, so the order of its results is unknown. Sort a copy instead",
        );
      const byRow = expectList(grid, rows.length, "predictions", "actions");
      return actions.map((action) => {
        const cells = expectList(byRow[rows.indexOf(action)], columns.length, "a row of predictions", "hypotheses");
        return hypotheses.map((hypothesis) => cells[columns.indexOf(hypothesis)]);
      });
    });
  });
}
