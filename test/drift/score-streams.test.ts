/** @module-tag long */
import { describe, expect, test } from "vitest";
import { GATE_DEFAULTS, STRICTEST } from "../../core/drift/settings.ts";
import { quantile, simulateScores } from "../../testkit/simulations/drift-scores.ts";

// `npm run bench:drift` runs each of these on 200 streams of 100,000.
test.each(["continuous", "five values", "20% at −∞"])("%s: a shift either way is caught after long quiet", (kind) => {
  const scenario = { kind, streams: 9, referenceSize: 500, quiet: 100_000, shifts: [-1, 1] };
  const { falseAlarms, delays } = simulateScores(scenario);
  expect(falseAlarms).toBe(0);
  for (const shifted of delays) expect(quantile(shifted, 0.5)).toBeLessThanOrEqual(150);
});

test("with most of the reference at −∞, quiet streams stay quiet and every shift is caught", () => {
  const scenario = { kind: "60% at −∞", streams: 9, referenceSize: 500, quiet: 100_000, shifts: [-1, 1] };
  const { falseAlarms, delays } = simulateScores(scenario);
  expect(falseAlarms).toBe(0);
  for (const shifted of delays) expect(quantile(shifted, 1)).toBeLessThan(Infinity);
});

// Most of the stakes fall early, so many short streams probe the false-alarm rate better than a few long ones.
test.each([1, 20, 100, 500])("with %d reference scores, at most 2 of 200 quiet streams latch", (referenceSize) => {
  const { falseAlarms } = simulateScores({ kind: "continuous", streams: 200, referenceSize, quiet: 2000, shifts: [] });
  expect(falseAlarms).toBeLessThanOrEqual(2);
});

describe("with a gate's defaults", () => {
  const usual = { kind: "continuous", settings: GATE_DEFAULTS, referenceSize: 500, shifts: [] };

  test.each(["runs of 10", "runs of 30", "daily cycle"])("%s latch the strictest test, and not this one", (traffic) => {
    const scenario = { ...usual, traffic, streams: 100, quiet: 10_000 };
    expect(simulateScores(scenario).falseAlarms).toBeLessThanOrEqual(1);
    expect(simulateScores({ ...scenario, streams: 10, settings: STRICTEST }).falseAlarms).toBe(10);
  });

  test("after long quiet, shifts of 2 SD and 1 SD and a stuck validator are caught in time", () => {
    const { falseAlarms, delays } = simulateScores({
      ...usual,
      streams: 25,
      quiet: 100_000,
      shifts: [-2, 2, -1, 1, "stuck"],
    });
    expect(falseAlarms).toBe(0);
    for (const [at, most] of [500, 500, 2000, 2000, 300].entries())
      expect(quantile(delays[at], 0.5)).toBeLessThanOrEqual(most);
  });

  test.each([
    ["tasks of 5", [500, 2000, 300]],
    ["tasks of 1 to 100", [600, 3500, 350]],
    ["tasks of 100 that share one score", [2000, 8000, 400]],
  ])("%s stay quiet, and their shifts are caught in time", (traffic, most) => {
    const { falseAlarms, delays } = simulateScores({
      ...usual,
      traffic,
      streams: 25,
      quiet: 20_000,
      shifts: [-2, -1, "stuck"],
    });
    expect(falseAlarms).toBe(0);
    for (const [at, limit] of most.entries()) expect(quantile(delays[at], 0.5)).toBeLessThanOrEqual(limit);
  });

  test("discrete scores stay quiet, and every shift of them is caught", () => {
    const scenario = { ...usual, kind: "five values", streams: 9, quiet: 100_000, shifts: [-2, 2, -1, 1, "stuck"] };
    const { falseAlarms, delays } = simulateScores(scenario);
    expect(falseAlarms).toBe(0);
    expect(Math.max(...delays.flat())).toBeLessThan(Infinity);
  });
});
