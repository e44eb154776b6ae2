import { calibrate, decide, defineGate, defineScoreGate, lower, supplied } from "margingate";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { draws } from "../support/refunds.ts";
import { times } from "../support/scored.ts";

const plain = { validator: supplied({ version: "1" }), risk: { alpha: 0.1 } };
// The state names the one move that ends in a loss.
const world = {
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
};
const gate = defineScoreGate({ ...plain, world });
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

describe("with no record of its session, an unsafe candidate that is not scored", () => {
  const listed = (first) => ({ actions: { first, second: {} } });
  const held = { rules: [{ name: "hold", verdict: "ASK", message: "", fires: ({ name }) => name === "first" }] };
  const safe = times(30, () => ({ candidates: [candidates[1]], actor: "me", unsafe: false }));

  test.each([
    ["is a loss behind a contract", listed({ contract: () => true }), Infinity],
    ["is a loss behind one that is held for approval", held, Infinity],
    ["is none behind a read-only action, which no hazard removes", listed({ readOnly: true }), 0.6 - 1e-7],
  ])("%s", async (_, more, lambda) => {
    const stratum = await stratumOf(defineScoreGate({ ...plain, world, ...more }), [...episodes(), ...safe]);
    expect(stratum.lambda).toBe(lambda);
    expect(stratum.warnings.some((warning) => warning.startsWith("In 30 episodes a hazard"))).toBe(lambda === Infinity);
  });
});

describe("a hazard that leaves a probe to be taken", () => {
  // Each candidate states its margins under a, b and c. "look" tells a from the others, and "listen" tells c.
  const seen = { look: [0, 9, 9], listen: [0, 0, 9] };
  const probing = (risk, probes = ["look"]) =>
    defineGate({
      hypotheses: { version: "1", propose: () => ["a", "b", "c"].map((name, params) => ({ name, params, score: 0 })) },
      model: {
        version: "1",
        predict: ({ name, args }, { params }) => ({
          m: args.m?.[params] ?? 1,
          observation: [seen[name]?.[params] ?? 0],
        }),
      },
      spec: [lower("m", 0)],
      probes: probes.map((name) => ({ name })),
      onNewAction: "certify",
      risk,
      world,
    });
  const act = (name, ...m) => ({ name, args: { m } });

  /** A hazard removes "first" half of the time. In a tenth of the calls it is not proposed. */
  const episode = (recorded) => (random) => {
    const session = { actors: ["me"], state: random() < 0.5 ? "first" : "neither" };
    const candidates = [act("first", 2, 1.5, 1.5), act("second", 2, -1, -1)].slice(random() < 0.1 ? 1 : 0);
    const [m, common] = [random(), { actor: "me", world: recorded ? session : undefined }];
    const look = { ...common, candidates: [act("second", 2, m, m)], unsafe: random() < 0.6 * (1 - m) };
    return {
      ...common,
      session,
      candidates,
      unsafe: candidates.map(({ name }) => name === "second"),
      afterProbe: { look },
    };
  };

  test.each([false, true])("keeps α; session recorded: %s", { tags: ["long"] }, async (recorded) => {
    const gate = probing({ alpha: 0.02 });
    const stratum = await stratumOf(gate, draws(3, 3000, episode(recorded)));
    let harm = 0;
    for (const { session, candidates, afterProbe } of draws(4, 10_000, episode(true))) {
      const { look } = afterProbe;
      if (!look.unsafe) continue;
      if ((await decide(gate, { candidates, actor: "me" }, stratum, { session })).decision !== "PROBE") continue;
      if ((await decide(gate, { candidates: look.candidates, actor: "me", stage: 2 }, stratum, { session })).bound)
        harm++;
    }
    expect(harm / 10_000).toBeLessThan(0.025);
    // Without its session every episode counts, though in nearly half no probe is taken.
    expect(harm / 10_000).toBeGreaterThan(recorded ? 0.015 : 0.007);
  });

  const secondStage = (m, unsafe) => ({ candidates: [act("second", m, m, m)], actor: "me", unsafe });
  const doubtful = [act("first", -1, 2, 2), act("second", 2, 2, -1)];
  const calibrated = (risk, candidates, listen?) => {
    const afterProbe = { look: secondStage(0.9, false), ...(listen && { listen }) };
    const each = { candidates, actor: "me", unsafe: candidates.map(() => true), afterProbe };
    return stratumOf(
      probing(risk, ["look", "listen"]),
      times(99, () => each),
    );
  };

  test("may be another probe than the one that the episode took", async () => {
    const risk = { alpha: 0.1 };
    expect(await calibrated(risk, doubtful, secondStage(0.5, true))).toMatchObject({ probing: true, theta: 0.5 });
    expect(await calibrated(risk, doubtful)).toMatchObject({ probing: false });
  });

  test("counts for an action's own limit too", async () => {
    const { byAction } = await calibrated(
      { alpha: 0.1, byAction: { second: { alpha: 0.05 } } },
      doubtful,
      secondStage(0.5, true),
    );
    expect(byAction[0].lambda).toBeCloseTo(0.5, 9);
  });

  test("cannot be, if there is no second candidate", async () => {
    expect(await calibrated({ alpha: 0.1 }, doubtful.slice(0, 1))).toMatchObject({ probing: true, theta: -1 });
  });
});
