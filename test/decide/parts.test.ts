import { custom, decide, defineGate, lower, supplied } from "margingate";
import { expect, test } from "vitest";
import { fill, tank, tankCheck, tankDefinition } from "../support/tank.ts";

const part = supplied({ version: "1" });
const versions = { hypotheses: "1", model: "1" };
const mean = (margins) => margins.reduce((a, b) => a + b) / margins.length;

function check(hypotheses, cells, changes, thresholds = { lambda: 0 }) {
  const gate = defineGate({ hypotheses: part, model: part, spec: [lower("m", 0)], risk: { alpha: 0.1 }, ...changes });
  return decide(
    gate,
    { candidates: [{ name: "act" }], hypotheses, predictions: [cells.map((m) => ({ m }))], versions },
    thresholds,
  );
}

const plain = { name: "plain", score: 1 };
const advice = { name: "advice", score: 0, advisory: true };

test.each([
  ["blocks, however badly it fits", [{ ...advice, score: 99 }, plain], [-1, 1], { tau: 2 }, "MARGIN_TOO_LOW"],
  [
    "does not rescue an action that is unsafe everywhere",
    [advice, plain],
    [1, -1],
    { lambda: -5 },
    "ACTION_PREVIEW_UNSAFE",
  ],
  ["is not the best fit", [advice, plain], [1, 1], { tauOod: 0.5 }, "OUT_OF_DISTRIBUTION"],
  ["is no explanation on its own", [advice], [1], {}, "NO_PLAUSIBLE_HYPOTHESIS"],
])("an advisory hypothesis %s", async (_, hypotheses, cells, thresholds, reasonCode) => {
  expect((await check(hypotheses, cells, {}, { lambda: 0, ...thresholds })).reasonCode).toBe(reasonCode);
});

test("an aggregate replaces the minimum, within limits", async () => {
  const score = async (hypotheses, cells, aggregate = mean) =>
    (await check(hypotheses, cells, { aggregate })).evaluation.score;
  expect(await check([plain, plain], [-1, 3], { aggregate: mean })).toMatchObject({
    verdict: "CERTIFY",
    evaluation: { score: 1 },
  });
  expect(await score([plain, plain], [-1, -2], () => 5)).toBe(-Infinity);
  expect(await score([plain, plain, advice], [-3, 1, 50])).toBe(-1);
  expect(await score([plain, plain, advice], [1, 1, -5])).toBe(-1);
});

test("trajectories may come as base64 doubles, and infinities as text", async () => {
  const packed = (...values) => ({ base64: Buffer.from(Float64Array.from(values).buffer).toString("base64") });
  const { evaluation } = await check([plain, plain, plain], [packed(3, 0.25, 9), ["Infinity", 2], "-Infinity"]);
  expect(evaluation.candidates[0].margins).toEqual([0.25, 2, -Infinity]);
  expect((await check([plain], [packed(1, 7)], { spec: [custom("last", ({ m }) => m.at(-1))] })).evaluation.score).toBe(
    7,
  );
  expect((await check([plain], [packed(1, NaN)])).verdict).toBe("ASK");
});

test("predictBatch is called once, with what is left to score", async () => {
  const calls = [];
  const predictBatch = async (actions, hypotheses, context) => {
    calls.push([actions, hypotheses.map(({ name }) => name)]);
    return actions.map((action) =>
      hypotheses.map((hypothesis) => tankDefinition.model.predict(action, hypothesis, context)),
    );
  };
  const request = tankCheck(fill(-1), fill(70), fill(20));
  const batched = await decide(tank({ model: { version: "1", predictBatch } }), request, { tau: 1.8, lambda: 0 });
  expect(batched.evaluation).toEqual((await decide(tank(), request, { tau: 1.8, lambda: 0 })).evaluation);
  expect(calls).toEqual([
    [
      [fill(70), fill(20)],
      ["leak-0", "leak-15"],
    ],
  ]);
});

test("a snapshot replaces whatever context the caller sends", async () => {
  const gate = tank({ snapshot: async (_, env) => ({ level: env.LEVEL, flow: 0 }) });
  const verdict = async (LEVEL) => (await decide(gate, tankCheck(fill(40)), { lambda: 0 }, { env: { LEVEL } })).verdict;
  expect([await verdict(50), await verdict(99), await verdict(undefined)]).toEqual(["CERTIFY", "REJECT", "ASK"]);
});

test("each check's weight sets its own threshold", async () => {
  const weights = { scores: [4, 2.5, 1], cumulative: [1, 2, 3], total: 60 };
  const threshold = async (weight) =>
    (await decide(tank({ weight: () => weight }), tankCheck(fill(20)), { lambda: 0.5, weights })).evaluation.threshold;
  expect(await threshold(0.1)).toBe(1 + 2 ** -52);
  expect(await threshold(2)).toBe(2.5 + 2 ** -51);
  expect(await threshold(4)).toBe(Infinity);
});
