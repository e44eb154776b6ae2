import { calibrate, decide, seededRandom } from "margingate";
import { describe, expect, test } from "vitest";
import { nextUp } from "../../core/kernel/statistics.ts";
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

const only = async (gate, episodes, options) => Object.values((await calibrate(gate, episodes, options)).strata)[0];
/** Margins 1 to 19; those up to 5 are unsafe. */
const ladder = (more) => times(19, (at) => single(at + 1, at < 5, more));

describe("the threshold", () => {
  test("is the next double above the highest critical score that must be kept out", async () => {
    const gate = statedGate({ alpha: 0.1 });
    const stratum = await only(gate, ladder());
    expect(stratum).toMatchObject({
      feasible: true,
      theta: 4,
      lambda: nextUp(4),
      n: 19,
      tau: Infinity,
      per: "decision",
    });
    expect((await decide(gate, { candidates: [act(4), act(nextUp(4))] }, stratum)).candidate).toBe(1);
  });

  test("with nothing to keep out is the lowest finite score seen, which for a score gate is the lowest safe one", async () => {
    expect(await only(statedGate({ alpha: 0.5 }), [...ladder(), single(-1, true)])).toMatchObject({
      theta: -Infinity,
      lambda: 1,
    });
    expect(
      (
        await only(
          statedGate({ alpha: 0.5 }),
          times(3, () => single(-1, true)),
        )
      ).lambda,
    ).toBe(Infinity);
    expect(await only(localScoreGate({ alpha: 0.5 }), [scored(0.7, false)])).toMatchObject({
      theta: 0,
      lambda: expect.closeTo(0.7, 11),
    });
  });

  test("is at least minMargin", async () => {
    expect((await only(statedGate({ alpha: 0.1, minMargin: 7 }), ladder())).lambda).toBe(7);
    expect((await only(statedGate({ alpha: 0.1, minMargin: 2 }), ladder())).lambda).toBe(nextUp(4));
  });

  test("counts thirds of a group exactly", async () => {
    const episodes = times(19, (group) =>
      times(3, (at) => single(3 * group + at, true, { group: `g${group}` })),
    ).flat();
    // One whole loss is allowed: the top three episodes.
    for (const [groupLoss, per] of [
      [undefined, "decision"],
      ["mean", "task-average"],
    ]) {
      expect(await only(statedGate({ alpha: 0.1, groupLoss }), episodes)).toMatchObject({ theta: 53, n: 19, per });
    }
    expect(await only(statedGate({ alpha: 0.1, groupLoss: "any" }), episodes)).toMatchObject({
      theta: 53,
      per: "task",
    });
  });

  test("with weights is each check's own, by the definition", async () => {
    const random = seededRandom(3);
    const gate = statedGate({ alpha: 0.2 }, { weight: ({ weight }) => weight });
    const rows = times(60, () => ({
      margin: Math.ceil(30 * random()),
      unsafe: random() < 0.5,
      weight: Math.ceil(4 * random()),
    }));
    const stratum = await only(
      gate,
      rows.map(({ margin, unsafe, weight }) => single(margin, unsafe, { context: { weight } })),
    );
    const total = (some) => some.reduce((sum, { weight }) => sum + weight, 0);
    for (const weight of [0.01, 1, 7, 20, 1000]) {
      for (let margin = 1; margin <= 31; margin++) {
        const losses = total(rows.filter((row) => row.unsafe && row.margin >= margin));
        const { verdict } = await decide(gate, { candidates: [act(margin)], context: { weight } }, stratum);
        expect(verdict === "CERTIFY").toBe((losses + weight) / (total(rows) + weight) <= 0.2);
      }
    }
  });
});

