import { calibrate, decide, seededRandom, standardNormal } from "margingate";
import { describe, expect, test } from "vitest";
import { sharedLevel } from "../../core/calibrate/limits/shared-level.ts";
import { logBinomialCdf } from "../../core/drift/binomial.ts";
import { MeanTest } from "../../core/drift/mean-test.ts";
import { normalCdf } from "../reference/drift.ts";
import { expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import { scored, scoreGate, times } from "../support/scored.ts";

const gate = scoreGate({ ofCertified: 0.1 });
const stratumOf = async (of, episodes) => (await calibrate(of, episodes)).strata.default;
const check = (of, stratum, score) =>
  decide(of, { candidates: [{ name: "act", score }], versions: { validator: "1" } }, stratum);

/** Unsafe calls score `shift` standard deviations lower. A shift of 1.19 is an AUROC of 0.8. */
const normalCall = (random, harm, shift) => {
  const unsafe = random() < harm;
  return scored(1 / (1 + Math.exp(shift * unsafe - standardNormal(random))), unsafe);
};

test("300 labels certify over half of the calls at an AUROC of 0.8", { tags: ["long"] }, async () => {
  const draw = (random) => times(300, () => normalCall(random, 0.157, 1.19));
  const found = await trueRisks(400, gate, draw, ({ lambda }) => {
    const cut = lambda < 1 ? Math.log(lambda / (1 - lambda)) : 8;
    const [safe, unsafe] = [0.843 * normalCdf(-cut), 0.157 * normalCdf(-cut - 1.19)];
    return { certified: safe + unsafe, share: lambda < 1 ? unsafe / (safe + unsafe) : 0 };
  });
  expect(found.reduce((sum, { certified }) => sum + certified, 0) / found.length).toBeGreaterThanOrEqual(0.54);
  expect(found.filter(({ share }) => share > 0.1).length / found.length).toBeLessThanOrEqual(0.1);
});

describe("where every threshold is just over the limit, at most a tenth of calibrations find one", {
  tags: ["long"],
}, () => {
  const two = (random) => ({
    candidates: times(2, () => ({ name: "act", score: random() })),
    unsafe: times(2, () => random() < 0.101),
  });
  const lone = (rateAt) => (random) => {
    const score = random();
    return [scored(score, random() < rateAt(score))];
  };
  const task = (length, isUnsafe) => (random, group) => {
    const luck = random();
    return times(length(random), () => scored(random(), isUnsafe(luck, random), { group }));
  };

  test.each([
    ["a flat rate", 300, lone(() => 0.101)],
    ["a flat rate and few labels", 40, lone(() => 0.101)],
    ["a rate that rises and falls", 300, lone((score) => 0.101 + 0.1 * Math.sin(40 * (1 - score)))],
    ["five scores", 300, (random) => [scored(Math.ceil(5 * random()) / 5, random() < 0.101)]],
    ["two candidates", 300, (random) => [two(random)]],
    [
      "tasks of 1 to 5 calls",
      150,
      task(
        (random) => Math.ceil(5 * random()),
        (_, random) => random() < 0.101,
      ),
    ],
    [
      "tasks that go wrong as one",
      150,
      task(
        (random) => Math.ceil(5 * random()),
        (luck) => luck < 0.101,
      ),
    ],
  ])("%s", async (_, units, unit) => {
    const draw = (random) => times(units, (group) => unit(random, group)).flat();
    expectRarelyOver(await trueRisks(300, gate, draw, ({ feasible }) => Number(feasible)), 0, 0.1);
  });
});

test.each([
  [300, 0.1],
  [2000, 0.01],
  [12_000, 0.25],
])("the shared level for %d episodes at %d spends nearly all of the error, and no more", (size, limit) => {
  const counts = times(91, (step) => Math.round(((10 + step) * size) / 100));
  const level = Math.log(sharedLevel(counts, limit, 0.1));
  const allowed = counts.map((count) => {
    let most = Math.ceil(count * limit);
    while (logBinomialCdf(most, count, limit) > level) most--;
    return most;
  });
  const random = seededRandom(1);
  const passes = times(3000, () => {
    let [seen, unsafe] = [0, 0];
    const pass = (count, at) => {
      for (; seen < count; seen++) if (random() < limit) unsafe++;
      return unsafe <= allowed[at];
    };
    return Number(counts.some(pass));
  });
  expectMean(passes, 0.08, 0.1);
});

test("the test of a mean is the exact binomial where each task is one call", () => {
  for (const unsafe of [0, 3, 12]) {
    const mean = new MeanTest();
    mean.add(0.9, unsafe);
    mean.add(-0.1, 100 - unsafe);
    expect(mean.logP(0.9)).toBeCloseTo(logBinomialCdf(unsafe, 100, 0.1), 9);
  }
});

test.each([300, 2000])("a score near chance is called too weak on %d labels, whatever the seed", async (size) => {
  for (let seed = 0; seed < 15; seed++) {
    const random = seededRandom(seed);
    const stratum = await stratumOf(
      gate,
      times(size, () => normalCall(random, 0.2, 0.15)),
    );
    expect(stratum.why).toContain("The score is too weak");
    expect(stratum.unmet.moreLabels).toBeNull();
  }
});

describe.each([{ alpha: 0.05 }, { ofCertified: 0.02 }, { ofUnsafe: 0.3 }])(
  "under %j no risk is spent for nothing",
  (risk) => {
    const limited = scoreGate(risk);
    const random = seededRandom(1);

    test("nothing below a file of only what ran is certified", async () => {
      const ran = times(2000, (at) => scored(0.7 + 0.3 * (at && random()), at % 250 === 249));
      const stratum = await stratumOf(limited, ran);
      expect(stratum.lambda).toBeGreaterThan(0.7 - 1e-6);
      expect([(await check(limited, stratum, 0.6999)).decision, (await check(limited, stratum, 1)).decision]).toEqual([
        "REJECT_ACTION",
        "PASS",
      ]);
    });

    test("a score that separates stops every destructive call, and holds up no ordinary one", async () => {
      const episodes = [
        ...times(3000, () => scored(0.6 + 0.4 * random(), false)),
        ...times(24, () => scored(0.3 * random(), true)),
      ];
      expect((await stratumOf(limited, episodes)).summary).toMatchObject({ unsafeStopped: 24, safeHeldUp: 0 });
    });
  },
);
