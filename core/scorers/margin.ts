import { predictInOrder } from "../decide/batch.ts";
import { gather } from "../decide/gather.ts";
import { PredictionReader } from "../decide/prediction-reader.ts";
import { callRemote } from "../decide/remote.ts";
import type { Run } from "../decide/run.ts";
import { readSignal } from "../decide/signals.ts";
import type { Constraint } from "../gate/constraints.ts";
import { expectList, expectNumber } from "../gate/expect.ts";
import type { Gate, MarginGate } from "../gate/types.ts";
import type { Action, Hypothesis } from "../gate/values.ts";
import { scoreGrid } from "../kernel/score-grid.ts";
import { INVALID_GRID } from "../kernel/scoring.ts";
import type { Measurements, Question, Scorer, Scores } from "./scorer.ts";

function suppliedPredictions({ gate, request }: Run<MarginGate>, { plan, proposed, positions }: Question): unknown[][] {
  const { candidates, predictions, probePredictions = [] } = request;
  const byCandidate = expectList(predictions, candidates.length, "predictions", "candidates");
  const rows = plan.scored.map((position) => byCandidate[position]);
  if (plan.probes.length > 0) {
    expectList(probePredictions, gate.probes.length + (plan.noop ? 1 : 0), "probePredictions", "probes");
    for (const position of plan.probes) rows.push(probePredictions[position]);
    if (plan.noop) rows.push(probePredictions[gate.probes.length]);
  }
  return rows.map((row) => {
    const cells = expectList(row, proposed, "a row of predictions", "hypotheses");
    return positions.map((position) => cells[position]);
  });
}

function readObservations(cells: unknown[]): number[][] {
  const observations = cells.map((prediction) => {
    const signal = readSignal((prediction as Record<string, unknown>).observation, "observation");
    return typeof signal === "number" ? [signal] : Array.from(signal);
  });
  if (!observations.every((seen) => seen.length === observations[0]?.length && seen.every(Number.isFinite))) {
    throw new RangeError(
      "a probe's observation must contain only finite numbers, and have the same length under every hypothesis",
    );
  }
  return observations;
}

/** Each row's lowest margin, or the result of the gate's `aggregate` on the row's margins. */
export function combineMargins(gate: Gate, { plan, shape, grid, plausible }: Measurements): Scores {
  if (!gate.aggregate) return grid;
  const over = (row: number, count: number) => {
    const margins = grid.margins.slice(row * shape.columns, row * shape.columns + count);
    return expectNumber(gate.aggregate?.(margins, plausible.slice(0, count)), "the gate's", "aggregate");
  };
  const scores = plan.scored.map((_, row) => {
    if ((grid.ceilings[row] as number) < 0) return -Infinity;
    const score = over(row, shape.ordinary);
    // An optimistic advisory hypothesis must not raise the score, as it would with an average.
    return shape.ordinary < shape.columns ? Math.min(score, over(row, shape.columns)) : score;
  });
  return { scores };
}

/** Predicts each action's outcome under each plausible hypothesis, and scores it by its margins. */
export const margin: Scorer<MarginGate> = {
  isBounded: false,
  isExact: true,
  isFitted: false,
  ask(run, question) {
    const { model } = run.gate;
    if (model.kind === "supplied") return suppliedPredictions(run, question);
    const { context } = run;
    const { actions, hypotheses } = question;
    if (model.kind === "remote") return callRemote(model, "predictions", { context, actions, hypotheses }, run.call);
    if (model.predictBatch) {
      return predictInOrder((rows, columns) => model.predictBatch?.(rows, columns, context), actions, hypotheses);
    }
    return gather(actions.length, (row) =>
      gather(hypotheses.length, (column) =>
        model.predict?.(actions[row] as Action, hypotheses[column] as Hypothesis, context),
      ),
    );
  },
  measure(run, { plan, actions, hypotheses, shape }, answer, lambda) {
    const { gate } = run;
    const given = expectList(answer, actions.length, "predictions", "actions");
    const rows = actions.map((_, row) =>
      expectList(given[row], hypotheses.length, "a row of predictions", "hypotheses"),
    );
    const reader = new PredictionReader(gate, rows, actions, hypotheses, run);
    const { margins, scores, ceilings, first, bindings } = scoreGrid(gate.program, reader, shape, lambda);
    if (first === INVALID_GRID) {
      const { name } = gate.spec[bindings[margins.findIndex(Number.isNaN)] as number] as Constraint;
      throw new RangeError(`"${name}" read a value that is not a number`);
    }
    const observations = plan.probes.map((_, probe) => readObservations(rows[plan.scored.length + probe] as unknown[]));
    return { margins, scores, ceilings, first, bindings, observations };
  },
  score: combineMargins,
  shortfall: () => "MARGIN_TOO_LOW",
};
