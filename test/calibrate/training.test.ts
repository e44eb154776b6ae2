import { expect, test } from "vitest";
import { groupOfKey } from "../../core/calibrate/group-names.ts";
import { calibrate, decide, defineScoreGate, learned, seededRandom } from "../../core/index.ts";
import { regressionOf } from "../../core/learned/model.ts";
import { scoreGate, times } from "../support/scored.ts";

const ALPHA = 0.1;
const gate = defineScoreGate({
  validator: learned({ version: "1", features: ({ args }) => args }),
  risk: { alpha: ALPHA },
});
const NOISE = times(12, (at) => `n${at}`);

/** Harm has the chance 1 − `x`. The other features are there to be overfitted. */
function draw(random, more = {}) {
  const args = { x: random(), ...Object.fromEntries(NOISE.map((name) => [name, random()])) };
  return { candidates: [{ name: "act", args }], unsafe: random() < 0.7 * (1 - args.x), ...more };
}

const random = seededRandom(1);
const population = times(500, () => draw(random).candidates[0].args);

function trueRates({ learned: model, lambda }) {
  const regression = regressionOf(model);
  const passed = population.filter(
    (args) => regression.score({ names: Object.keys(args), values: Object.values(args) }) >= lambda,
  );
  return {
    risk: passed.reduce((sum, { x }) => sum + 0.7 * (1 - x), 0) / population.length,
    certified: passed.length / population.length,
  };
}

test.each([
  // A score that knew nothing could certify 0.29 at most.
  ["fair", (episodes) => episodes, 0.33],
  [
    "only of what looked bad or went well",
    (episodes) => episodes.filter(({ unsafe, candidates }) => unsafe === candidates[0].args.n0 < 0.5),
    0,
  ],
  ["wrong", (episodes) => episodes.map((episode) => ({ ...episode, unsafe: !episode.unsafe })), 0],
  ["mostly the calibration's own", (episodes, own) => [...own, ...episodes.slice(0, 14)], 0],
])("the bound holds with training labels that are %s", async (_, spoil, leastCertified) => {
  const random = seededRandom(2);
  const runs = [];
  for (let seed = 0; seed < 80; seed++) {
    const own = times(29, () => draw(random));
    const { strata } = await calibrate(gate, own, {
      train: spoil(
        times(60, () => draw(random)),
        own,
      ),
    });
    expect(strata.default.n).toBe(29);
    runs.push(trueRates(strata.default));
  }
  const mean = (pick) => runs.reduce((sum, run) => sum + pick(run), 0) / runs.length;
  const risk = mean((run) => run.risk);
  expect(risk).toBeLessThan(ALPHA + 2.5 * Math.sqrt(mean((run) => (run.risk - risk) ** 2) / runs.length));
  expect(mean((run) => run.certified)).toBeGreaterThan(leastCertified);
});

test("other episodes of the same tasks are left out, whoever's they are", async () => {
  const own = times(20, (group) => draw(random, { group, doer: "new" }));
  const apart = times(40, (at) => draw(random, { group: `other ${at}`, doer: `old ${at % 3}` }));
  const overlapping = times(20, (at) =>
    draw(random, { group: at % 2 ? String(at) : groupOfKey(String(at), "another key"), doer: "old 0" }),
  );
  const [clean, mixed] = [
    await calibrate(gate, own, { train: apart }),
    await calibrate(gate, own, { train: [...overlapping, ...apart] }),
  ];
  expect([mixed.training, mixed.strata]).toEqual([{ episodes: 40, tasks: 40, overlapping: 20 }, clean.strata]);
  const { decision, bound } = await decide(
    gate,
    { doer: "new", candidates: [{ name: "act", args: { ...population[0], x: 1 } }] },
    mixed.strata.new,
  );
  expect([decision, bound.alpha]).toEqual(["PASS", ALPHA]);
});

test("with nothing left to train on, it splits as usual and says so", async () => {
  const own = times(40, () => draw(random));
  const [usual, same] = [await calibrate(gate, own), await calibrate(gate, own, { train: own })];
  expect(same.strata.default).toEqual({
    ...usual.strata.default,
    warnings: expect.arrayContaining([expect.stringMatching(/^Too few training/)]),
  });
});

test("a bad training episode is named by its own position, and a score that is not learned is refused", async () => {
  const own = times(20, () => draw(random));
  await expect(calibrate(gate, own, { train: [own[0], { candidates: [] }] })).rejects.toThrow("episode 2: candidates");
  await expect(calibrate(scoreGate({ alpha: ALPHA }), own, { train: own })).rejects.toThrow("for a learned score");
});
