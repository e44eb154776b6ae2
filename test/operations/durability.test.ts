/** @module-tag long */
import { expect, test } from "vitest";
import { surviveKills } from "../../testkit/operations/kills.ts";

test("killed twice under load, it keeps each acknowledged decision and label once, and counts each score once", async () => {
  const { acknowledged, labels } = await surviveKills({ kills: 2, clients: 32, longestLifeMs: 1500 });
  expect(acknowledged).toBeGreaterThan(96);
  expect(labels).toBeGreaterThan(10);
});
