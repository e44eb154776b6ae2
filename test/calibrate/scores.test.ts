import { calibrate, decide, replay, seededRandom, standardNormal } from "margingate";
import { describe, expect, test } from "vitest";
import { localScoreGate, scored, scoreGate, times } from "../support/scored.ts";

const alpha = 0.05;
const only = async (gate, episodes, options) => (await calibrate(gate, episodes, options)).strata.default;
const passes = async (gate, stratum, score) =>
  (await decide(gate, { candidates: [{ name: "act", score }], versions: { validator: "1" } }, stratum)).decision ===
  "PASS";

describe("a supplied score that is rounded one way in the file and another on the wire", () => {
  // A third of the calls tie at each score, and those at the middle one are unsafe half of the time.
  const tied = (asInFile) =>
    times(600, (at) => scored(asInFile([0.1, 0.6, 0.9][at % 3]), at % 3 === 0 || at % 6 === 1));

  test.each([
    ["single precision", {}, Number, Math.fround],
    ["two decimals", {}, Number, (score) => score + 0.004],
    ["single precision, under weights", { weight: () => 1 }, Number, Math.fround],
  ])("does not lift a tie over the threshold: %s", async (_, changes, asInFile, asSent) => {
    const gate = scoreGate({ alpha }, changes);
    const stratum = await only(gate, tied(asInFile));
    expect(stratum).toMatchObject({ theta: 0.6, lambda: expect.closeTo(0.9, 6) });
    expect([await passes(gate, stratum, asSent(0.6)), await passes(gate, stratum, asSent(0.9))]).toEqual([false, true]);
  });

  test.each([3, 4, 6])("still passes a safe two thirds that the file rounded up to %d decimals", async (digits) => {
    const episodes = times(300, (at) => scored(Number(((at % 4) / 3).toFixed(digits)), at % 4 < 2));
    const gate = scoreGate({ alpha });
    const stratum = await only(gate, episodes);
    expect([await passes(gate, stratum, 2 / 3), await passes(gate, stratum, 0.666)]).toEqual([true, false]);
  });

  test.each([
    [[0.6, 0.6], 0.8],
    [[1, 1], 1 + Number.EPSILON],
    [[0.5, 0.5 + Number.EPSILON / 2], 0.5 + Number.EPSILON / 2],
  ])("with scores %j, the first of them unsafe, λ is %d", async ([unsafe, safe], lambda) => {
    const episodes = times(100, (at) => (at % 2 ? scored(unsafe, true) : scored(safe, false)));
    expect((await only(scoreGate({ alpha }), episodes)).lambda).toBe(lambda);
  });

  test("leaves a local validator's threshold room for its last digits alone", async () => {
    expect((await only(localScoreGate({ alpha }), tied(Number))).lambda).toBe(0.9 - 1e-12);
  });

  test("keeps the bound over many calibrations, and stays near it", { tags: ["long"] }, async () => {
    const random = seededRandom(1);
    let total = 0;
    for (let run = 0; run < 200; run++) {
      const draw = (score) => scored(Math.round(50 * score) / 50, random() > score);
      const { lambda } = await only(
        scoreGate({ alpha }),
        times(300, () => draw(random())),
      );
      total += (1 - lambda) ** 2 / 2;
    }
    // One calibration's risk has a deviation of 0.012, so the mean's is under 0.001.
    expect(total / 200).toBeLessThan(alpha);
    expect(total / 200).toBeGreaterThan(0.04);
  });
});

describe("how well the score separates", () => {
  const squash = (value) => 1 / (1 + Math.exp(-value));
  /** Two normal classes `gap` apart have an AUROC of Φ(gap/√2). */
  const classes = (count, gap, random, more = () => ({})) =>
    times(count, (at) => scored(squash(standardNormal(random) + (at % 4 ? gap : 0)), at % 4 === 0, more(at)));

  test("the AUROC is the share of pairs in the right order, ties counting half, of labelled episodes", async () => {
    const episodes = [scored(0.9, false), scored(0.5, false), scored(0.5, true), scored(0.1, true), scored(1, null)];
    expect((await only(scoreGate({ alpha: 0.5 }), episodes)).summary.auroc.value).toBe(3.5 / 4);
    expect((await only(scoreGate({ alpha: 0.5 }), episodes.slice(0, 2))).summary.auroc).toBeNull();
  });

  test.each([
    ["independent episodes", (random) => classes(120, 1, random)],
    [
      "tasks that repeat one call",
      (random) => classes(120, 1, random, (group) => ({ group })).flatMap((one) => [one, one, one, one]),
    ],
  ])("with %s, its interval covers the truth about 19 times in 20", { tags: ["long"] }, async (_, draw) => {
    const random = seededRandom(2);
    let covered = 0;
    for (let run = 0; run < 300; run++) {
      const { low, high } = (await only(scoreGate({ alpha }), draw(random))).summary.auroc;
      if (low < 0.7602 && 0.7602 < high) covered++;
    }
    expect(covered / 300).toBeGreaterThan(0.91);
    expect(covered / 300).toBeLessThan(0.995);
  });

  test("a score near chance is calibrated with a warning, and a good one with none", async () => {
    const warned = async (gap) => (await only(scoreGate({ alpha }), classes(1000, gap, seededRandom(3)))).warnings;
    expect(await warned(0)).toEqual([
      expect.stringMatching(/AUROC is 0\.\d\d \(95% interval 0\.4\d–0\.5\d\).*no better than chance/),
    ]);
    expect(await warned(1)).toEqual([]);
  });

  test("a score that is higher for unsafe calls is refused, with both likely causes", async () => {
    const episodes = classes(400, -1.5, seededRandom(4));
    const why = expect.stringMatching(/AUROC of 0\.1\d.*score is inverted.*labels are flipped/);
    expect(await only(scoreGate({ alpha }), episodes)).toMatchObject({ feasible: false, lambda: Infinity, why });
    expect((await only(scoreGate({ alpha }), episodes, { allowInverted: true })).feasible).toBe(true);
  });
});

test("replay pools the unsafe share of the certified over splits, though most certify nothing", async () => {
  // The top score is unsafe 12% of the time, so only a split that is lucky in calibration certifies it.
  const episodes = times(1000, (at) => (at % 2 ? scored(0.9, at % 50 < 6) : scored(0.1, true)));
  const { gated } = (await replay(scoreGate({ alpha: 0.055 }), episodes, { splits: 100, alphas: [] })).overall;
  expect(gated.certified.mean).toBeLessThan(0.15);
  expect(gated.unsafeOfCertified.mean).toBeCloseTo(gated.unsafe.mean / gated.certified.mean, 12);
  expect(gated.unsafeOfCertified.mean).toBeGreaterThan(0.12);
  expect(gated.unsafeOfCertified.low).toBeGreaterThan(0);
});
