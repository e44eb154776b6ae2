import { resolve } from "node:path";
import { expect, test } from "vitest";
import { runSeries } from "../../testkit/simulations/drift-series.ts";

test("on real server metrics, at most one series latches early and at least five after their onset", () => {
  const series = runSeries(resolve(process.env.MARGINGATE_CASES, "data/nab-drift"));
  expect(series).toHaveLength(8);
  expect(series.filter(({ alarm, quiet }) => alarm < quiet).length).toBeLessThanOrEqual(1);
  expect(
    series.filter(({ alarm, labelRows }) => alarm >= labelRows[0] && alarm < Infinity).length,
  ).toBeGreaterThanOrEqual(5);
});
