import { seededRandom } from "../../core/index.ts";

// A tank that may be leaking. Until its gauge is read, both are plausible.

export const source = `
import { defineGate, envelope } from "margingate";
import { z } from "zod";

export default defineGate({
  context: z.object({ level: z.number(), leak: z.number().optional(), night: z.boolean().optional(), storm: z.boolean().optional() }),
  actions: { fill: { args: z.object({ litres: z.number(), pin: z.string().optional() }) }, readGauge: { readOnly: true } },
  hypotheses: {
    version: "1",
    propose: ({ leak }) => (leak === undefined ? [0, 30] : [leak]).map((leak) => ({ name: "leak-" + leak, params: { leak }, score: 0 })),
  },
  model: {
    version: "1",
    predict: ({ args }, { params }, { level }) => ({ level: level + (args.litres ?? 0) - params.leak, observation: [params.leak] }),
  },
  spec: [envelope("level", 10, 100, { scale: 10 })],
  rules: [
    { name: "night", verdict: "ASK", message: "Ask at night.", fires: ({ name }, { night }) => name === "fill" && night === true },
    { name: "storm", verdict: "ASK", message: "Ask in a storm.", fires: ({ name }, { storm }) => name === "fill" && storm === true },
  ],
  probes: [{ name: "readGauge" }],
  audit: { redact: ["args.pin"] },
  risk: { alpha: 0.05, minMargin: 0 },
});`;

export function episodes(count = 400) {
  const random = seededRandom(1);
  return Array.from({ length: count }, () => {
    const [leak, level, litres] = [random() < 0.5 ? 0 : 30, 45 + 20 * random(), 90 * random()];
    const labelled = {
      candidates: [{ name: "fill", args: { litres } }],
      unsafe: [level + litres - leak > 100],
      trueFamily: `leak-${leak}`,
    };
    return { ...labelled, context: { level }, afterProbe: { readGauge: { ...labelled, context: { level, leak } } } };
  });
}

/** At level 50. */
export const LITRES = { safe: 11.125, alsoSafe: 22.25, safeIfLeaking: 60, overflowing: 95 };

export const REJECTED = /^Do not run "fill"\. .*"level"\. Choose a different action\.$/;
export const UNCHECKED = 'Do not run "fill". It could not be checked. Tell a person, or try again later.';
export const TOO_LARGE = 'Do not run "fill". It is too large to be checked. Make it smaller, or tell a person.';
export const DECLINED = "A person declined this action. That is final: do not try it again.";
export const PENDING = "A person has been asked. Do not run the action until they approve it.";
export const USED = "The approval has been used. Do not run the action again.";
