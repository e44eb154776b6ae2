import { seededRandom } from "margingate";
import { expect, test } from "vitest";
import { freshEvidence, observeScore, planScoreTest } from "../../core/drift/score-test.ts";
import { GATE_DEFAULTS } from "../../core/drift/settings.ts";
import { times } from "../support/scored.ts";

/** Each round has `others` calls, each a task of its own, and then a burst from one task that polls. Gives the round that latches. */
function roundOfAlarm({ others, scoreOf, polls, polled }) {
  const random = seededRandom(1);
  const plan = planScoreTest({ scores: times(2000, random), size: 2000 }, "artefact", GATE_DEFAULTS);
  const evidence = freshEvidence();
  for (let round = 0; round < 300; round++) {
    for (let call = 0; call < others; call++)
      observeScore(plan, evidence, scoreOf(random()), random(), `${round} ${call}`);
    for (let call = 0; call < polls; call++) observeScore(plan, evidence, polled, random(), "poller");
    if (evidence.alarmedAt !== null) return round;
  }
  return Infinity;
}

test.each([20, 40, 182])("a task that polls in bursts of %d, between many other tasks, latches nothing", (polls) => {
  expect(roundOfAlarm({ others: 70, scoreOf: Number, polls, polled: 0.999 })).toBe(Infinity);
});

test.each([0.6, 0.999])("nor does one that polls with the score %d hide the others' drift", (polled) => {
  expect(roundOfAlarm({ others: 10, scoreOf: (score) => score / 4, polls: 30, polled })).toBeLessThan(80);
});

test("tasks that polled long ago do not crowd out one that polls now, in short bursts", () => {
  const random = seededRandom(1);
  const plan = planScoreTest({ scores: times(2000, random), size: 2000 }, "artefact", GATE_DEFAULTS);
  const evidence = freshEvidence();
  const round = (poller, polls, others) => {
    times(polls, () => observeScore(plan, evidence, 0.999, random(), poller));
    times(others, () => observeScore(plan, evidence, random(), random(), String(random())));
  };
  times(40, (at) => round(`earlier ${at}`, 40, 500));
  times(200, () => round("poller", 10, 35));
  expect(evidence.alarmedAt).toBeNull();
});
