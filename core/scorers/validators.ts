import { gather } from "../decide/gather.ts";
import { callRemote } from "../decide/remote.ts";
import { expectList, expectNumber } from "../gate/expect.ts";
import type { ScoreGate } from "../gate/types.ts";
import type { Action } from "../gate/values.ts";
import { rankGrid } from "../kernel/scoring.ts";
import type { Scorer } from "./scorer.ts";

export type Validated<Kind> = ScoreGate & { validator: { kind: Kind } };

function readScore(given: unknown, action: Action): number {
  const score = expectNumber(given, "the score of", action.name);
  if (score >= 0 && score <= 1) return score;
  throw new RangeError(`the score of "${action.name}" is ${score}, outside 0 to 1`);
}

/** A validator's scores are stored in the grid as margins under a single nominal hypothesis. */
export const validator: Omit<Scorer<ScoreGate>, "ask"> = {
  isBounded: true,
  isExact: false,
  isFitted: false,
  measure(_, { actions, shape }, answer, lambda) {
    const given = expectList(answer, actions.length, "scores", "actions");
    const checked = actions.map((action, row) => readScore(given[row], action));
    const { margins, scores, ceilings, first } = rankGrid(checked, shape, lambda);
    return { margins, scores, ceilings, first, bindings: [], observations: [] };
  },
  score: (_, { grid }) => grid,
  shortfall: ({ askAbove = Infinity }, score) => (score > askAbove ? "SCORE_UNCERTAIN" : "SCORE_TOO_LOW"),
};

export const local: Scorer<Validated<"local">> = {
  ...validator,
  isExact: true,
  ask: ({ gate, context }, { actions }) =>
    gather(actions.length, (row) => gate.validator.score(actions[row] as Action, context)),
};

export const remote: Scorer<Validated<"remote">> = {
  ...validator,
  ask: ({ gate, context, call }, { actions }) => callRemote(gate.validator, "scores", { context, actions }, call),
};

export const supplied: Scorer<Validated<"supplied">> = {
  ...validator,
  ask: ({ request }, { plan }) => plan.scored.map((position) => request.candidates[position]?.score),
};