describe("strata", () => {
  const mixed = [...ladder({ doer: "big" }), ...ladder({ doer: "__proto__" }).slice(0, 8)];

  test("a doer that is too small does not spoil the others", async () => {
    const gate = statedGate({ alpha: 0.1 });
    const { strata } = await calibrate(gate, mixed);
    expect(Object.entries(strata)).toMatchObject([
      ["big", { feasible: true, theta: 4 }],
      ["__proto__", { feasible: false, have: 8, need: 9, why: "alpha = 0.1 needs 9 episodes, and there are 8" }],
    ]);
    expect((await decide(gate, { candidates: [act(99)] }, Object.values(strata)[1])).status).toBe("VOID");
    expect(strata.constructor).toBeUndefined();
  });

  test("agnostic mode pools the doers", async () => {
    expect((await calibrate(statedGate({ alpha: 0.1, mode: "agnostic" }), mixed)).strata).toMatchObject({
      "*": { n: 27 },
    });
  });

  test("groups count once towards the floor", async () => {
    expect(await only(statedGate({ alpha: 0.1 }), ladder({ group: "one" }))).toMatchObject({
      feasible: false,
      have: 1,
    });
  });

  test("episodes that never reach a score open nothing", async () => {
    const gate = scoreGate({ alpha: 0.1 }, { actions: { other: {} } });
    expect(
      await only(
        gate,
        times(50, () => scored(0.9, true)),
      ),
    ).toMatchObject({ feasible: false, counts: { invalid: 50 } });
  });
});

describe("the split", () => {
  const random = seededRandom(4);
  const episodes = times(400, (at) => single(at, true, { context: { fits: [at] }, trueFamily: "h0" }));

  test("keeps a group on one side", async () => {
    const grouped = episodes.map((episode, at) => ({ ...episode, group: `g${at % 100}` }));
    const stratum = await only(statedGate({ alpha: 0.1 }, statedFits), grouped);
    expect(stratum).toMatchObject({
      n: 70,
      summary: { unsafeExamples: 280 },
      reference: { scores: { length: 280 }, trials: 70 },
    });
    expect(new Set(stratum.reference.scores.filter(Number.isFinite).map((score) => score % 100)).size).toBe(70);
  });

  test("takes τ and τ_ood from the episodes that do not set λ", async () => {
    const { tau, tauOod, reference, n } = await only(statedGate({ alpha: 0.1, delta: 0 }, statedFits), episodes);
    expect([n, tau, reference.scores.includes(tauOod)]).toEqual([280, Infinity, false]);
    // The first part's 120 scores allow none above τ_ood, so all the higher ones are in the second part.
    expect(reference.scores.filter((score) => score === -Infinity)).toHaveLength(399 - tauOod);
    const first = times(tauOod + 1, (at) => at).filter((at) => !reference.scores.includes(at));
    expect(first).toHaveLength(120);
    expect((await only(statedGate({ alpha: 0.1, delta: 0.25 }, statedFits), episodes)).tau).toBe(first[90]);
  });

  test("follows the seed, and not other doers or the kind of iterable", async () => {
    const gate = statedGate({ alpha: 0.1 }, statedFits);
    async function* stream() {
      for (const episode of episodes) yield* [{ ...episode, doer: "other" }, episode];
    }
    const stratum = await only(gate, episodes, { seed: 5 });
    expect((await calibrate(gate, stream(), { seed: 5 })).strata.default).toEqual(stratum);
    expect((await only(gate, episodes, { seed: 6 })).reference).not.toEqual(stratum.reference);
  });

  test("τ is infinite with no trueFamily, or with one that is never proposed", async () => {
    for (const trueFamily of [undefined, "unheard of"]) {
      const stratum = await only(
        statedGate({ alpha: 0.1 }, statedFits),
        episodes.map((episode) => ({ ...episode, trueFamily })),
      );
      expect(stratum.tau).toBe(Infinity);
      expect(stratum.warnings.join()).toMatch(/trueFamily/);
    }
  });

  test("delta auto drops a rival that only gets in the way, and falls back to 0.05", async () => {
    const rivals = times(1000, (at) => {
      const fits = [at % 6 === 0 ? 2 + random() : random(), 1.5];
      return single([1, -1], at % 2 === 0 && fits[0] > 2, { context: { fits }, trueFamily: "h0" });
    });
    const gate = statedGate({ alpha: 0.05, minMargin: 0 }, statedFits);
    const tuned = await only(gate, rivals);
    expect(tuned.tau).toBeLessThan(1.5);
    expect(tuned.summary.certified).toBeGreaterThan(0.75);
    expect((await only(statedGate({ alpha: 0.05, minMargin: 9 }, statedFits), rivals)).delta).toBe(0.05);
  });

  test("probing is on only where it certifies more", async () => {
    const withSequel = (next) =>
      times(100, (at) =>
        single([1, -1], at % 2 === 0, { context: { fits: [0, 0] }, afterProbe: next && { test: next } }),
      );
    const gate = statedGate({ alpha: 0.1 }, probed);
    const resolved = single(1, false, { context: { fits: [0] } });
    expect(await only(gate, withSequel(resolved))).toMatchObject({
      probing: true,
      summary: { certified: 1, probed: 1 },
    });
    expect((await only(gate, withSequel({ ...resolved, probeUnsafe: true }))).probing).toBe(false);
    expect((await only(gate, withSequel({ cut: true }))).probing).toBe(false);
    expect(await only(gate, withSequel())).toMatchObject({ probing: false, counts: { probeMissing: 100 } });
  });
});

