/** @module-tag long */
import { expect, test } from "vitest";
import { meanAndError, runLoop } from "../../testkit/loop/loop.ts";
import { ALPHA } from "../../testkit/loop/population.ts";

test("with a budget, attempts and halts mixed into the closed loop, the true risk stays at α", async () => {
  const { risks, served, met } = await runLoop({ seed: 1, doers: 8, rounds: [50, 12], controls: true });
  const { mean, error } = meanAndError(risks.flat());
  expect(mean).toBeLessThan(ALPHA + 2 * error);
  // Conformal risk control gives up as much as 1/(n + 1), and n is about 30.
  expect(mean).toBeGreaterThan(ALPHA - 1 / 31 - 2 * error);
  expect(served.unexpected).toBe(0);
  expect(served.certified).toBeGreaterThan(10);
  for (const what of ["HALTED", "BUDGET_EXHAUSTED", "ATTEMPTS_EXHAUSTED"]) expect(met[what], what).toBeGreaterThan(0);
}, 300_000);
