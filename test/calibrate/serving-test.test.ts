import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { calibrate, defineGate, lower, remote, replay, seededRandom } from "margingate";
import { expect, onTestFinished, test } from "vitest";
import { statedFits, times } from "../support/scored.ts";

const gateWith = (model, delta = 0.1) =>
  defineGate({ ...statedFits, model, spec: [lower("m", 0)], risk: { alpha: 0.05, delta } });
const batch = (cell) => ({
  version: "1",
  predictBatch: (actions, hypotheses) =>
    actions.map(({ args }) => hypotheses.map(() => ({ m: cell(args.x, hypotheses) }))),
});

const random = seededRandom(1);
const episodes = times(500, () => {
  const x = random();
  const context = { fits: [random(), 1 + random(), 5] };
  return { candidates: [{ name: "act", args: { x } }], context, trueFamily: "h0", unsafe: [random() > x] };
});
const MISMATCH = {
  code: "ServingMismatch",
  message: expect.stringMatching(/depend on which other hypotheses.*episode \d+/),
};

test.each([
  [
    "are normalised over the list",
    () =>
      (x, { length }) =>
        x / length,
  ],
  [
    "lean on the list under their noise",
    (noise) =>
      (x, { length }) =>
        x - 0.05 * length + 0.1 * noise(),
  ],
  [
    "move both ways with the list, under a trace of noise",
    (noise) =>
      (x, { length }) =>
        x + (x > 0.5 ? 0.2 : -0.2) * length + 1e-4 * noise(),
  ],
  [
    "move both ways by about as much as their noise",
    (noise) =>
      (x, { length }) =>
        x + (x > 0.5 ? 0.03 : -0.03) * length + 0.1 * noise(),
  ],
  [
    "now and then depend on it, under a trace of noise",
    (noise) =>
      (x, { length }) =>
        x + (x > 0.97 ? length : 0) + 1e-4 * noise(),
  ],
])("calibrate and replay refuse a model whose cells %s", async (_, make) => {
  const gate = gateWith(batch(make(seededRandom(2))));
  await expect(calibrate(gate, episodes)).rejects.toMatchObject(MISMATCH);
  await expect(replay(gate, episodes)).rejects.toMatchObject(MISMATCH);
});

test("so is a remote one", async () => {
  const server = createServer(async (request, reply) => {
    const { actions, hypotheses } = await json(request);
    const predictions = batch((x, { length }) => x / length).predictBatch(actions, hypotheses);
    reply.end(JSON.stringify({ version: "1", predictions }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const gate = gateWith(remote({ version: "1", url: `http://127.0.0.1:${server.address().port}` }));
  await expect(calibrate(gate, episodes.slice(0, 100))).rejects.toMatchObject(MISMATCH);
});

test.each([
  ["ignore the list", () => (x) => x, 0.1],
  [
    "differ only in rounding",
    () =>
      (x, { length }) =>
        x + 1e-8 * length,
    0.1,
  ],
  ["are merely noisy", (noise) => (x) => x + 0.1 * noise(), 0.1],
  [
    "depend on a list that is never narrowed",
    () =>
      (x, { length }) =>
        x / length,
    0,
  ],
  ["jump once in a while", (noise) => (x) => x + Number(noise() < 0.01), 0.1],
])("a model whose cells %s is calibrated", async (_, make, delta) => {
  const { strata } = await calibrate(gateWith(batch(make(seededRandom(3))), delta), episodes);
  expect(strata.default.summary.certified).toBeGreaterThan(0.2);
});
