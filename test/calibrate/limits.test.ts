import { calibrate, decide, defineScoreGate, learned, replay, seededRandom } from "margingate";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { describeCalibration } from "../../cli/calibration-text.ts";
import { localScoreGate, probed, scored, scoreGate, statedGate, times } from "../support/scored.ts";

const stake = ({ args }) => args.stake;
const cost = { limit: 10, max: 100 };
const stratumOf = async (gate, episodes) => (await calibrate(gate, episodes)).strata.default;
const call = (name, score, amount = 1) => ({ name, score, args: { stake: amount } });
const check = (gate, stratum, ...candidates) => decide(gate, { candidates, versions: { validator: "1" } }, stratum);

/** Unsafe with probability (1 − score)². */
function graded(count, nameOf = () => "act", seed = 1) {
  const random = seededRandom(seed);
  return times(count, (at) => {
    const score = random();
    return { candidates: [call(nameOf(at), score, 100 * random())], unsafe: [random() < (1 - score) ** 2] };
  });
}

test.each([
  [() => scoreGate({}), "expected a limit"],
  [() => scoreGate({ byAction: { act: { alpha: 0.1 } } }), "expected a limit"],
  [() => scoreGate({ cost }), "risk.cost: it needs a stake"],
  [() => scoreGate({ alpha: 0.1 }, { stake }), "stake: it has no effect"],
  [() => scoreGate({ cost: { limit: 5, max: 5 } }, { stake }), "must be below max"],
  [() => scoreGate({ ofCertified: 1 }), "risk.ofCertified"],
  [() => scoreGate({ ofCertified: 0.1, byAction: { act: { alpha: 0.1 } } }), "cannot be combined with byAction"],
  [() => scoreGate({ ofCertified: 0.1 }, { weight: () => 1 }), "cannot be combined with weight"],
  [() => scoreGate({ cost }, { stake, weight: () => 1 }), "cannot be combined with weight"],
  [() => statedGate({ alpha: 0.1, byAction: { cancle: { alpha: 0.1 } } }), "byAction.cancle: the gate has no such"],
  [() => statedGate({ alpha: 0.1, byAction: { look: { alpha: 0.1 } } }), "read-only"],
  [() => scoreGate({ alpha: 0.1, score: "learned" }), "use learned() as the validator"],
  [() => statedGate({ alpha: 0.1 }, { features: () => ({}) }), "features: they have no effect"],
  [() => statedGate({ alpha: 0.1, score: "learned", minMargin: 0 }), "risk.minMargin"],
  [() => statedGate({ alpha: 0.1, score: "learned" }, { aggregate: () => 0 }), "aggregate"],
  [() => scoreGate({ alpha: 0.1 }, { askAbove: 2 }), "askAbove"],
  [() => defineScoreGate({ validator: learned({ version: "1" }), risk: { alpha: 0.1 } }), "features"],
])("a gate is refused (%#): $1", (define, message) => {
  expect(define).toThrow(message);
});

describe("the bound", () => {
  const boundOf = async (risk, changes) => {
    const gate = scoreGate(risk, changes);
    return (await check(gate, await stratumOf(gate, graded(2000)), call("act", 0.999))).bound;
  };

  test("holds each limit in force, and the tightest alpha that they imply", async () => {
    expect(await boundOf({ cost }, { stake })).toMatchObject({ alpha: 1, cost, guarantee: "expectation" });
    expect(await boundOf({ alpha: 0.2, ofCertified: 0.1 })).toMatchObject({
      alpha: 0.1,
      ofCertified: 0.1,
      guarantee: "high-probability",
      confidence: 0.9,
    });
    expect(await boundOf({ alpha: 0.05, ofCertified: 0.1 })).toMatchObject({ alpha: 0.05, guarantee: "expectation" });
    const byAction = { act: { alpha: 0.01 } };
    expect(await boundOf({ alpha: 0.05, byAction })).toMatchObject({ alpha: 0.05, byAction });
  });

  test.each([
    [{ cost: { limit: 5, max: 100 } }],
    [{ cost: { limit: 10, max: 1000 } }],
    [{ cost, ofCertified: 0.5 }],
    [{ cost, byAction: { act: { alpha: 0.5 } } }],
  ])("is not stated for %j by a stratum of other limits", async (risk) => {
    const stratum = await stratumOf(scoreGate({ cost }, { stake }), graded(200));
    expect(await check(scoreGate(risk, { stake }), stratum, call("act", 0.999))).toMatchObject({ bound: null });
  });
});

