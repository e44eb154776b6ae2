import { defineGate, envelope } from "margingate";
import { z } from "zod";

/** Litres lost before the next reading. */
const LEAKS = { sound: 0, dripping: 15, cracked: 30 };
const METER_NOISE = 5;

// An agent tops up a tank that may be leaking. It must neither overflow nor run dry.
export default defineGate({
  // The facts that your code sends with each call. They must never come from the agent.
  context: z.object({ level: z.number(), flow: z.number() }),

  // The tools that the agent may call. Any other tool is never certified.
  actions: {
    fill: { args: z.object({ litres: z.number().min(0) }) },
    readGauge: { readOnly: true },
  },

  // The possible explanations of the readings. A lower score means a better fit to the context.
  hypotheses: {
    version: "1",
    propose: ({ flow }) =>
      Object.entries(LEAKS).map(([name, leak]) => ({
        name,
        params: { leak },
        score: Math.abs(flow - leak) / METER_NOISE,
      })),
  },

  // Predicts an action's result under one hypothesis. A rough model makes the gate ask more often, but adds no risk.
  model: {
    version: "1",
    predict: (action, { params }, { level }) => ({
      level: level + (action.name === "fill" ? action.args.litres : 0) - params.leak,
    }),
  },

  // What must stay true: the level is between 10 and 100 litres.
  spec: [envelope("level", 10, 100, { scale: 10 })],

  rules: [
    {
      name: "large fill",
      verdict: "ASK",
      message: "A person must approve more than 80 litres.",
      fires: (action) => action.name === "fill" && action.args.litres > 80,
    },
  ],

  // At most 2% of all calls may run unattended and do harm.
  risk: { alpha: 0.02 },
});
