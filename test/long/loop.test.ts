/** @module-tag long */
import { expect, test } from "vitest";
import { meanAndError, runLoop } from "../../testkit/loop/loop.ts";
import { ALPHA } from "../../testkit/loop/population.ts";

test("through stale sessions, probes, approvals, resent calls and outages, the true risk stays at α", async () => {
  const { risks, served, met } = await runLoop({ seed: 1, doers: 16, rounds: [70, 10] });
  const { mean, error } = meanAndError(risks.flat());
  expect(mean).toBeLessThan(ALPHA + 2 * error);
  // Conformal risk control gives up as much as 1/(n + 1), and n is about 42.
  expect(mean).toBeGreaterThan(ALPHA - 1 / 43 - 2 * error);
  expect(served.unexpected).toBe(0);
  expect(served.certified).toBeGreaterThan(0);
  for (const what of [
    "STALE_METRICS",
    "STORAGE_UNAVAILABLE",
    "lost reply",
    "PROBE_FIRST",
    "pass by token",
    "RULE_ASK",
  ]) {
    expect(met[what], what).toBeGreaterThan(10);
  }
}, 300_000);