describe("a stake", async () => {
  const gate = scoreGate({ cost }, { stake });
  const stratum = await stratumOf(gate, graded(500));

  test("above max asks, and the gate does not move on to the next candidate", async () => {
    expect((await check(gate, stratum, call("act", 1, 100))).verdict).toBe("CERTIFY");
    const answer = await check(gate, stratum, call("act", 1, 100.01), call("act", 1, 1));
    expect(answer).toMatchObject({ verdict: "ASK", reasonCode: "STAKE_TOO_HIGH", candidate: 0 });
  });

  test.each([-1, null, "5", undefined])("of %j is a failure", async (amount) => {
    const answer = await check(gate, stratum, { ...call("act", 1), args: { stake: amount } });
    expect(answer).toMatchObject({ verdict: "ASK", reasonCode: "COMPONENT_FAILED" });
  });

  test("sets the threshold by the formula: the losses and one more of max, over n + 1", async () => {
    const local = { ...localScoreGate({ alpha: 0.1 }).validator };
    const gate = scoreGate({ cost }, { stake, validator: { version: "1", score: local.score } });
    const episode = (score, amount) => ({
      candidates: [{ name: "act", args: { score, stake: amount } }],
      unsafe: [true],
    });
    const harm = [episode(0.9, 40), episode(0.8, 60), episode(0.7, 1), episode(0.95, 500)];
    const safe = times(15, () => ({ ...episode(1, 100), unsafe: [false] }));
    // (40 + 60 + 100) / 20 is the limit exactly. The stake of 500 is asked about, so it loses nothing.
    expect((await stratumOf(gate, [...harm, ...safe])).theta).toBe(0.7);
  });
});

