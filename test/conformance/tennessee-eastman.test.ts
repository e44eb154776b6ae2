import { replay } from "margingate";
import { expect, test } from "vitest";
import learnedGate from "../../testkit/real/gates/tennessee-learned/gate.ts";
import { tennesseeEastman } from "./cases.ts";

const alpha = 0.1;

async function heldOut(label, delta, grouped = false) {
  const gate = { ...learnedGate, risk: { ...learnedGate.risk, alpha, delta, score: "worst-case" } };
  const options = { splits: 200, alphas: [], learned: false };
  const { gated, ungated } = (await replay(gate, tennesseeEastman(grouped), options)).overall;
  const shown = ["certified", "asked", "risk", "unsafeOfCertified"].map(
    (key) => `${key} ${(100 * gated[key].mean).toFixed(1)}%`,
  );
  console.info(`${label}: ${shown.join(", ")}; ungated risk ${(100 * ungated.risk.mean).toFixed(1)}%`);
  expect(gated.risk.mean).toBeLessThanOrEqual(alpha);
  return gated.certified.mean;
}

test("the defaults certify at least half, and far more than a fixed delta", async () => {
  expect(await heldOut("by line", "auto")).toBeGreaterThanOrEqual(0.5);
  expect(await heldOut("by line, delta 0.05", 0.05)).toBeCloseTo(0.29, 1);
});

test("the bound holds when split by two-hour block", async () => {
  expect(await heldOut("by group", "auto", true)).toBeGreaterThan(0.4);
});
