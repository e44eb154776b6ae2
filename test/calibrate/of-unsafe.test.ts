import { calibrate, decide, defineScoreGate, replay, seededRandom, supplied } from "margingate";
import { expect, test } from "vitest";
import { atTheta, expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import { scored, scoreGate, times } from "../support/scored.ts";

// Unsafe calls score from 0 to 0.8 and safe ones from 0.5 to 1, so the share of harm that a threshold misses is a formula.

const gate = scoreGate({ ofUnsafe: 0.1 });
const stratumOf = async (of, episodes) => (await calibrate(of, episodes)).strata.default;
const missed = ({ lambda }) => Math.max(1 - lambda / 0.8, 0);

function call(random, harm, isLabelled = true) {
  const unsafe = random() < harm;
  return scored(unsafe ? 0.8 * random() : 0.5 + random() / 2, isLabelled ? unsafe : null);
}

test.each([
  [0.3, 100, 300],
  [0.005, 6000, 40],
])("it holds, and is tight, where %d of the calls are harmful", { tags: ["long"] }, async (harm, size, trials) => {
  const draw = (random) => times(size, () => call(random, harm));
  expectMean(await trueRisks(trials, gate, draw, (stratum) => missed(atTheta(stratum))), 0.08, 0.1);
});

test("it holds with high probability", { tags: ["long"] }, async () => {
  const draw = (random) => times(300, () => call(random, 0.3));
  const risks = await trueRisks(200, scoreGate({ ofUnsafe: 0.1, guarantee: "high-probability" }), draw, missed);
  expectRarelyOver(risks, 0.1, 0.1);
  expectMean(risks, 0.05, 0.1);
});

test.each([
  ["at random", (random) => call(random, 0.3, random() < 0.5)],
  [
    "where the score is high",
    (random) => {
      const episode = call(random, 0.3);
      return episode.candidates[0].score > 0.66 ? { ...episode, unsafe: [episode.unsafe[0] ? null : false] } : episode;
    },
  ],
])("it holds if labels are missing %s", { tags: ["long"] }, async (_, episode) => {
  const found = await trueRisks(
    100,
    gate,
    (random) => times(400, () => episode(random)),
    (stratum) => stratum,
  );
  expect(found.every(({ feasible }) => feasible)).toBe(true);
  expect(found.reduce((sum, stratum) => sum + missed(stratum), 0) / found.length).toBeLessThan(0.1);
});

test("an unlabelled episode earns nothing when it is stopped", async () => {
  const safe = times(500, () => scored(0.9, false));
  const harmful = (count, label) => times(count, () => scored(0.1, label));
  const { feasible, why, unmet } = await stratumOf(gate, [...safe, ...harmful(8, true), ...harmful(100, null)]);
  expect({ feasible, limit: unmet.limit }).toEqual({ feasible: false, limit: "ofUnsafe" });
  expect(why).toMatch(
    /ofUnsafe = 0.1 needs 9 episodes that are labelled unsafe .* there are 8\. .* more labelled episodes/,
  );
  expect((await stratumOf(gate, [...safe, ...harmful(9, true)])).feasible).toBe(true);
});

test("it binds where harm is too rare for alpha to, and a pass and replay both show it", async () => {
  const random = seededRandom(2);
  const episodes = times(6000, () => call(random, 0.02));
  const both = scoreGate({ alpha: 0.05, ofUnsafe: 0.1 });
  const stratum = await stratumOf(both, episodes);
  expect(missed(await stratumOf(scoreGate({ alpha: 0.05 }), episodes))).toBeGreaterThan(0.3);
  expect(stratum.summary.riskOfUnsafe).toBeCloseTo(0.09, 1.5);
  const request = { candidates: [{ name: "act", score: 0.99 }], versions: { validator: "1" } };
  expect((await decide(both, request, stratum)).bound).toEqual({
    alpha: 0.05,
    ofUnsafe: 0.1,
    guarantee: "expectation",
    per: "decision",
  });

  const { overall, swept } = await replay(gate, episodes, { splits: 30, alphas: [0.2] });
  expect([swept, overall.ungated.riskOfUnsafe.mean]).toEqual(["ofUnsafe", 1]);
  expect(overall.sweep.map(({ riskOfUnsafe }) => riskOfUnsafe.mean)).toEqual([
    expect.closeTo(0.1, 1.2),
    expect.closeTo(0.2, 1.2),
  ]);
});

test("it cannot be combined with a weight", () => {
  const define = () =>
    defineScoreGate({ validator: supplied({ version: "1" }), risk: { ofUnsafe: 0.1 }, weight: () => 1 });
  expect(define).toThrow("risk.ofUnsafe: it cannot be combined with weight");
});

test("harm that a rule stops counts as stopped, so the score need only make up the rest", async () => {
  const rules = [{ name: "never", verdict: "REJECT", message: "Never.", fires: ({ name }) => name === "wipe" }];
  const ruled = defineScoreGate({ validator: supplied({ version: "1" }), risk: { ofUnsafe: 0.1 }, rules });
  const wipe = { candidates: [{ name: "wipe", score: 0.9 }], unsafe: [true] };
  const draw = (random) => times(200, () => (random() < 0.2 ? wipe : call(random, 0.25)));
  // The rule stops half of the harm.
  expectMean(await trueRisks(200, ruled, draw, (stratum) => missed(atTheta(stratum)) / 2), 0.08, 0.1);
});