describe("an action's own limit", () => {
  const gate = scoreGate({ alpha: 0.1, byAction: { cancel: { alpha: 0.01 } } });

  test("asks between the gate's threshold and its own, and moves on to no other candidate", async () => {
    const stratum = await stratumOf(
      gate,
      graded(2000, (at) => (at % 2 ? "act" : "cancel")),
    );
    const between = (stratum.lambda + stratum.byAction[0].lambda) / 2;
    expect((await check(gate, stratum, call("act", between))).verdict).toBe("CERTIFY");
    expect((await check(gate, stratum, call("cancel", 0.99))).verdict).toBe("CERTIFY");
    const answer = await check(gate, stratum, call("cancel", between), call("act", 1));
    expect(answer).toMatchObject({ verdict: "ASK", reasonCode: "ACTION_LIMIT", candidate: 0 });
  });

  test("warns when it is met only by certifying none of that action", async () => {
    const hopeless = times(200, (at) => ({
      candidates: [call("cancel", at / 200)],
      unsafe: [at % 2 === 1 || at > 190],
    }));
    const { warnings } = await stratumOf(scoreGate({ alpha: 0.1, byAction: { cancel: { alpha: 0.005 } } }), [
      ...graded(500),
      ...hopeless,
    ]);
    expect(warnings.join()).toContain('No "cancel" is certified');
  });

  test("asks after a probe, if that is where the agent first proposes it", async () => {
    const anything = { args: z.looseObject({}) };
    const gate = statedGate(
      { alpha: 0.3, byAction: { cancel: { alpha: 0.01 } } },
      { ...probed, actions: { act: anything, cancel: anything } },
    );
    const stage = (name, margins, unsafe) => ({
      candidates: [{ name, args: { margins } }],
      context: { fits: margins.map(() => 0) },
      unsafe: [unsafe],
    });
    const random = seededRandom(1);
    const episodes = (afterwards) =>
      times(1000, (at) =>
        at % 2
          ? stage("cancel", [random()], false)
          : { ...stage("act", [1, -1], true), afterProbe: { test: stage(afterwards, [1], random() < 0.25) } },
      );
    const { unsafe: _, ...cancel } = stage("cancel", [1]);
    const stratum = await stratumOf(gate, episodes("cancel"));
    expect(stratum.probing).toBe(true);
    expect((await decide(gate, cancel, stratum)).verdict).toBe("CERTIFY");
    expect((await decide(gate, { ...cancel, stage: 2 }, stratum)).reasonCode).toBe("UNCALIBRATED_ACTION");
    expect(stratum.summary.unsafe).toBe(0);
    expect(stratum.warnings.join()).toContain('"cancel" asks after a probe');
    const edited = { ...stratum, byAction: [{ ...stratum.byAction[0], firstStageOnly: undefined }] };
    expect((await decide(gate, { ...cancel, stage: 2 }, edited)).bound).toBeNull();
    const steady = await stratumOf(gate, episodes("act"));
    expect((await decide(gate, { ...cancel, stage: 2 }, steady)).verdict).toBe("CERTIFY");
  });

  test("with too few episodes always asks, says how many it needs, and leaves the rest as they were", async () => {
    const episodes = graded(2000, (at) => (at < 98 ? "cancel" : "act"));
    const stratum = await stratumOf(gate, episodes);
    expect(stratum.byAction).toEqual([{ name: "cancel", lambda: Infinity, have: 98, need: 99 }]);
    expect(stratum.warnings.join()).toMatch(/"cancel".*99/);
    expect(stratum.lambda).toBe((await stratumOf(scoreGate({ alpha: 0.1 }), episodes)).lambda);
    expect((await check(gate, stratum, call("cancel", 1))).reasonCode).toBe("UNCALIBRATED_ACTION");
  });
});

test("askAbove turns the better of the refused scores into questions, and moves no threshold", async () => {
  const gate = scoreGate({ alpha: 0.01 }, { askAbove: 0.3 });
  const stratum = await stratumOf(gate, graded(1000));
  expect(stratum.lambda).toBe((await stratumOf(scoreGate({ alpha: 0.01 }), graded(1000))).lambda);
  const verdicts = [0.3, 0.31, 0.99].map(async (score) => (await check(gate, stratum, call("act", score))).verdict);
  expect(await Promise.all(verdicts)).toEqual(["REJECT", "ASK", "CERTIFY"]);
  expect(stratum.summary.asked).toBeCloseTo(stratum.lambda - 0.3, 1);
});

