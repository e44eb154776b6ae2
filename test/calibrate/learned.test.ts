import {
  calibrate,
  decide,
  defineScoreGate,
  learned,
  replay,
  seededRandom,
  standardNormal,
  supplied,
} from "margingate";
import { describe, expect, test } from "vitest";
import { atTheta, expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import { act, single, statedFits, statedGate, times } from "../support/scored.ts";

const learnedGate = (risk, changes) =>
  defineScoreGate({ validator: learned({ version: "1", features: (_, context) => context }), risk, ...changes });
const episodeOf = (context, unsafe) => ({ candidates: [{ name: "act" }], context, unsafe: [unsafe] });
const logistic = (logOdds) => 1 / (1 + Math.exp(-logOdds));
const stratumOf = async (gate, episodes) => (await calibrate(gate, episodes)).strata.default;
const check = (gate, context, stratum) => decide(gate, { candidates: [{ name: "act" }], context }, stratum);

describe("the guarantee", { tags: ["long"] }, () => {
  /** One signal, among `noise` numbers that mean nothing. */
  const situation = (random, noise) => {
    const context = { signal: standardNormal(random) };
    for (let at = 0; at < noise; at++) context[`noise${at}`] = random();
    return { context, harm: logistic(-1 - 2 * context.signal) };
  };

  /** On a finite population, by `decide`. */
  async function losses(gate, noise, size, trials) {
    const source = seededRandom(3);
    const population = times(200, () => situation(source, noise));
    const draw = (random) =>
      times(size, () => {
        const { context, harm } = population[Math.floor(random() * population.length)];
        return episodeOf(context, random() < harm);
      });
    return trueRisks(trials, gate, draw, async (stratum) => {
      const sums = { certified: 0, harm: 0 };
      for (const { context, harm } of population) {
        if ((await check(gate, context, atTheta(stratum))).verdict !== "CERTIFY") continue;
        sums.certified++;
        sums.harm += harm;
      }
      return { risk: sums.harm / population.length, ofCertified: sums.harm / (sums.certified || 1) };
    });
  }

  test("holds with 200 features of noise, which fit the first part perfectly", async () => {
    const found = await losses(learnedGate({ alpha: 0.1 }), 200, 28, 60);
    expectMean(
      found.map(({ risk }) => risk),
      0.09,
      0.1,
    );
  });

  test("holds for the share among the certified", async () => {
    const shares = (await losses(learnedGate({ ofCertified: 0.2 }), 10, 400, 40)).map(({ ofCertified }) => ofCertified);
    expectRarelyOver(shares, 0.2, 0.1);
    expectMean(shares, 0.12, 0.2);
  });

  test.each(["policy", "agnostic"])("holds for a margin gate in %s mode whose model knows nothing", async (mode) => {
    const gate = statedGate({ alpha: 0.1, mode, score: "learned" }, statedFits);
    const situations = (random, count) =>
      times(count, () =>
        single(times(2, random), random() < 0.5, { context: { fits: times(2, random) }, trueFamily: "h0" }),
      );
    const fresh = seededRandom(4);
    const riskOf = async (stratum) => {
      const checks = situations(fresh, 100).map(({ candidates, context }) =>
        decide(gate, { candidates, context }, atTheta(stratum)),
      );
      return (await Promise.all(checks)).filter(({ verdict }) => verdict === "CERTIFY").length / 200;
    };
    expectMean(await trueRisks(150, gate, (random) => situations(random, 28), riskOf), 0.09, 0.1);
  });
});

describe("a learned validator", async () => {
  const random = seededRandom(1);
  const EFFECTS = { shop: 1.5, phone: 0, chat: -1.5 };
  const situation = () => {
    const channel = Object.keys(EFFECTS)[Math.floor(3 * random())];
    const context = { judge: standardNormal(random), verified: random() < 0.5, channel, noise: standardNormal(random) };
    return { context, safe: logistic(1 + 2 * context.judge + context.verified + EFFECTS[channel]) };
  };
  const episodes = times(6000, situation).map(({ context, safe }) => episodeOf(context, random() > safe));
  const gate = learnedGate({ alpha: 0.05 });
  const stratum = await stratumOf(gate, episodes);
  const usual = { judge: 1, verified: true, channel: "shop", noise: 0 };
  const scoreOf = async (changes) => (await check(gate, { ...usual, ...changes }, stratum)).evaluation.score;

  test("finds the true chance that an action is safe", async () => {
    const errors = times(200, situation).map(async ({ context, safe }) => Math.abs((await scoreOf(context)) - safe));
    expect((await Promise.all(errors)).reduce((sum, error) => sum + error) / 200).toBeLessThan(0.04);
  });

  test("names the features that weighed most, the strongest first", async () => {
    const { evaluation } = await check(gate, { ...usual, judge: -1.2 }, stratum);
    expect(evaluation.features.slice(0, 3)).toEqual([
      { name: "judge", value: -1.2, effect: expect.closeTo(-2.4, 0) },
      { name: "channel", value: "shop", effect: expect.closeTo(1.5, 0) },
      { name: "verified", value: 1, effect: expect.closeTo(0.5, 0) },
    ]);
  });

  test.each(["fax", "__proto__", "constructor", ""])(
    "takes the unseen category %j for an average one",
    async (channel) => {
      const logOdds = async (name) => -Math.log(1 / (await scoreOf({ channel: name })) - 1);
      const seen = await Promise.all(Object.keys(EFFECTS).map(logOdds));
      expect(await logOdds(channel)).toBeCloseTo(seen.reduce((sum, each) => sum + each) / 3, 1);
    },
  );

  test.each([
    [{ judge: undefined }, '"judge" is undefined'],
    [{ judge: null }, '"judge" is null'],
    [{ judge: "0.9" }, '"judge" is text'],
    [{ channel: 3 }, '"channel" is a number'],
    [{ judge: [1] }, '"judge" is object'],
    [{ "gate.bestScore": 1 }, "are reserved for the gate's own features"],
  ])("passes nothing when a feature is %j", async (changes, error) => {
    const features = (_, context) => ({ ...context, ...changes });
    const answer = await check({ ...gate, validator: { ...gate.validator, features } }, usual, stratum);
    expect(answer).toMatchObject({ verdict: "ASK", reasonCode: "COMPONENT_FAILED", bound: null });
    expect(answer.evaluation.error).toContain(error);
  });

  test.each([NaN, Infinity])("passes nothing when a number is %d, or is left out", async (judge) => {
    const features = (_, context) => ({ ...context, judge });
    const broken = { ...gate, validator: { ...gate.validator, features } };
    expect((await check(broken, usual, stratum)).reasonCode).toBe("COMPONENT_FAILED");
    const { judge: _, ...rest } = usual;
    expect((await check(gate, rest, stratum)).evaluation.error).toContain('"judge" is missing');
  });

  test("states no bound on weights that were edited, and passes nothing without weights", async () => {
    expect(await check(gate, usual, stratum)).toMatchObject({ verdict: "CERTIFY", bound: { alpha: 0.05 } });
    const edited = { ...stratum, learned: { ...stratum.learned, intercept: 9 } };
    expect(await check(gate, usual, edited)).toMatchObject({ verdict: "CERTIFY", bound: null });
    expect((await check(gate, usual, { lambda: 0 })).verdict).toBe("ASK");
  });

  test("certifies more than its best signal does alone", async () => {
    const options = { splits: 2, alphas: [] };
    const alone = episodes.map(({ context, unsafe }) => ({
      candidates: [{ name: "act", score: logistic(context.judge) }],
      unsafe,
    }));
    const judged = defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.05 } });
    const certified = async (...given) => (await replay(...given, options)).overall.gated.certified.mean;
    expect(await certified(gate, episodes)).toBeGreaterThan((await certified(judged, alone)) + 0.03);
  });

  test("is the same for the same seed", async () => {
    expect((await stratumOf(gate, episodes)).learned).toEqual(stratum.learned);
  });
});

