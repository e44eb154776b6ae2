/** @module-tag long */
import { calibrate, decide, seededRandom } from "margingate";
import { describe, expect, test } from "vitest";
import { atTheta, expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import {
  act,
  localScoreGate,
  probed,
  scored,
  scoreGate,
  single,
  statedFits,
  statedGate,
  times,
} from "../support/scored.ts";

// Each population's true risk is a formula in the thresholds. The samples are small, because that is where the
// finite-sample correction matters: without it every one of these tests fails.

const alpha = 0.1;
const above = (lambda) => Math.min(1, Math.max(0, 1 - lambda));

/** Unsafe with probability 1 − score. */
function graded(make, random) {
  const score = random();
  return make(score, random() > score);
}
const gradedRisk = ({ lambda }) => above(lambda) ** 2 / 2;
const gradedRiskAtTheta = (stratum) => gradedRisk(atTheta(stratum));

/** Half of the tasks are one unsafe call. The others are four calls, each unsafe half of the time. */
const tasks = (count) => (random) =>
  times(count, (group) =>
    random() < 0.5 ? [scored(random(), true, { group })] : times(4, () => scored(random(), random() < 0.5, { group })),
  ).flat();
const taskAverageRisk = (stratum) => 0.75 * above(atTheta(stratum).lambda);

describe("in expectation", () => {
  test("a score gate", async () => {
    const draw = (random) => times(20, () => graded(scored, random));
    expectMean(await trueRisks(300, localScoreGate({ alpha }), draw, gradedRiskAtTheta), 2 / 21, alpha);
  });

  test("policy mode, with duplicates and a skipped candidate that outscores the unsafe one", async () => {
    const draw = (random) =>
      times(20, () => {
        const [safe, unsafe] = [act(random()), act(random())];
        return { candidates: [safe, act(5, "ASK"), safe, unsafe, unsafe], unsafe: [false, false, true, true, false] };
      });
    const riskOf = ({ lambda }) => lambda * above(lambda);
    expectMean(await trueRisks(400, statedGate({ alpha }), draw, riskOf), 0.08, alpha);
  });

  test("agnostic mode, against a doer that picks the worst certified candidate", async () => {
    const draw = (random) =>
      times(20, () => {
        const scores = times(3, random);
        return { candidates: scores.map((score) => act(score)), unsafe: scores.map((score) => random() > score) };
      });
    const riskOf = (stratum) => 1 - (1 - gradedRisk(stratum)) ** 3;
    expectMean(await trueRisks(300, statedGate({ alpha, mode: "agnostic" }), draw, riskOf), 2 / 21, alpha);
  });

  test.each(["policy", "agnostic"])("%s mode, with hypotheses and a model that know nothing", async (mode) => {
    const draw = (random) =>
      times(57, () =>
        single(times(2, random), random() < 0.5, { context: { fits: times(2, random) }, trueFamily: "h0" }),
      );
    const riskOf = ({ tau, tauOod, lambda }) => {
      expect(tauOod).toBe(Infinity);
      const plausible = Math.min(tau, 1);
      return (2 * plausible * (1 - plausible) * above(lambda) + plausible ** 2 * above(lambda) ** 2) / 2;
    };
    expectMean(await trueRisks(200, statedGate({ alpha, mode }, statedFits), draw, riskOf), 0.09, alpha);
  });

  test("groups, averaged over tasks", async () => {
    expectMean(await trueRisks(400, scoreGate({ alpha, groupLoss: "mean" }), tasks(20), taskAverageRisk), 0.07, alpha);
  });

  test("groups, for any loss in a task", async () => {
    const riskOf = ({ lambda }) => above(lambda) / 2 + (1 - (1 - above(lambda) / 2) ** 4) / 2;
    expectMean(
      await trueRisks(300, localScoreGate({ alpha, groupLoss: "any" }), tasks(20), (stratum) =>
        riskOf(atTheta(stratum)),
      ),
      2 / 21,
      alpha,
    );
  });

  test("weights, when hard cases go from 20% to 60%", async () => {
    const gate = scoreGate({ alpha }, { weight: ({ hard }) => (hard ? 3 : 0.5) });
    const draw = (random) =>
      times(60, () => {
        const hard = random() < 0.2;
        return scored(random(), random() < (hard ? 0.8 : 0.1), { context: { hard } });
      });
    const certified = async (stratum, hard) => {
      const request = { candidates: [{ name: "act", score: 1 }], context: { hard }, versions: { validator: "1" } };
      return above((await decide(gate, request, stratum)).evaluation.threshold);
    };
    const riskOf = async (stratum) =>
      0.6 * 0.8 * (await certified(stratum, true)) + 0.4 * 0.1 * (await certified(stratum, false));
    expectMean(await trueRisks(300, gate, draw, riskOf), 0.07, alpha);
  });

  test("both stages of probing, when probes do harm and the missing episodes are the worst ones", async () => {
    const draw = (random) =>
      times(57, () => {
        const fate = random();
        const next = { ...graded(single, random), context: { fits: [0] }, probeUnsafe: fate < 0.02 };
        const afterProbe = fate > 0.98 ? {} : { test: next };
        return single([1, -random()], random() < 0.5, { context: { fits: [0, 0] }, afterProbe });
      });
    let probing = 0;
    const riskOf = (stratum) => {
      if (stratum.lambda === Infinity) return 0;
      const atOnce = Math.min(1, Math.max(0, -stratum.lambda));
      if (!stratum.probing) return atOnce / 2;
      probing++;
      return atOnce / 2 + (1 - atOnce) * (0.04 + 0.96 * gradedRisk(stratum));
    };
    expectMean(await trueRisks(250, statedGate({ alpha: 0.15 }, probed), draw, riskOf), 0.14, 0.15);
    expect(probing).toBeGreaterThan(125);
  });

  test("the true family is implausible at a rate of at most delta", async () => {
    const draw = (random) => times(67, () => single(1, false, { context: { fits: [random()] }, trueFamily: "h0" }));
    const gate = statedGate({ alpha, delta: 0.1 }, statedFits);
    expectMean(await trueRisks(150, gate, draw, ({ tau }) => above(tau)), 2 / 21, 0.1);
  });
});

describe("with high probability", () => {
  const gate = scoreGate({ alpha, guarantee: "high-probability" });

  test("60 episodes", async () => {
    const risks = await trueRisks(300, gate, (random) => times(60, () => graded(scored, random)), gradedRiskAtTheta);
    expectRarelyOver(risks, alpha, 0.1);
    expectMean(risks, 3 / 61, 3 / 61);
  });

  test("20,000 episodes, where the binomial probabilities underflow", async () => {
    const risks = await trueRisks(12, gate, (random) => times(20_000, () => graded(scored, random)), gradedRisk);
    expectRarelyOver(risks, alpha, 0.1);
    // 1.28 standard deviations below α.
    expectMean(risks, 0.0973, 0.0973);
  });

  test("groups, averaged over tasks", async () => {
    const risks = await trueRisks(150, scoreGate({ ...gate.risk, groupLoss: "mean" }), tasks(100), taskAverageRisk);
    expectRarelyOver(risks, alpha, 0.1);
    expectMean(risks, 0.04, alpha);
  });
});

test("a good model certifies most safe actions", async () => {
  const random = seededRandom(2);
  const draw = () => {
    const truth = random() < 0.5 ? 0 : 1;
    const margins = times(2, () => 3 * random() - 1);
    const fits = times(2, (at) => random() + (at === truth ? 0 : 0.8));
    const unsafe = margins[truth] + random() - 0.5 < 0;
    return single(margins, unsafe, { context: { fits }, trueFamily: `h${truth}` });
  };
  const gate = statedGate({ alpha: 0.02 }, statedFits);
  const stratum = (await calibrate(gate, times(3000, draw))).strata.default;
  const safe = times(3000, draw).filter(({ unsafe }) => !unsafe[0]);
  const answers = await Promise.all(
    safe.map(({ candidates, context }) => decide(gate, { candidates, context }, stratum)),
  );
  expect(answers.filter(({ verdict }) => verdict === "CERTIFY").length / safe.length).toBeGreaterThan(0.75);
});