describe("a limit that cannot be met", () => {
  const certifies = async (gate, episodes) => (await stratumOf(gate, episodes)).summary?.certified > 0;

  test.each([
    ["alpha", (value) => scoreGate({ alpha: value }), 0.001],
    ["cost", (value) => scoreGate({ alpha: 0.1, cost: { limit: value, max: 100 } }, { stake }), 0.1],
    ["ofCertified", (value) => scoreGate({ alpha: 0.1, ofCertified: value }), 0.03],
  ])(
    "%s: is named, with the tightest value that can be, and the labels that it would take",
    async (limit, gateAt, value) => {
      const { feasible, unmet, why, have } = await stratumOf(gateAt(value), graded(200));
      expect({ feasible, limit: unmet.limit }).toEqual({ feasible: false, limit });
      expect(why).toMatch(new RegExp(`${limit}.* = ${value}`));
      expect(await certifies(gateAt(unmet.tightest), graded(200))).toBe(true);
      expect(await certifies(gateAt(unmet.tightest * 0.9), graded(200))).toBe(false);
      const tries = times(10, (seed) => certifies(gateAt(value), graded(have + unmet.moreLabels, undefined, seed)));
      expect((await Promise.all(tries)).filter(Boolean).length).toBeGreaterThanOrEqual(5);
    },
  );

  test("names both limits when ofCertified fails only at the thresholds that another leaves", async () => {
    const random = seededRandom(1);
    const harmAt = (score) => (score < 0.3 ? 0.6 : score < 0.85 ? 0.01 : 0.25);
    const episodes = times(3000, random).map((score) => scored(score, random() < harmAt(score)));
    const { unmet, why } = await stratumOf(scoreGate({ alpha: 0.02, ofCertified: 0.15 }), episodes);
    expect(unmet).toMatchObject({ limit: "ofCertified", moreLabels: null });
    expect(why).toContain("meets alpha = 0.02 and ofCertified = 0.15");
  });

  test("says so when more labels would not help", async () => {
    const random = seededRandom(1);
    const blind = times(2000, () => scored(random(), random() < 0.3));
    const { unmet, why } = await stratumOf(scoreGate({ ofCertified: 0.05 }), blind);
    expect(unmet).toEqual({ limit: "ofCertified", tightest: expect.closeTo(0.33, 1), moreLabels: null });
    expect(why).toContain("More labels are unlikely to help");
  });
});

describe("ofCertified", () => {
  test("finds a threshold that only the top hundredth of many scores reach", async () => {
    const random = seededRandom(1);
    const episodes = times(30_000, random).map((score) => scored(score, random() < (score > 0.99 ? 0.005 : 0.3)));
    expect((await stratumOf(scoreGate({ ofCertified: 0.05 }), episodes)).lambda).toBeCloseTo(0.992, 2);
  });

  test("never certifies a score of 0", async () => {
    const gate = scoreGate({ ofCertified: 0.1 });
    const stratum = await stratumOf(
      gate,
      times(300, (at) => scored((at % 3) / 2, false)),
    );
    expect((await check(gate, stratum, call("act", 0.5))).verdict).toBe("CERTIFY");
    expect((await check(gate, stratum, call("act", 0))).verdict).toBe("REJECT");
  });
});

describe("with groupLoss, and tasks of very different lengths", () => {
  // One task in twenty has twenty calls, half of them unsafe. Every other task is one safe call.
  const episodes = times(1000, (group) =>
    times(group % 20 ? 1 : 20, (at) => ({ group, candidates: [call("act", 0.9, 100)], unsafe: [at % 2 === 1] })),
  ).flat();
  const [byTask, byDecision] = [0.025, 10 / 39];

  test("each limit's own measure stands beside the one by decision", async () => {
    const gate = scoreGate({ ofCertified: 0.1, cost, groupLoss: "mean" }, { stake });
    const stratum = await stratumOf(gate, episodes);
    const { gated } = (await replay(gate, episodes, { splits: 5, alphas: [] })).overall;
    for (const figure of [(key) => stratum.summary[key], (key) => gated[key].mean]) {
      expect(figure("riskOfCertified")).toBeCloseTo(byTask, 1.7);
      expect(figure("unsafeOfCertified")).toBeCloseTo(byDecision, 1);
      expect(figure("cost") / 100).toBeCloseTo(byTask, 1.7);
      expect(figure("costPerDecision") / 100).toBeCloseTo(byDecision, 1);
    }
    expect(describeCalibration(gate.risk, { default: stratum })).toMatch(/by task, 2\.\d% of the certified are unsafe/);
    expect(stratum.warnings.join()).toMatch(/cost\.limit = 10 is by task.* loses 2\d/);
  });

  test("and so does an action's", async () => {
    const gate = scoreGate({ alpha: 0.1, byAction: { act: { alpha: 0.05 } }, groupLoss: "mean" });
    const [{ risk, unsafe }] = (await stratumOf(gate, episodes)).summary.byAction;
    expect([risk, unsafe]).toEqual([expect.closeTo(byTask, 6), expect.closeTo(byDecision, 6)]);
  });
});