describe("a learned margin gate", async () => {
  const random = seededRandom(2);
  // The better fit is the truth nine times in ten.
  const episodes = times(2000, () => {
    const margins = times(2, () => 2 * random() - 0.7);
    const best = Math.floor(2 * random());
    const truth = random() < 0.9 ? best : 1 - best;
    const fits = times(2, (at) => (at === best ? 0 : 1) + random());
    return single(margins, margins[truth] < 0, { context: { fits }, trueFamily: `h${truth}` });
  });
  const advised = {
    hypotheses: {
      version: "1",
      propose: ({ fits, hunch }) => [
        ...statedFits.hypotheses.propose({ fits }),
        ...(hunch ? [{ name: "hunch", score: 0, params: 2, advisory: true }] : []),
      ],
    },
  };
  const gate = statedGate({ alpha: 0.03, score: "learned" }, advised);
  const stratum = await stratumOf(gate, episodes);
  const answerTo = (margins, context) => decide(gate, { candidates: [act(margins)], context }, stratum);

  test("rejects what is unsafe under every plausible hypothesis, whatever the weights", async () => {
    const credulous = { ...stratum, learned: { intercept: 30, terms: [] } };
    const answer = await decide(gate, { candidates: [act([-1, -1])], context: { fits: [0.5, 1.5] } }, credulous);
    expect(answer.reasonCode).toBe("ACTION_PREVIEW_UNSAFE");
  });

  test("asks in a situation that no hypothesis fits", async () => {
    expect((await answerTo([1, 1], { fits: [0.5, 1.5] })).verdict).toBe("CERTIFY");
    expect((await answerTo([1, 1], { fits: [50, 60] })).reasonCode).toBe("OUT_OF_DISTRIBUTION");
  });

  test("lets an advisory hypothesis lower a score, and never raise one", async () => {
    let lowered = 0;
    for (const { candidates, context } of episodes.slice(0, 200)) {
      const margins = [...candidates[0].args.margins, 6 * random() - 3];
      const [without, withIt] = await Promise.all(
        [false, true].map(async (hunch) => (await answerTo(margins, { ...context, hunch })).evaluation.score),
      );
      expect(withIt ?? -Infinity).toBeLessThanOrEqual(without ?? -Infinity);
      if (withIt < without) lowered++;
    }
    expect(lowered).toBeGreaterThan(20);
    // A warning weighs as much as the best hypothesis, so it leaves about an even chance.
    const { evaluation } = await answerTo([1, 1, -1], { fits: [0.5, 1.5], hunch: true });
    expect(evaluation.score).toBeLessThan(0.75);
    expect((await answerTo([1, 1, -1], { fits: [0.5, 1.5] })).evaluation.score).toBeGreaterThan(0.95);
  });

  test("replay shows a worst-case gate what a learned score would certify", async () => {
    const options = { splits: 3, alphas: [] };
    const { overall } = await replay(statedGate({ alpha: 0.03 }, advised), episodes, options);
    const own = (await replay(gate, episodes, options)).overall;
    expect(overall.learned.certified.mean).toBeCloseTo(own.gated.certified.mean, 2);
    expect(own.learned ?? null).toBeNull();
  });
});

