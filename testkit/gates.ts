import { seededRandom, standardNormal } from "../core/index.ts";

// Sources of small gates for tests of the built worker, and episodes that calibrate them. `more` adds fields.

export const tankSource = (more = "") => `
import { defineGate, envelope } from "margingate";
import { z } from "zod";

export default defineGate({
  context: z.looseObject({ level: z.number(), flow: z.number(), night: z.boolean().optional() }),
  actions: { fill: { args: z.object({ litres: z.number(), note: z.string().optional() }) }, readGauge: { readOnly: true } },
  hypotheses: {
    version: "1",
    propose: ({ flow }) => [0, 15, 30].map((leak) => ({ name: "leak-" + leak, params: { leak }, score: Math.abs(flow - leak) / 8 })),
  },
  model: {
    version: "1",
    predict: ({ args }, { params }, { level }) => ({ level: level + (args.litres ?? 0) - params.leak, observation: [params.leak] }),
  },
  spec: [envelope("level", 10, 100, { scale: 10 })],
  rules: [
    { name: "large fill", verdict: "ASK", message: "Large fills need approval.", fires: ({ args }) => args.litres > 80 },
    { name: "no draining", verdict: "REJECT", message: "Never drain.", fires: ({ args }) => args.litres < 0 },
    { name: "night", verdict: "ASK", message: "Ask at night.", fires: (_, context) => context.night === true },
  ],
  risk: { alpha: 0.05 },
  ${more}
});`;

export function tankEpisodes(count, seed = 1, { doer = undefined, levels = [10, 70] } = {}) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => {
    const leak = [0, 15, 30][Math.floor(3 * random())];
    const level = levels[0] + (levels[1] - levels[0]) * random();
    const litres = Math.round(80 * random());
    const after = level + litres - leak + 6 * standardNormal(random);
    return {
      doer,
      candidates: [{ name: "fill", args: { litres } }],
      context: { level, flow: leak + 5 * standardNormal(random) },
      unsafe: [after < 10 || after > 100],
      trueFamily: `leak-${leak}`,
    };
  });
}

export const checkOf = (gate, { unsafe: _, trueFamily: __, ...request }) => ({ gate, ...request });

export const fillCheck = (litres, context = {}, more = {}) => ({
  gate: "tank",
  candidates: [{ name: "fill", args: { litres } }],
  context: { level: 50, flow: 15, ...context },
  ...more,
});

/** Any tool name; the caller sends the score. */
export const scoreSource = (more = "") => `
import { defineScoreGate, supplied } from "margingate";
export default defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.05 }, ${more} });`;

/** Scores are uniform, and a call is unsafe with chance (1 − score)². */
export function scoreEpisodes(count, seed = 1, more = {}) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => {
    const score = random();
    return {
      candidates: [{ name: "call", score }],
      versions: { validator: "1" },
      unsafe: [random() < (1 - score) ** 2],
      ...more,
    };
  });
}

export const scoreCheck = (score, more = {}) => ({
  gate: "scored",
  candidates: [{ name: "call", score }],
  versions: { validator: "1" },
  ...more,
});
