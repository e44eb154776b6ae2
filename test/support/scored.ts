import { defineGate, defineScoreGate, lower, supplied } from "margingate";
import { z } from "zod";

/** A candidate that states its own margins, one for each hypothesis. `rule` is "ASK", "REJECT" or "exempt". */
export const act = (margins, rule) => ({
  name: rule === "exempt" ? "look" : "act",
  args: { margins: [margins].flat(), rule },
});

const anything = { args: z.looseObject({}) };

export function statedGate(risk, changes = {}) {
  return defineGate({
    actions: { act: anything, look: { ...anything, readOnly: true } },
    model: {
      version: "1",
      predict: ({ name, args }, { params = 0 }) =>
        name === "test" ? { m: 1, observation: [10 * params] } : { m: args.margins[params] },
    },
    spec: [lower("m", 0)],
    rules: ["ASK", "REJECT"].map((verdict) => ({
      name: verdict,
      verdict,
      message: "",
      fires: ({ args }) => args.rule === verdict,
    })),
    risk,
    ...changes,
  });
}

/** Hypotheses h0, h1, … whose scores are the context's `fits`. */
export const statedFits = {
  hypotheses: { version: "1", propose: ({ fits }) => fits.map((score, at) => ({ name: `h${at}`, score, params: at })) },
};

/** The probe tells any two hypotheses apart. */
export const probed = { ...statedFits, probes: [{ name: "test" }] };

export const scoreGate = (risk, changes) =>
  defineScoreGate({ validator: supplied({ version: "1" }), risk, ...changes });

/** Its threshold is one double above θ, where a supplied score's lies halfway to the next. */
export const localScoreGate = (risk) =>
  scoreGate(risk, { validator: { version: "1", score: ({ args }) => args.score } });

export const single = (margins, unsafe, more) => ({ candidates: [act(margins)], unsafe: [unsafe], ...more });
export const scored = (score, unsafe, more) => ({
  candidates: [{ name: "act", args: { score }, score }],
  unsafe: [unsafe],
  ...more,
});
export const times = (count, make) => Array.from({ length: count }, (_, at) => make(at));