describe("a feature far outside what was seen", async () => {
  const random = seededRandom(1);
  const NOW = 1.8e12;
  const episodes = times(3000, (at) => {
    const context = { size: 5 + 95 * random(), doubt: standardNormal(random), time: NOW + 1000 * at };
    return episodeOf(context, random() < logistic(2 * context.doubt - context.size / 30));
  });
  const gate = learnedGate({ alpha: 0.05 });
  const stratum = await stratumOf(gate, episodes);
  const usual = { size: 50, doubt: -2, time: NOW };

  test.each([{ size: 50_000 }, { size: -200 }, { time: NOW + 86_400_000 }])(
    "%j gets ASK, and is named",
    async (odd) => {
      expect((await check(gate, usual, stratum)).decision).toBe("PASS");
      expect(await check(gate, { ...usual, ...odd }, stratum)).toMatchObject({
        ...{ decision: "ASK", reasonCode: "OUT_OF_DISTRIBUTION", overrideable: true, bound: null },
        evaluation: { features: [{ name: Object.keys(odd)[0] }] },
      });
    },
  );

  test("a value a little outside counts as the nearest that was seen, and cannot outweigh the other features", async () => {
    const [near, far] = await Promise.all([101, 190].map((size) => check(gate, { ...usual, size, doubt: 2 }, stratum)));
    expect(far.evaluation.score).toBe(near.evaluation.score);
    expect(far.reasonCode).toBe("SCORE_TOO_LOW");
  });

  test("replay asks about it as serving does", async () => {
    const odd = episodeOf({ ...usual, size: 50_000 }, false);
    const { gated } = (await replay(gate, [...episodes.slice(0, 299), odd], { splits: 30, alphas: [] })).overall;
    expect(gated.asked.mean).toBeCloseTo(1 / 300, 2.3);
  });
});
