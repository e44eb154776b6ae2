import { defineGate, seededRandom, upper } from "margingate";
import { z } from "zod";

// Two cranes in a yard. The state says outright which hazard lies ahead, so that a test can set each one.
// Tests of the built worker use this very file as a gate.

export default defineGate({
  context: z.object({ wind: z.number(), inspection: z.boolean().optional() }),
  actions: {
    lift: { args: z.object({ bay: z.int(), tonnes: z.number(), over: z.enum(["ground", "road", "people"]) }) },
    look: { readOnly: true },
  },
  hypotheses: {
    version: "1",
    propose: () => [0, 10].map((gust) => ({ name: `gust-${gust}`, params: { gust }, score: 0 })),
  },
  model: {
    version: "1",
    predict: (action, { params }, { wind }) => ({
      load: (action.name === "lift" ? action.args.tonnes : 0) + wind + params.gust,
    }),
  },
  spec: [upper("load", 100, { scale: 10 })],
  rules: [
    { name: "people", verdict: "REJECT", message: "Never over people.", fires: ({ args }) => args.over === "people" },
    { name: "road", verdict: "ASK", message: "Close the road first.", fires: ({ args }) => args.over === "road" },
    {
      name: "inspection",
      verdict: "ASK",
      message: "An inspection is on.",
      fires: (_, { inspection }) => inspection === true,
    },
  ],
  world: {
    state: z.object({
      ahead: z.enum(["nothing", "collapse", "paradox", "fault", "maze"]),
      slack: z.number(),
      path: z.string(),
    }),
    moves: () => [0, 1, 2],
    policy: ({ ahead }, actor) => (ahead === "paradox" && actor === "south" ? 1 : 0),
    toMove: ({ args }) => args.bay,
    step: (state, moves) => {
      if (state.ahead === "fault") throw new Error("the engine broke");
      return { ...state, path: state.path + (state.ahead === "maze" ? moves.north : moves.north === 1 ? "!" : ".") };
    },
    loss: ({ ahead, path }) =>
      (ahead === "collapse" && path.startsWith("!") && path.length >= 3) || (ahead === "maze" && path.length >= 6)
        ? "TOPPLED"
        : null,
    conflicts: (a, b) => a === b && a !== 0,
    gamma: ({ slack }) => slack,
    gammaFloor: 1,
    horizon: 6,
    maxStates: 100,
    maxStateAgeMs: 600_000,
  },
  approvals: { tokenMs: 600_000 },
  risk: { alpha: 0.05 },
});

export const yardState = (changes = {}) => ({ ahead: "nothing", slack: 2, path: "", ...changes });
export const lift = (changes = {}) => ({ name: "lift", args: { bay: 1, tonnes: 20, over: "ground", ...changes } });

export function yardEpisodes(count, doer = undefined) {
  const random = seededRandom(1);
  return Array.from({ length: count }, () => {
    const tonnes = 130 * random();
    return { doer, candidates: [lift({ tonnes })], context: { wind: 0 }, unsafe: [tonnes + 20 * random() > 100] };
  });
}
