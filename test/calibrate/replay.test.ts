import { calibrate, replay, seededRandom } from "margingate";
import { expect, test } from "vitest";
import { act, probed, scoreGate, single, statedFits, statedGate, times } from "../support/scored.ts";

const random = seededRandom(7);
const near = (estimate, value) =>
  expect(Math.abs(estimate.mean - value)).toBeLessThan(4 * estimate.standardError + 1e-9);

/** The first hypothesis fits a little better and says "safe", and is true 70% of the time. A probe shows the truth. */
const ambiguous = times(600, (at) => {
  const unsafe = at % 10 < 3;
  const next = single(unsafe ? -1 : 1, unsafe, { context: { fits: [0] } });
  return single([1, -random()], unsafe, { context: { fits: [0, 0.1] }, afterProbe: { test: next } });
});

test("compares the ungated agent, the likeliest hypothesis, and the gate with and without probes", async () => {
  const { overall, strata } = await replay(statedGate({ alpha: 0.1, minMargin: 0 }, probed), ambiguous, { splits: 20 });
  expect(overall).toEqual(strata.default);
  expect(overall).toMatchObject({ episodes: 600, calibratedOn: 420, heldOut: 180, feasible: true, per: "decision" });
  near(overall.ungated.unsafe, 0.3);
  expect(overall.likeliest).toEqual(overall.ungated);
  near(overall.gated.certified, 0.7);
  near(overall.gated.rejected, 0.3);
  expect(overall.gated).toMatchObject({ probed: { mean: 1 }, asked: { mean: 0 }, unsafe: { mean: 0, low: 0 } });
  // No unsafe one in 180 still leaves room for 2%.
  expect(overall.gated.unsafe.high).toBeCloseTo(1 - 0.025 ** (1 / 180));
  expect(overall.withoutProbing.asked.mean).toBe(1);
});

test("the sweep spends each α, and says which ones there are too few episodes for", async () => {
  const { sweep, gated } = (
    await replay(statedGate({ alpha: 0.1 }, statedFits), ambiguous, { splits: 60, alphas: [0.2, 0.001] })
  ).overall;
  expect(sweep.map(({ alpha, feasible }) => [alpha, feasible])).toEqual([
    [0.001, false],
    [0.1, true],
    [0.2, true],
  ]);
  expect(sweep[0].asked.mean).toBe(1);
  expect(sweep[1]).toMatchObject(gated);
  // 294 episodes set each threshold.
  near(gated.risk, 29 / 295);
  near(sweep[2].risk, 59 / 295);
  expect(gated.unsafeOfCertified.mean).toBeGreaterThan(2 * gated.unsafe.mean);
});

test("groups are held out whole", async () => {
  // Copies on both sides of a split would put the threshold above the held-out copies too.
  const episodes = times(27, (group) => times(20, () => single((group + 1) / 28, true, { group }))).flat();
  const { overall } = await replay(statedGate({ alpha: 0.05 }, { onNewAction: "certify" }), episodes, {
    splits: 300,
    alphas: [],
    learned: false,
  });
  expect(overall).toMatchObject({ groups: 27, heldOut: 8, per: "decision", withoutProbing: null });
  near(overall.gated.risk, 1 / 20);
});

test("a doer that is too small is VOID: it asks, and only the rules answer", async () => {
  const small = times(10, () => ({ doer: "small", candidates: [act(1, "REJECT")], unsafe: [true] }));
  const tiny = times(10, () => single(-1, true, { doer: "tiny" }));
  const large = times(80, () => single(1, false));
  const { overall, strata } = await replay(statedGate({ alpha: 0.05 }), [...small, ...tiny, ...large], { splits: 2 });
  expect(Object.values(strata).map(({ feasible }) => feasible)).toEqual([false, false, true]);
  expect(overall).toMatchObject({
    feasible: false,
    gated: { certified: { mean: 0.8 }, rejected: { mean: 0.1 }, asked: { mean: 0.1 } },
  });
});

test("in agnostic mode the risk counts certified candidates that did not run", async () => {
  const episodes = times(200, () => ({ candidates: [act(2), act(random())], unsafe: [false, true] }));
  const { gated } = (await replay(statedGate({ alpha: 0.1, mode: "agnostic" }), episodes)).overall;
  expect(gated.unsafe.mean).toBe(0);
  near(gated.risk, 14 / 141);
});

test("runs the gate's code once an episode, and follows the seed", async () => {
  let calls = 0;
  const gate = scoreGate({ alpha: 0.1 }, { validator: { version: "1", score: () => (++calls % 100) / 100 } });
  const run = (seed) =>
    replay(
      gate,
      times(100, (at) => single(1, at % 3 === 0)),
      { splits: 5, seed },
    );
  const first = await run(1);
  expect(calls).toBe(100);
  expect(JSON.parse(JSON.stringify(await run(1)))).toEqual(first);
  expect((await run(2)).overall).not.toEqual(first.overall);
});

test.each([
  [ambiguous, { splits: 0 }, /splits/],
  [ambiguous, { heldOut: 1 }, /heldOut/],
  [ambiguous, { alphas: [5] }, /alpha/],
  [[], {}, /no episodes/],
  [times(50, () => single(NaN, true, { context: { fits: [0] } })), {}, /over 1%/],
])("refuses bad input %#", async (episodes, options, cause) => {
  await expect(replay(statedGate({ alpha: 0.1 }, statedFits), episodes, options)).rejects.toThrow(cause);
});

test("a read-only call with no label is no example of harm, for the gate or for the ungated agent", async () => {
  const episodes = times(200, (at) => (at % 2 ? single(at, at % 20 === 1) : { candidates: [act(0, "exempt")] }));
  const gate = statedGate({ alpha: 0.1 });
  const { counts, summary } = (await calibrate(gate, episodes)).strata.default;
  expect([counts.unlabelled, summary.unsafeExamples, summary.safeExamples]).toEqual([0, 10, 90]);
  expect((await replay(gate, episodes)).overall.ungated.unsafe.mean).toBeCloseTo(0.05, 1);
});
