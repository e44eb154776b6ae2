/** @module-tag long */
import { seededRandom } from "margingate";
import { describe, test } from "vitest";
import { z } from "zod";
import { expectMean, expectRarelyOver, trueRisks } from "../support/monte-carlo.ts";
import { probed, statedGate, times } from "../support/scored.ts";

// Samples come from a finite population, so a calibration's true risk is a sum over that population. One limit at a
// time is tight and the sample is small for it: without the finite-sample corrections every "is tight" test fails.

const MAX = 500;
const LOOSE = { alpha: 0.4, cost: 0.4, ofCertified: 0.6, byAction: 0.6 };

/** The lower the score, the likelier harm. Cancelling does more of it. */
function call(random) {
  const score = random();
  const name = random() < 0.5 ? "cancel" : "act";
  const unsafe = random() < 1 - score * (name === "cancel" ? 1.4 : 2);
  return { name, args: { margins: [score], stake: MAX * (1 - 0.4 * random()) }, unsafe };
}

const episodeOf = (calls, more) => ({
  candidates: calls.map(({ name, args }) => ({ name, args })),
  unsafe: calls.map(({ unsafe }) => unsafe),
  context: { fits: [0] },
  ...more,
});
const oneCall = (random) => episodeOf([call(random)]);

/** Half of the time two hypotheses disagree until a probe, which now and then does harm, settles it. */
function doubtful(random) {
  if (random() < 0.5) return oneCall(random);
  const settled = call(random);
  const before = { ...settled, args: { ...settled.args, margins: [1, -1] } };
  const afterProbe = { test: episodeOf([settled], { probeUnsafe: random() < 0.01 }) };
  return episodeOf([before], { context: { fits: [0, 0] }, afterProbe });
}

/** A long task repeats one call, with the same luck, and makes one more. */
function task(random) {
  const first = oneCall(random);
  return random() < 0.7 ? [first] : [first, first, first, oneCall(random)];
}

/** Each draws one unit: the episodes of a task, or a lone episode. */
const SETTINGS = {
  "one call": { unit: (random) => [oneCall(random)] },
  "two candidates": { unit: (random) => [episodeOf([{ ...call(random), name: "act" }, call(random)])] },
  "agnostic mode": {
    unit: (random) => [episodeOf([{ ...call(random), name: "act" }, call(random)])],
    risk: { mode: "agnostic" },
  },
  "tasks, averaged": { unit: task, grouped: true, risk: { groupLoss: "mean" } },
  "any in a task": { unit: task, grouped: true, risk: { groupLoss: "any" } },
  probes: { unit: (random) => [doubtful(random)], changes: probed },
};

function gateOf(limits, { risk, changes } = {}) {
  const anything = { args: z.looseObject({}) };
  return statedGate(
    {
      alpha: limits.alpha,
      ofCertified: limits.ofCertified,
      cost: limits.cost && { limit: limits.cost * MAX, max: MAX },
      byAction: limits.byAction && { cancel: { alpha: limits.byAction } },
      ...risk,
    },
    {
      actions: { act: anything, cancel: anything },
      stake: limits.cost && (({ args }) => args.stake),
      onNewAction: "certify",
      ...changes,
    },
  );
}

/** What a decision loses, by each limit's measure. An agnostic gate faces a doer that picks the worst. */
function play(episode, stratum, isAgnostic) {
  const scoreOf = ({ args }) => Math.min(...args.margins);
  const reaches = (candidate) => scoreOf(candidate) >= stratum.lambda;
  const probes = stratum.probing && stratum.lambda < Infinity && !episode.candidates.some(reaches);
  const { candidates, unsafe, probeUnsafe } = (probes && episode.afterProbe?.test) || episode;
  const own = stratum.byAction?.[0].lambda ?? -Infinity;
  const reached = candidates.filter(reaches).slice(0, isAgnostic ? undefined : 1);
  const passed = reached.filter((candidate) => candidate.name !== "cancel" || scoreOf(candidate) >= own);
  const harmful = passed.filter((candidate) => unsafe[candidates.indexOf(candidate)]);
  return {
    certified: Number(passed.length > 0 || probeUnsafe === true),
    alpha: Number(harmful.length > 0 || probeUnsafe === true),
    cost: probeUnsafe ? 1 : Math.max(0, ...harmful.map(({ args }) => args.stake / MAX)),
    proposed: Number(episode.candidates.some(({ name }) => name === "cancel")),
    byAction: Number(harmful.some(({ name }) => name === "cancel")),
  };
}

function trueLosses(population, stratum, { mode, groupLoss } = {}) {
  const sums = { certified: 0, alpha: 0, cost: 0, proposed: 0, byAction: 0 };
  const isAny = groupLoss === "any";
  const join = isAny ? Math.max : (a, b) => a + b;
  for (const unit of population) {
    let [certified, alpha, cost, proposed, byAction] = [0, 0, 0, 0, 0];
    for (const episode of unit) {
      const losses = play(episode, stratum, mode === "agnostic");
      certified = join(certified, losses.certified);
      alpha = join(alpha, losses.alpha);
      cost = join(cost, losses.cost);
      proposed = join(proposed, losses.proposed);
      byAction = join(byAction, losses.byAction);
    }
    const calls = isAny ? 1 : unit.length;
    sums.certified += certified / calls;
    sums.alpha += alpha / calls;
    sums.cost += cost / calls;
    sums.proposed += Math.min(proposed, 1);
    sums.byAction += byAction / (proposed || 1);
  }
  return {
    alpha: sums.alpha / population.length,
    cost: sums.cost / population.length,
    ofCertified: sums.alpha / (sums.certified || 1),
    byAction: sums.byAction / sums.proposed,
  };
}

