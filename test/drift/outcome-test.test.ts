import * as fc from "fast-check";
import { seededRandom } from "margingate";
import { expect, test } from "vitest";
import { foldHour, freshOutcomeEvidence, healthyRate, outcomeLevel } from "../../core/drift/outcome-test.ts";
import { ALARM_LEVEL } from "../../core/drift/score-test.ts";
import { simulateHarm, TASKS } from "../../testkit/simulations/drift-harm.ts";
import { REPORTING, simulateOutcomes } from "../../testkit/simulations/drift-outcomes.ts";
import { quantile } from "../../testkit/simulations/drift-scores.ts";
import { level } from "../reference/drift.ts";
import { SEEDED } from "../support/specs.ts";

const DAY = 24;
const fold = (p0, hours) => hours.reduce((evidence, hour) => foldHour(p0, evidence, hour), freshOutcomeEvidence());
const busyHour = fc
  .tuple(fc.nat(3), fc.integer({ min: 1, max: 12 }))
  .map(([hits, misses]) => ({ hits, trials: hits + misses }));
const history = fc
  .tuple(fc.array(fc.oneof(busyHour, fc.constant({ hits: 0, trials: 0 })), { maxLength: 20 }), busyHour)
  .map(([earlier, last]) => [...earlier, last].map((hour, index) => ({ ...hour, index })));

test("folding equals the definition, whether or not empty hours are left out", () => {
  fc.assert(
    fc.property(history, fc.constantFrom(0.01, 0.08, 0.5, 1), (hours, p0) => {
      for (const given of [hours, hours.filter((hour) => hour.trials > 0)]) {
        expect(outcomeLevel(fold(p0, given)) / level(p0, hours)).toBeCloseTo(1, 9);
      }
    }),
    SEEDED,
  );
});

test("a report that is still to come can only have lowered the evidence", () => {
  fc.assert(
    fc.property(history, fc.nat(), (hours, pick) => {
      const waiting = hours.map((hour) => (hour.index === pick % hours.length ? { ...hour, hits: 0 } : hour));
      expect(outcomeLevel(fold(0.08, waiting))).toBeLessThanOrEqual(outcomeLevel(fold(0.08, hours)));
    }),
    SEEDED,
  );
});

test("a checkpoint is not changed by folding on from it", () => {
  const checkpoint = fold(0.08, [{ index: 3, trials: 50, hits: 4 }]);
  const before = structuredClone(checkpoint);
  foldHour(0.08, checkpoint, { index: 4, trials: 50, hits: 9 });
  expect(checkpoint).toEqual(before);
});

test("hours of a billion trials neither overflow the evidence nor leave it stuck at zero", () => {
  let evidence = freshOutcomeEvidence();
  for (const [index, hits] of [1e9, 1e9, 0, 0, 1.5e8].entries()) {
    evidence = foldHour(0.08, evidence, { index, trials: 1e9, hits });
    expect(JSON.parse(JSON.stringify(evidence))).toEqual(evidence);
    expect(outcomeLevel(evidence)).toBeLessThan(Infinity);
    expect(outcomeLevel(evidence) >= ALARM_LEVEL).toBe(hits > 0);
  }
});

test.each([
  [{ alpha: 0.05 }, { rate: 0.05, of: "all" }],
  [{ ofCertified: 0.05 }, { rate: 0.05, of: "certified", ofAll: 0.025 }],
  [
    { alpha: 0.02, ofCertified: 0.05 },
    { rate: 0.02, of: "all" },
  ],
  [{ ofUnsafe: 0.05 }, { rate: 0.05, of: "all" }],
  [
    { alpha: 0.05, groupLoss: "mean" },
    { rate: 0.1, of: "all" },
  ],
])("under %j the healthy rate is the limit, however little calibration saw", (risk, expected) => {
  const seen = { summary: { certified: 0.5, unsafe: 0.04, risk: 0.02 }, reference: { hits: 38, trials: 40 } };
  expect(healthyRate({ alpha: 1, ...risk }, { per: "decision", ...seen })).toMatchObject(expected);
});

test("a cost limit, which reports cannot measure, holds harm to the most that calibration allows", () => {
  const seen = { per: "decision", summary: { unsafe: 0.048 }, reference: { hits: 24, trials: 500 } };
  expect(healthyRate({ alpha: 1, cost: { limit: 1, max: 9 } }, seen).rate).toBeCloseTo(0.078237, 6);
});

