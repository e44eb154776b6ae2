import { seededRandom } from "../../core/index.ts";

// Calls whose true risk under any calibration is a formula. Each has a margin that is uniform on 0 to 1, and is unsafe
// with chance 1 − margin. A blurred call may also be a faulty one until a probe shows that it is not.

export const ALPHA = 0.1;
const BLURRED = 0.3;
const LARGE = 0.1;

/** A turn is 61 seconds, so a doer may pass twice in any four. */
const CONTROLS = `budgets: [{ name: "acts", limit: 2, windowMs: 240_000, per: "doer" }], attempts: 2`;

const gateSource = (more = "") => `
import { defineGate, lower } from "margingate";
import { z } from "zod";

export default defineGate({
  context: z.object({ blurred: z.boolean() }),
  actions: { act: { args: z.object({ margin: z.number(), large: z.boolean() }) }, look: { readOnly: true } },
  hypotheses: {
    version: "1",
    propose: ({ blurred }) => (blurred ? ["sound", "faulty"] : ["sound"]).map((name) => ({ name, score: 0 })),
  },
  model: {
    version: "1",
    predict: (action, { name }) =>
      action.name === "look"
        ? { margin: 1, observation: [name === "sound" ? 0 : 1] }
        : { margin: name === "sound" ? action.args.margin : -1 },
  },
  spec: [lower("margin", 0)],
  probes: [{ name: "look" }],
  rules: [{ name: "large", verdict: "ASK", message: "A person decides.", fires: ({ args }) => args.large === true }],
  world: {
    state: z.null(),
    moves: () => [0],
    policy: () => 0,
    toMove: () => 0,
    step: (state) => state,
    loss: () => null,
    conflicts: () => false,
    gamma: () => 1,
    gammaFloor: 0,
    horizon: 1,
  },
  risk: { alpha: ${ALPHA} },
  ${more}
});`;

export const GATE_SOURCE = gateSource();
export const CONTROLLED_SOURCE = gateSource(CONTROLS);

/** The same for the same seed, however the calls of different doers interleave. */
export function drawCall(seed) {
  const random = seededRandom(seed);
  const margin = random();
  return { margin, unsafe: random() > margin, blurred: random() < BLURRED, large: random() < LARGE, random };
}

/** Whether the threshold should pass the call, at one stage or the other. */
export function isCertified({ margin, blurred, large }, { lambda, probing }) {
  return !large && margin >= lambda && (!blurred || probing || lambda <= -1);
}

export function trueRisk({ lambda, probing }) {
  const reached = (1 - LARGE) * (probing || lambda <= -1 ? 1 : 1 - BLURRED);
  return (reached * (1 - Math.min(Math.max(lambda, 0), 1)) ** 2) / 2;
}
