import { join } from "node:path";
import { calibrate, replay, seededRandom } from "margingate";
import { expect, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { checkout } from "../../testkit/project.ts";
import { compareOverHttp } from "../../testkit/real/served.ts";
import { runSplit } from "../../testkit/real/splits.ts";
import { mean } from "../../testkit/simulations/held-out.ts";
import { times } from "../support/scored.ts";
import { tennesseeEastman, toolCalls } from "./cases.ts";

const SPLITS = Number(process.env.MARGINGATE_SPLITS ?? 20);
const PROJECT = join(checkout, "testkit/real");
const [tennessee, fromSignals, ofCertified] = await Promise.all(
  ["tennessee-learned", "bfcl-learned", "bfcl-share"].map((name) => loadGate(PROJECT, name)),
);

const calls = toolCalls();
const withSignals = ({ doer, group, unsafe, ...context }) => ({
  ...{ doer, group, context },
  candidates: [{ name: "call" }],
  unsafe: [unsafe],
});
const withScore = ({ doer, group, score, unsafe }) => ({
  ...{ doer, group, versions: { validator: "1" } },
  candidates: [{ name: "call", score }],
  unsafe: [unsafe],
});

/** A continuous score spends all of α, so the mean of a few splits lies on either side of it. */
function expectCertifies(label, { certified, risk }, least, alpha) {
  const [share, harm, error] = [certified.mean, risk.mean, risk.standardError].map((each) => (100 * each).toFixed(2));
  console.info(`${label}, alpha ${alpha}: certified ${share}%, risk ${harm}% ± ${error}`);
  expect(certified.mean).toBeGreaterThanOrEqual(least);
  expect(risk.mean).toBeLessThanOrEqual(alpha + 3 * risk.standardError);
}

test.each([
  ["by line", false, [0.38, 0.59, 0.67]],
  ["by group", true, [0.25, 0.5, 0.6]],
])(
  "Tennessee Eastman %s: a learned score certifies much even at a tight alpha",
  { timeout: 0 },
  async (label, grouped, least) => {
    const alphas = [0.01, 0.05, 0.1];
    const { sweep } = (await replay(tennessee.gate, tennesseeEastman(grouped), { splits: SPLITS, alphas })).overall;
    for (const [at, alpha] of alphas.entries()) expectCertifies(label, sweep[at], least[at], alpha);
  },
);

test("tool calls: a score learned from two signals certifies over half at 2%", { timeout: 0 }, async () => {
  const { overall } = await replay(fromSignals.gate, calls.map(withSignals), { splits: SPLITS, alphas: [] });
  expectCertifies("tool calls", overall.gated, 0.54, 0.02);
});

test.each([
  [300, 0.24],
  [600, 0.34],
])(
  "tool calls: ofCertified from %d draws certifies %d, and is seldom over its limit",
  {
    timeout: 0,
  },
  async (size, least) => {
    const random = seededRandom(1);
    const runs = [];
    for (const population of Map.groupBy(calls, ({ doer }) => doer).values()) {
      const draw = () => ({ ...withScore(population[Math.floor(random() * population.length)]), group: undefined });
      for (let seed = 0; seed < SPLITS; seed++) {
        const [{ lambda }] = Object.values((await calibrate(ofCertified.gate, times(size, draw), { seed })).strata);
        const certified = population.filter(({ score }) => score >= lambda);
        const isOver = certified.filter(({ unsafe }) => unsafe).length > 0.1 * certified.length;
        runs.push([certified.length / population.length, Number(isOver)]);
      }
    }
    const [certified, over] = [0, 1].map((at) => mean(runs.map((run) => run[at])));
    console.info(
      `ofCertified, ${size} labels: certified ${(100 * certified).toFixed(1)}%, over in ${(100 * over).toFixed(1)}%`,
    );
    expect(certified).toBeGreaterThanOrEqual(least);
    expect(over).toBeLessThanOrEqual(0.1);
  },
);

test("the worker answers held-out checks of all three as the library does", async () => {
  const ofTwoModels = calls.filter(({ doer }) => /^(gpt-4o-2024|gemini-1.5-pro)/.test(doer));
  const sets = [
    [tennessee, tennesseeEastman(true)],
    [fromSignals, ofTwoModels.map(withSignals)],
    [ofCertified, ofTwoModels.map(withScore)],
  ];
  const served = [];
  for (const [loaded, episodes] of sets) served.push({ loaded, ...(await runSplit(loaded.gate, episodes, 0)) });
  for (const { endings } of served) {
    expect(new Set(endings.map(({ response }) => response.verdict === "CERTIFY")).size).toBe(2);
  }
  expect(await compareOverHttp(PROJECT, served)).toEqual([[], [], []]);
});
