import { driftMonitor, isDrifted, seededRandom } from "margingate";
import { expect, test } from "vitest";
import { ksCritical } from "../../core/drift/ks.ts";
import { normals } from "../../testkit/simulations/drift-scores.ts";
import { scoreGate } from "../support/scored.ts";

test("the monitor latches on a shift, holds, and starts again after a reset", () => {
  const random = seededRandom(1);
  const monitor = driftMonitor(Float64Array.from(normals(500, random)));
  const feed = (count, shift) => normals(count, random).map((score) => monitor.observe(score + shift));
  expect(feed(5000, 0)).not.toContain(true);
  expect(feed(300, 1).at(-1)).toBe(true);
  expect(monitor.level).toBeGreaterThan(200);
  expect(feed(5000, 0)).not.toContain(false);
  monitor.reset();
  expect(monitor.level).toBe(0);
  expect(feed(5000, 0)).not.toContain(true);
  expect(feed(300, -1).at(-1)).toBe(true);
});

test("a constant reference stays quiet on that value, and notices another", () => {
  const monitor = driftMonitor(Array(500).fill(1));
  expect(Array(50_000).fill(1).some(monitor.observe)).toBe(false);
  expect(Array(50).fill(0.99).some(monitor.observe)).toBe(true);
});

test("scores drawn with the monitor's own seed are independent of its tie keys", () => {
  const random = seededRandom(0);
  const coin = (draw) => (draw < 0.5 ? 0 : 1);
  const monitor = driftMonitor(
    Array.from({ length: 500 }, (_, at) => at % 2),
    { seed: 0 },
  );
  expect(Array.from({ length: 20_000 }, random).map(coin).some(monitor.observe)).toBe(false);
});

test("a burst latches it by default, and not in blocks", () => {
  const reference = normals(500, seededRandom(1));
  const latches = (count, settings) => Array(count).fill(9).some(driftMonitor(reference, settings).observe);
  expect([latches(5), latches(40, { block: 20, tolerance: 0.5 }), latches(500, { block: 20, tolerance: 0.5 })]).toEqual(
    [true, false, true],
  );
});

test.each([{ block: 0 }, { block: 1.5 }, { tolerance: -1 }, { tolerance: NaN }])(
  "the settings %j are refused",
  (settings) => {
    const [name] = Object.keys(settings);
    expect(() => driftMonitor([1], settings)).toThrow(name);
    expect(() => scoreGate({ alpha: 0.1 }, { drift: settings })).toThrow(`drift.${name}`);
  },
);

test.each([0.6, 0.7, 0.8])("a validator that sticks at a score which %d of the reference has is caught", (share) => {
  const random = seededRandom(1);
  const healthy = (count) => Array.from({ length: count }, () => (random() < share ? 0.99 : 0.5 * random()));
  const monitor = driftMonitor(healthy(500), { block: 20, tolerance: 0.5 });
  expect(healthy(20_000).some(monitor.observe)).toBe(false);
  expect(Array(10_000).fill(0.99).some(monitor.observe)).toBe(true);
});

test("a reference that could not be watched is refused", () => {
  expect(() => driftMonitor([])).toThrow("needs at least one score");
  expect(() => driftMonitor([1, NaN])).toThrow("reference score 1 must be a number, but is NaN");
  expect(() => driftMonitor(["0.5"])).toThrow("reference score 0 must be a number, but is of type string");
});

test("critical values are Kolmogorov's", () => {
  expect(ksCritical(200, 500, 0.05)).toBeCloseTo(1.3581 * Math.sqrt(700 / 100_000), 5);
  expect(ksCritical(50, 50, 0.01)).toBeCloseTo(1.6276 * 0.2, 4);
});

test("isDrifted turns at the critical value of its level", () => {
  // Offset by d, these have the statistic d/100. The critical values are 0.192 and 0.230.
  const from = (start) => Array.from({ length: 100 }, (_, at) => start + at);
  expect([19, 20, -20].map((offset) => isDrifted(from(offset), from(0)))).toEqual([false, true, true]);
  expect([23, 24].map((offset) => isDrifted(from(offset), from(0), 0.01))).toEqual([false, true]);
});

test("isDrifted refuses what it cannot compare", () => {
  expect(() => isDrifted([], [1])).toThrow("non-empty");
  expect(() => isDrifted([1], [1, NaN])).toThrow("NaN");
  expect(() => isDrifted([1], [1], 5)).toThrow("significance level");
});