describe("what a stratum reports", () => {
  test("examples stopped and held up, the curve, and what other α would cost", async () => {
    const episodes = [
      ...ladder(),
      single(2.5, false),
      single(-1, true),
      { candidates: [act(9, "ASK")], unsafe: [false] },
    ];
    const { summary, curve, reference } = await only(statedGate({ alpha: 0.1 }), episodes);
    expect(summary).toMatchObject({
      unsafeExamples: 6,
      unsafeStopped: 5,
      safeExamples: 16,
      safeHeldUp: 2,
      suggestedAlpha: null,
    });
    expect(summary).toMatchObject({
      certified: 15 / 22,
      rejected: 1 / 22,
      asked: 6 / 22,
      risk: 1 / 22,
      unsafeOfCertified: 1 / 15,
    });
    expect(summary.alternatives.map(({ alpha, lambda, risk }) => [alpha, lambda, risk])).toEqual([
      [0.05, nextUp(5), 0],
      [0.1, nextUp(4), 1 / 22],
      [0.2, nextUp(2), 3 / 22],
    ]);
    expect(curve.find(({ lambda }) => lambda === 3)).toMatchObject({ risk: 3 / 22, certified: 17 / 22, asked: 4 / 22 });
    const { bins, below } = summary.histogram;
    expect([bins[0], bins.at(-1), below]).toMatchObject([{ from: 1, unsafe: 1 }, { to: 19, safe: 1 }, { unsafe: 1 }]);
    expect(reference).toEqual({
      scores: [-Infinity, 1, 2, 2.5, ...times(17, (at) => at + 3)],
      size: 21,
      grouped: false,
      hits: 1,
      trials: 22,
    });
  });

  test("an α that stops nothing gets a suggestion that does", async () => {
    const episodes = times(300, (at) => scored((at + 1) / 300, at % 25 === 1));
    const { summary, warnings } = await only(scoreGate({ alpha: 0.05 }), episodes);
    expect(summary).toMatchObject({ unsafeStopped: 0, suggestedAlpha: 0.02 });
    expect(warnings).toEqual([
      expect.stringContaining("no better than chance"),
      expect.stringContaining("Try alpha = 0.02."),
    ]);
    expect((await only(scoreGate({ alpha: 0.02 }), episodes)).summary.unsafeStopped).toBe(7);
  });

  test("the curve and the reference are capped", async () => {
    const { curve, reference, lambda } = await only(
      statedGate({ alpha: 0.1 }),
      times(6000, (at) => single(at, at % 2 === 0)),
    );
    expect(curve.length).toBeLessThanOrEqual(200);
    expect(curve.map((point) => point.lambda)).toContain(lambda);
    expect([new Set(reference.scores).size, reference.size]).toEqual([5000, 5000]);
    // A fair draw of 0 to 5,999, and not the first ones.
    expect(reference.scores[2500]).toBeCloseTo(3000, -2);
  });

  test("with weights the reference is drawn by weight, and is worth its effective size", async () => {
    const gate = statedGate({ alpha: 0.1 }, { weight: ({ weight }) => weight });
    const { reference } = await only(
      gate,
      times(200, (at) => single(at % 2, false, { context: { weight: at % 2 ? 9 : 1 } })),
    );
    expect(reference.scores.filter(Boolean).length / reference.scores.length).toBeCloseTo(0.9, 1);
    expect(reference.size).toBeCloseTo(1 / (8200 / 1e6 + 1 / 5000));
  });

  test("a passed exempt action that is unsafe, and a blind monitor, are warned of", async () => {
    const { warnings } = await only(statedGate({ alpha: 0.1 }), [
      ...ladder(),
      { candidates: [act(1, "exempt")], unsafe: true },
    ]);
    expect(warnings).toEqual([
      expect.stringMatching(/^In 1 episode a read-only/),
      expect.stringMatching(/only 19 independent scores/),
    ]);
  });
});
