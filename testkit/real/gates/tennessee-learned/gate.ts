import { defineGate, predicate, supplied } from "margingate";

export default defineGate({
  hypotheses: supplied({ version: "1" }),
  model: { version: "1", predict: (action, hypothesis) => ({ cured: action.name === hypothesis.name }) },
  spec: [predicate("the right remedy", ({ cured }) => cured === true)],
  risk: { alpha: 0.05, score: "learned" },
});
