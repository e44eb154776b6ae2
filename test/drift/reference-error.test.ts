import { expect, test } from "vitest";
import { ODDS_FACTORS, REFERENCE_ERROR } from "../../core/drift/betting.ts";
import { clopperPearsonUpper } from "../../core/drift/binomial.ts";
import { shiftedShare } from "../../core/drift/normal.ts";
import { planScoreTest } from "../../core/drift/score-test.ts";
import { GATE_DEFAULTS } from "../../core/drift/settings.ts";
import { DriftMonitor, freshMonitorState } from "../../worker/objects/gate/drift-monitor.ts";

const UNTIED = Array.from({ length: 1000 }, (_, at) => at);
const TIED = UNTIED.map((score) => (score < 200 || score >= 800 ? score : 500));
const plan = (scores, settings = GATE_DEFAULTS) => planScoreTest({ scores, size: 1000 }, "artefact", settings);

test("the cuts at the edges of a tie have their share of the reference's error", () => {
  expect([plan(UNTIED).cuts.length, plan(TIED).cuts.length]).toEqual([8, 10]);
  // Whether a sample is tied is itself a matter of chance, so an untied one leaves room for those cuts too.
  for (const scores of [TIED, UNTIED]) {
    const healthy = (1 / plan(scores).cuts[0].within[0] - 1) / (ODDS_FACTORS[0] - 1);
    expect(healthy).toBeCloseTo(shiftedShare(clopperPearsonUpper(19, 1000, REFERENCE_ERROR / 10), 0.5), 9);
  }
});

test("a stored monitor keeps its evidence if only its healthy shares change", () => {
  const state = { ...freshMonitorState(null), scores: { observed: 40, bets: [3], alarmedAt: null } };
  const stored = new DriftMonitor(null, { test: plan(TIED, { block: 20, tolerance: 0.49 }) }, state);
  expect(stored.under({ test: plan(TIED) }).state.scores.bets).toEqual([3]);
  for (const test of [plan(UNTIED), plan(TIED, { block: 1, tolerance: 0.5 })])
    expect(stored.under({ test }).state.scores.bets).not.toContain(3);
});
