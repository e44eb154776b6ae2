import * as fc from "fast-check";
import { decide } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";
import { loadStrata } from "../../core/calibrate/load.ts";
import { cachedStages, plainStages } from "../../core/calibrate/stage.ts";
import { resultAt } from "../../core/calibrate/step-function.ts";
import { Table } from "../../core/calibrate/table.ts";
import { act, probed, statedGate } from "../support/scored.ts";
import { exactly, SEEDED } from "../support/specs.ts";

const level = fc.integer({ min: -2, max: 2 });
/** Every score, and one above them all. */
const LAMBDAS = [-2, -1, 0, 1, 2, 3];

const stage = fc.tuple(fc.integer({ min: 1, max: 4 }), fc.integer({ min: 1, max: 3 })).chain(([rows, columns]) =>
  fc.record({
    candidates: exactly(
      rows,
      fc
        .tuple(exactly(columns, level), fc.constantFrom(...Array(6), "ASK", "REJECT", "exempt"))
        .map((parts) => act(...parts)),
    ),
    context: fc.record({ fits: exactly(columns, level) }),
    unsafe: exactly(rows, fc.constantFrom(true, false, false, null)),
    probeUnsafe: fc.constantFrom(false, false, false, true),
  }),
);

/** What really happens at a threshold, by `decide` alone. */
async function live(gate, episode, thresholds, stageNumber = 1) {
  const { candidates, context, unsafe, afterProbe } = episode;
  const answer = await decide(gate, { candidates, context, stage: stageNumber }, thresholds);
  if (answer.verdict === "PROBE") {
    if (!afterProbe.test) return { verdict: "ASK", probed: true, loss: true };
    const next = await live(gate, afterProbe.test, thresholds, 2);
    return { verdict: next.verdict, probed: true, loss: next.loss || afterProbe.test.probeUnsafe };
  }
  const exempt = answer.evaluation.candidates.findIndex(({ standing }) => standing === "exempt");
  const certified = ({ standing, score }, at) =>
    standing === "eligible" && score !== null && score >= thresholds.lambda && (exempt < 0 || at < exempt);
  const mayRun = (candidate, at) => (gate.risk.mode === "policy" ? at === answer.candidate : certified(candidate, at));
  const loss =
    answer.reasonCode === "CERTIFIED" &&
    answer.evaluation.candidates.some((candidate, at) => mayRun(candidate, at) && unsafe[at] !== false);
  return { verdict: answer.verdict, probed: false, loss };
}

test.each(["policy", "agnostic"])(
  "%s: the critical score is the highest threshold at which decide has a loss",
  { tags: ["long"] },
  async (mode) => {
    const gate = statedGate({ alpha: 0.1, mode }, probed);
    const cutoffs = fc.record({
      tau: fc.constantFrom(0, 1, Infinity),
      tauOod: fc.constantFrom(0, Infinity),
      probing: fc.boolean(),
    });
    const seen = new Set();
    await fc.assert(
      fc.asyncProperty(stage, fc.option(stage), exactly(2, cutoffs), async (first, next, settingsList) => {
        const episode = { ...first, afterProbe: next ? { test: next } : {} };
        const [{ pool }] = (await loadStrata(gate, [episode], {})).values();
        const scored = pool.episode(0);
        const stages = cachedStages(plainStages(gate));
        for (const settings of settingsList) {
          const table = new Table(gate, pool, stages, settings, settings.probing);
          const curve = table.ratesAt(LAMBDAS);
          let highest = -Infinity;
          for (const lambda of [...LAMBDAS, Infinity]) {
            const thresholds = { ...settings, lambda };
            const real = await live(gate, episode, thresholds);
            if (real.loss) highest = lambda;
            expect(resultAt(gate, stages, scored, stages(scored, thresholds), thresholds)).toMatchObject(real);
            const is = (verdict) => Number(real.verdict === verdict);
            const rates = {
              certified: is("CERTIFY"),
              rejected: is("REJECT"),
              asked: is("ASK"),
              probed: Number(real.probed),
            };
            expect(table.ratesUnder(gate, thresholds)).toMatchObject(rates);
            if (lambda < Infinity) expect(curve[LAMBDAS.indexOf(lambda)]).toEqual(rates);
            seen.add(`${real.verdict} ${real.probed} ${real.loss}`);
          }
          expect(Math.min(table.criticalScores()[0], LAMBDAS.at(-1))).toBe(highest);
        }
      }),
      { ...SEEDED, numRuns: 700 },
    );
    // Each verdict with and without a probe, and a loss wherever there can be one.
    expect(seen.size).toBe(10);
  },
);

const WEIGHTS = {
  intercept: 0,
  terms: ["safeLogOddsTempered", "bestMargin", "worstMargin"].map((name) => ({
    name: `gate.${name}`,
    squashed: true,
    mean: 0,
    scale: 1,
    weight: 0.5,
  })),
};

test.each([
  ["worst-case", LAMBDAS, 1],
  ["learned", [0.1, 0.3, 0.5, 0.7, 0.9], 0.8],
])("%s: stakes and an action's own limit end an episode as they end a check", async (score, lambdas, own) => {
  const anything = { args: z.looseObject({}) };
  const gate = statedGate(
    { cost: { limit: 1, max: 4 }, byAction: { cancel: { alpha: 0.1 } }, score },
    {
      ...probed,
      actions: { act: anything, cancel: anything, look: { ...anything, readOnly: true } },
      stake: ({ args }) => args.margins.at(-1) + 3,
    },
  );
  // A margin that is odd makes a candidate a cancellation.
  const renamed = ({ candidates, ...rest }) => ({
    ...rest,
    probeUnsafe: false,
    candidates: candidates.map((each) =>
      each.name === "act" && each.args.margins[0] % 2 ? { ...each, name: "cancel" } : each,
    ),
  });
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(stage.map(renamed), stage.map(renamed), fc.constantFrom(0, 1, 4), async (first, next, tau) => {
      const [{ pool }] = (await loadStrata(gate, [{ ...first, afterProbe: { test: next } }], {})).values();
      const stages = plainStages(gate);
      for (const lambda of lambdas) {
        const thresholds = {
          ...{ lambda, tau, tauOod: Infinity, probing: true, byAction: [{ name: "cancel", lambda: own }] },
          learned: score === "learned" ? WEIGHTS : undefined,
        };
        const check = ({ candidates, context }, number) =>
          decide(gate, { candidates, context, stage: number }, thresholds);
        const opening = await check(first, 1);
        const [last, answer] = opening.verdict === "PROBE" ? [next, await check(next, 2)] : [first, opening];
        const loses = answer.reasonCode === "CERTIFIED" && last.unsafe[answer.candidate] !== false;
        expect(resultAt(gate, stages, pool.episode(0), stages(pool.episode(0), thresholds), thresholds)).toMatchObject({
          verdict: answer.verdict,
          loss: loses,
          cost: loses ? gate.stake(answer.action) : 0,
        });
        seen.add(answer.reasonCode).add(`${last === next} ${loses}`);
      }
    }),
    { ...SEEDED, numRuns: 300 },
  );
  expect([...seen]).toEqual(expect.arrayContaining(["STAKE_TOO_HIGH", "ACTION_LIMIT", "true true", "false true"]));
});
