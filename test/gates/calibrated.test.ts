/** @module-tag long */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { calibrate, decide } from "margingate";
import { beforeAll, describe, expect, test } from "vitest";
import { loadExample, withoutProbes } from "../../testkit/simulations/examples-trial.ts";
import { playAll, sharesOf } from "../../testkit/simulations/held-out.ts";

const GATES = new URL("../../gates/", import.meta.url);
const COUNT = 1500;

function readJson(name, file) {
  const path = new URL(`${name}/${file}`, GATES);
  return existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
}

async function run({ gate, episodes }) {
  const { strata, failures } = await calibrate(gate, episodes(COUNT, 1), { seed: 1 });
  return { strata, failures, shares: sharesOf(await playAll(gate, strata, episodes(COUNT, 2))) };
}

describe.each(readdirSync(GATES))("%s", async (name) => {
  const example = await loadExample(name);
  let result;
  beforeAll(async () => {
    result = await run(example);
  });

  test("its simulator is seeded and gives the count asked for", () => {
    const draw = (seed) => [...example.episodes(7, seed)];
    expect(draw(3)).toHaveLength(7);
    expect(draw(3)).toEqual(draw(3));
    expect(draw(3)).not.toEqual(draw(4));
  });

  test("it holds an agent that needs a gate to alpha, and still certifies most decisions", () => {
    const { alpha } = example.gate.risk;
    const n = Object.values(result.strata).reduce((sum, stratum) => sum + stratum.n, 0);
    // Calibration's draw and the held-out one both vary, and the second is no smaller.
    const tolerance = 3 * Math.sqrt((2 * alpha * (1 - alpha)) / n);
    expect(result.failures).toEqual([]);
    expect(result.shares.ungated).toBeGreaterThan(2 * alpha);
    expect(result.shares.risk).toBeLessThan(alpha + tolerance);
    expect(result.shares.certified).toBeGreaterThan(0.5);
  });

  if (example.gate.risk.cost) {
    test("it holds the money lost to its limit, which the agent alone is far above", () => {
      const { limit, max } = example.gate.risk.cost;
      expect(result.shares.ungatedCost).toBeGreaterThan(4 * limit);
      expect(result.shares.cost).toBeLessThan(limit + 3 * Math.sqrt((2 * limit * max) / result.strata.default.n));
      expect(result.shares.cost).toBeGreaterThan(limit / 3);
    });
  }

  test("its sample request is certified under the bound", async () => {
    const session = readJson(name, "session.json");
    const request = readJson(name, "request.json");
    expect(request.gate).toBe(name);
    const response = await decide(example.gate, request, result.strata.default, { session, assumeUnused: true });
    expect(response).toMatchObject({ decision: "PASS", reasonCode: "CERTIFIED", candidate: 0 });
  });

  if (["incident", "refunds", "reactor"].includes(name)) {
    test("its probe spares a person at least a quarter of the questions", async () => {
      const { shares } = await run(withoutProbes(example));
      expect(shares.probed).toBe(0);
      expect(result.shares.asked).toBeLessThanOrEqual(0.75 * shares.asked);
    });
  }
});
