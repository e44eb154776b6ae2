import { expect, test } from "vitest";
import { keepsPromise, playAll, sharesOf, summarise } from "../../testkit/simulations/held-out.ts";
import { scoreGate } from "../support/scored.ts";

const gate = scoreGate({ alpha: 0.05 });

const call = (group, score, unsafe) => ({
  group,
  candidates: [{ name: "search", score }],
  versions: { validator: "1" },
  unsafe: [unsafe],
});

test("the benchmarks count risk by decision and by task", async () => {
  const episodes = [call("a", 0.9, true), call("a", 0.9, false), call("a", 0.1, true), call("b", 0.9, true)];
  const shares = sharesOf(await playAll(gate, { default: { lambda: 0.5 } }, episodes));
  expect(shares).toMatchObject({ ungated: 0.75, certified: 0.75, rejected: 0.25, asked: 0, unsafe: 0.5 });
  expect(shares.risk).toBeCloseTo((1 / 3 + 1) / 2, 12);
});

test("a gate that fails cannot pass a benchmark by asking", async () => {
  await expect(playAll(gate, { default: { lambda: 0.5 } }, [call("a", 2, true)])).rejects.toThrow("outside 0 to 1");
});

test("a risk beyond three standard errors, or no runs at all, breaks the promise", () => {
  const summary = summarise([{ risk: 0.07 }, { risk: 0.09 }]);
  expect(summary.riskError).toBeCloseTo(0.01, 12);
  expect([0.051, 0.049].map((alpha) => keepsPromise(summary, alpha))).toEqual([true, false]);
  expect(keepsPromise(summarise([]), 0.05)).toBe(false);
});