test("a cost limit is not left blind by a small calibration", () => {
  const seen = { per: "decision", summary: { unsafe: 0.025, cost: 2.5 }, reference: { hits: 1, trials: 40 } };
  expect(healthyRate({ alpha: 1, cost: { limit: 5, max: 100 } }, seen).rate).toBeCloseTo(0.075, 6);
});

test.each([
  [24, 100, 34],
  [99, 100, 100],
  [199, 1000, 1000],
])("beside %d safe calls, a task of %d with %d harmful latches within a day", (short, length, harmful) => {
  const hour = (index) => ({
    index,
    trials: short + length,
    tasks: short + 1,
    hits: harmful,
    clusters: [[harmful, 0]],
  });
  expect(
    outcomeLevel(
      fold(
        0.05,
        Array.from({ length: DAY }, (_, index) => hour(index)),
      ),
    ),
  ).toBeGreaterThan(ALARM_LEVEL);
});

test("tasks that last 8 hours and go wrong as one, at the limit, seldom latch in a month", () => {
  const latches = Array.from({ length: 200 }, (_, seed) => {
    const random = seededRandom(seed);
    let [evidence, isBad] = [freshOutcomeEvidence(), false];
    for (let index = 0; index < 30 * DAY && outcomeLevel(evidence) < ALARM_LEVEL; index++) {
      if (index % 8 === 0) isBad = random() < 0.05;
      const hits = isBad ? 12 : 0;
      evidence = foldHour(0.05, evidence, {
        index,
        trials: 12,
        tasks: 1,
        hits,
        clusters: [[hits, hits * (index % 8)]],
      });
    }
    return outcomeLevel(evidence) >= ALARM_LEVEL;
  });
  expect(latches.filter(Boolean).length).toBeLessThanOrEqual(2);
});

test.each(Object.keys(TASKS))(
  "with %s, at most 1% of gates at the limit latch on outcomes or samples",
  { tags: ["long"] },
  (tasks) => {
    expect(simulateHarm({ tasks, times: 1, gates: 500, rounds: 6, calls: 300 }).either).toBeLessThanOrEqual(0.01);
  },
);

test.each([
  ["single calls", 0.9],
  ["tasks of 5", 0.9],
  ["tasks of 10", 0.9],
  ["tasks of 20", 0.7],
])(
  "with %s at three times the limit, 90% latch within a sample of 300 calls, and %d on reports alone",
  (tasks, least) => {
    const { outcomes, samples } = simulateHarm({ tasks, times: 3, gates: 2000, rounds: 1, calls: 300 });
    expect(samples).toBeGreaterThanOrEqual(0.9);
    expect(outcomes).toBeGreaterThanOrEqual(least);
  },
);

test.each(Object.keys(REPORTING))(
  "healthy gates with harm reported %s seldom latch",
  { tags: ["long"] },
  (reporting) => {
    const scenario = { reporting, gates: 100, perHour: 100, quietHours: 14 * DAY, harmfulHours: 0 };
    expect(simulateOutcomes(scenario).falseAlarms).toBeLessThanOrEqual(1);
  },
);

test.each([
  ["at once", DAY],
  ["up to 3 days late", 4 * DAY],
  ["in weekly batches", 7 * DAY],
  ["3 incidents in 4", 7 * DAY],
])("tripled harm reported %s latches", { tags: ["long"] }, (reporting, hours) => {
  const { delays } = simulateOutcomes({
    reporting,
    gates: 50,
    perHour: 100,
    quietHours: 14 * DAY,
    harmfulHours: 7 * DAY,
  });
  expect(quantile(delays, 0.5)).toBeLessThanOrEqual(hours);
});

test("bad input is refused", () => {
  const evidence = fold(0.08, [{ index: 5, trials: 1, hits: 0 }]);
  const next =
    (hour, p0 = 0.08) =>
    () =>
      foldHour(p0, evidence, { index: 6, trials: 1, hits: 0, ...hour });
  for (const index of [5, -1, 6.5, NaN]) expect(next({ index })).toThrow(`a whole hour from 6 on, not ${index}`);
  for (const counts of [{ hits: NaN }, { hits: -1 }, { trials: Infinity }, { trials: undefined }]) {
    expect(next(counts)).toThrow("hour 6 cannot have");
  }
  expect(next({}, NaN)).toThrow("the healthy rate NaN");
});