async function simulate(limits, setting, size, trials) {
  const source = seededRandom(7);
  const population = times(setting.population ?? 1000, () => setting.unit(source));
  const draw = (random) =>
    times(size, (group) =>
      population[Math.floor(random() * population.length)].map((episode) =>
        setting.grouped ? { ...episode, group } : episode,
      ),
    ).flat();
  const risks = await trueRisks(trials, gateOf(limits, setting), draw, (stratum) =>
    trueLosses(population, stratum, setting.risk),
  );
  return (name) => risks.map((risk) => risk[name]);
}

/** `ofCertified` chooses among a hundred or so scores, so beside it a limit shows only when those lie close together. */
const RARE_HARM = {
  unit: (random) => [episodeOf([{ ...call(random), unsafe: random() < 0.1 }])],
  population: 3000,
};

async function expectLimitsHold(limits, tight, setting, size, least) {
  const of = await simulate(limits, setting, size, tight === "ofCertified" ? 60 : 200);
  for (const [name, limit] of Object.entries(limits)) {
    if (name === "ofCertified" || setting.risk?.guarantee) expectRarelyOver(of(name), limit, 0.1);
    expectMean(of(name), name === tight ? least * limit : 0, limit);
  }
}

/** About ten units set a tight threshold in expectation. */
const SIZES = { alpha: 10, cost: 10, byAction: 24, ofCertified: 250 };
/** The share of its limit that the risk must reach. A promise with 90% confidence leaves more room. */
const LEAST = { alpha: 0.8, cost: 0.6, byAction: 0.6, ofCertified: 0.4 };

function expectTight(names, tight, setting) {
  const limits = Object.fromEntries(names.map((name) => [name, name === tight ? 0.1 : LOOSE[name]]));
  if (names.includes("ofCertified") && tight !== "ofCertified") {
    return expectLimitsHold({ ...limits, [tight]: 0.02 }, tight, RARE_HARM, 50, LEAST[tight]);
  }
  const size = setting.changes && tight !== "ofCertified" ? Math.floor(SIZES[tight] / 0.7) : SIZES[tight];
  return expectLimitsHold(limits, tight, setting, size, LEAST[tight]);
}

const COMBINATIONS = [
  ["cost"],
  ["ofCertified"],
  ["alpha", "cost"],
  ["alpha", "ofCertified"],
  ["alpha", "byAction"],
  ["cost", "ofCertified"],
  ["cost", "byAction"],
  ["alpha", "cost", "ofCertified"],
  ["alpha", "cost", "byAction"],
];

describe.each(COMBINATIONS.map((names) => [names.join(" with "), names]))("%s", (_, names) => {
  test.each(names)("%s is tight", (tight) => expectTight(names, tight, SETTINGS["one call"]));
});

describe.each(Object.entries(SETTINGS).slice(1))("%s", (name, setting) => {
  test("cost is tight", () => expectTight(["alpha", "cost", "byAction"], "cost", setting));
  test("ofCertified is tight", () => expectTight(["alpha", "cost", "ofCertified"], "ofCertified", setting));
  // An action's own limit counts it even where the policy never gets to it, so there the risk stays far below.
  if (name === "two candidates") return;
  test("byAction is tight", () => expectTight(["alpha", "cost", "byAction"], "byAction", setting));
});

describe("with high probability", () => {
  const setting = { ...SETTINGS["one call"], risk: { guarantee: "high-probability" } };
  test("cost is tight", () => expectLimitsHold({ alpha: 0.4, cost: 0.1 }, "cost", setting, 100, 0.4));
  test("byAction is tight", () => expectLimitsHold({ alpha: 0.4, byAction: 0.1 }, "byAction", setting, 120, 0.4));
});

test("small stakes count for little, so the cost comes close to its limit", () => {
  const unit = (random) => {
    const { args, ...rest } = call(random);
    return [episodeOf([{ ...rest, args: { ...args, stake: random() < 0.1 ? MAX : MAX / 10 } }])];
  };
  return expectLimitsHold({ cost: 0.04 }, "cost", { unit }, 100, 0.75);
});

test("when alpha needs a threshold at which ofCertified fails, the gate certifies nothing", async () => {
  // The best scores are less trustworthy than middling ones, so the share among the certified rises at the top.
  const unit = (random) => {
    const drawn = call(random);
    const [score] = drawn.args.margins;
    return [episodeOf([{ ...drawn, unsafe: random() < (score < 0.3 ? 0.6 : score < 0.85 ? 0.01 : 0.25) }])];
  };
  const alone = await simulate({ ofCertified: 0.15 }, { unit }, 500, 10);
  const both = await simulate({ alpha: 0.025, ofCertified: 0.15 }, { unit }, 500, 20);
  expectMean(alone("ofCertified"), 0.06, 0.15);
  expectRarelyOver(both("ofCertified"), 0.15, 0.1);
});
