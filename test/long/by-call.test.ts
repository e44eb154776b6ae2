/** @module-tag long */
import { calibrate, seededRandom } from "margingate";
import { describe, expect, test } from "vitest";
import { expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import { scoreGate, times } from "../support/scored.ts";

// Samples of whole tasks come from a finite population, so a calibration's true harm by call is a sum over that.

const MAX = 100;
const call = (score, unsafe) => ({ score, unsafe });

/** Each draws one task's calls. */
const TASKS = {
  "1 to 100 calls, where longer ones are riskier": (random) => {
    const length = Math.ceil(100 ** random());
    return times(length, random).map((score) => call(score, random() < (0.1 + length / 110) * (1 - score)));
  },
  "1 to 100 calls that share their score and their luck": (random) => {
    const [length, score] = [Math.ceil(100 ** random()), random()];
    return Array(length).fill(call(score, random() < (0.1 + length / 110) * (1 - score) ** 2));
  },
};

const stake = () => MAX;
const GATES = {
  alpha: scoreGate({ alpha: 0.05 }),
  "alpha, with high probability": scoreGate({ alpha: 0.05, guarantee: "high-probability" }),
  ofCertified: scoreGate({ ofCertified: 0.15 }),
  ofUnsafe: scoreGate({ ofUnsafe: 0.2 }),
  cost: scoreGate({ cost: { limit: 5, max: MAX } }, { stake }),
  byAction: scoreGate({ alpha: 0.9, byAction: { act: { alpha: 0.05 } } }),
};

function simulation(task, size = 4000) {
  const random = seededRandom(5);
  const population = times(size, () => task(random));
  const calls = population.flat();
  const harmful = calls.filter(({ unsafe }) => unsafe).length;
  const draw = (tasks) => (pick) =>
    times(tasks, (group) =>
      population[Math.floor(pick() * size)].map(({ score, unsafe }) => ({
        candidates: [{ name: "act", score }],
        unsafe,
        group,
      })),
    ).flat();
  const truth = ({ lambda, byAction, per }) => {
    expect(per).toBe("decision");
    const least = Math.max(lambda, byAction?.[0].lambda ?? 0);
    const passed = calls.filter(({ score }) => score >= least);
    const harm = passed.filter(({ unsafe }) => unsafe).length;
    return {
      certified: passed.length / calls.length,
      ofAll: harm / calls.length,
      ofCertified: harm / (passed.length || 1),
      ofUnsafe: harm / harmful,
    };
  };
  return async (gate, tasks, trials) => {
    const found = await trueRisks(trials, gate, draw(tasks), truth);
    return (measure) => found.map((one) => one[measure]);
  };
}

describe.each(Object.entries(TASKS))("with tasks of %s", (_, task) => {
  const simulate = simulation(task);

  test.each([
    ["alpha", "ofAll", 0.05, 0.5],
    ["cost", "ofAll", 0.05, 0.5],
    ["byAction", "ofAll", 0.05, 0.5],
    ["ofUnsafe", "ofUnsafe", 0.2, 0.4],
  ])("%s holds by call on average", async (name, measure, limit, least) => {
    expectMean((await simulate(GATES[name], 200, 30))(measure), least * limit, limit);
  });

  test.each([
    ["alpha, with high probability", "ofAll", 0.05],
    ["ofCertified", "ofCertified", 0.15],
  ])("%s holds by call", async (name, measure, limit) => {
    const found = await simulate(GATES[name], 400, 30);
    expectRarelyOver(found(measure), limit, 0.1);
    expectMean(found("certified"), 0.2, 1);
  });
});

describe("where a few tasks are long and risky", () => {
  const gate = scoreGate({ ofCertified: 0.05 });
  /** A short task is one to three calls, of which 1% do harm. A long one is 100, of which 45% do. */
  const mixed = (share, scoresOfLong) => (random) =>
    random() < share
      ? scoresOfLong(random).map((score) => call(score, random() < 0.45))
      : times(Math.ceil(3 * random()), () => call(0.5 + random() / 2, random() < 0.01));

  test("ofCertified passes the short ones if the score tells them apart", async () => {
    const found = await simulation(mixed(0.04, (random) => times(100, () => 0.55 * random())))(gate, 1000, 20);
    expectRarelyOver(found("ofCertified"), 0.05, 0.1);
    // The short tasks hold a third of the calls.
    expectMean(found("certified"), 0.22, 0.34);
  });

  test.each([0.04, 0.01])(
    "it is not fooled if they are %d of tasks, and by luck none has a high score",
    async (share) => {
      const task = mixed(share, (random) => Array(100).fill(0.5 + random() / 2));
      expectRarelyOver((await simulation(task, 20_000)(gate, 600, 60))("ofCertified"), 0.05, 0.1);
    },
  );
});

test("the score alarm's reference holds every call of a task, and is worth less where a task's scores go together", async () => {
  const random = seededRandom(1);
  const referenceOf = async (scoresOfTask) => {
    const episodes = times(100, (group) =>
      scoresOfTask().map((score) => ({ candidates: [{ name: "act", score }], unsafe: false, group })),
    ).flat();
    return (await calibrate(GATES.alpha, episodes)).strata.default.reference;
  };
  const [apart, together] = [
    await referenceOf(() => times(10, random)),
    await referenceOf(() => Array(10).fill(random())),
  ];
  expect([apart.scores.length, together.scores.length]).toEqual([1000, 1000]);
  expect(apart.size).toBeGreaterThan(700);
  expect(together.size).toBeCloseTo(98, 0);
});
