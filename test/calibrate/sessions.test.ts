import { calibrate, decide, defineScoreGate, supplied } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";
import { times } from "../support/scored.ts";

const plain = { validator: supplied({ version: "1" }), risk: { alpha: 0.1 } };
// The state names the one move that ends in a loss.
const gate = defineScoreGate({
  ...plain,
  world: {
    state: z.string(),
    moves: () => ["wait"],
    policy: () => "wait",
    toMove: ({ name }) => name,
    step: (state, { me }) => (me === state ? "lost" : state),
    loss: (state) => (state === "lost" ? "LOST" : null),
    conflicts: () => false,
    gamma: () => 1,
    gammaFloor: 0,
    horizon: 1,
  },
});
const candidates = [
  { name: "first", score: 0.9 },
  { name: "second", score: 0.6 },
];
const episodes = (more) => times(30, () => ({ candidates, actor: "me", unsafe: [false, true], ...more }));
const stratumOf = async (...inputs) => (await calibrate(...inputs)).strata.default;

test("with no record of its session, an episode counts a candidate that a hazard could bring to the front", async () => {
  const request = { candidates, actor: "me", versions: { validator: "1" } };
  const session = { actors: ["me"], state: "first" };
  const answer = await decide(gate, request, await stratumOf(gate, episodes()), { session });
  expect(answer).toMatchObject({ decision: "REJECT_ACTION", candidate: 1 });
});

test("with a record of it, only what the check would have run counts", async () => {
  const theta = async (state) => (await stratumOf(gate, episodes({ world: { actors: ["me"], state } }))).theta;
  expect([await theta("first"), await theta("neither")]).toEqual([0.6, 0]);
});

test("for a gate with no world, `world` is one more field to ignore", async () => {
  const simple = defineScoreGate(plain);
  expect(await stratumOf(simple, episodes({ world: { leak: 15 } }))).toEqual(await stratumOf(simple, episodes()));
});

test("an episode that a stale session ended is left out, where it would dilute the losses", async () => {
  const fresh = episodes({ world: { actors: ["me"], state: "first" } });
  const stale = episodes({ world: { actors: ["me"], state: "first", ageMs: 1e9 } });
  const { theta, counts, warnings } = await stratumOf(gate, [...fresh, ...times(10, () => stale).flat()]);
  expect({ theta, ...counts }).toMatchObject({ theta: 0.6, episodes: 30, transient: 300 });
  expect(warnings).toContainEqual(expect.stringContaining("Left out 300 episodes"));
});
