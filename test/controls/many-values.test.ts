/** @module-tag long */
import { expect, test } from "vitest";
import { manyValues } from "../../testkit/controls/many-values.ts";

test("a budget with 10,000 values costs a check the storage work of one with ten, and its rows go when they lapse", async () => {
  const { many, few, fullMb, lapsedMb } = await manyValues({ values: 10_000, turns: 5 });
  expect([many.calls, many.rows, many.reads]).toEqual([1, few.rows, few.reads]);
  expect(fullMb).toBeLessThan(3);
  expect(lapsedMb).toBeLessThan(fullMb / 8);
});
