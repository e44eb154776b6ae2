import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stake } from "../../core/drift/betting.ts";
import { isDrifted } from "../../core/drift/ks.ts";
import {
  ALARM_LEVEL,
  evidenceLevel,
  freshEvidence,
  observeScore,
  planScoreTest,
  tieKey,
} from "../../core/drift/score-test.ts";
import { seededRandom, standardNormal } from "../../core/random.ts";
import { normals } from "../../testkit/simulations/drift-scores.ts";
import { scoreLevel } from "../reference/drift.ts";
import { coarse, SEEDED } from "../support/specs.ts";

const plan = (scores, size = scores.length) => planScoreTest({ scores, size }, "artefact");
const stored = (state) => JSON.parse(JSON.stringify(state));

test("the recursion equals its definition, with ties and infinities, through storage at every step", () => {
  const score = fc.oneof(coarse, coarse, fc.constantFrom(-Infinity, Infinity));
  const scores = (maxLength) => fc.array(score, { minLength: 1, maxLength, size: "max" });
  fc.assert(
    fc.property(scores(120), scores(30), fc.constantFrom(-2, 0, 2), (reference, unshifted, shift) => {
      const live = unshifted.map((value, at) => ({ score: value + shift, key: tieKey("artefact", `decision ${at}`) }));
      const scoreTest = stored(plan(reference));
      let evidence = freshEvidence();
      for (const entry of live) {
        observeScore(scoreTest, evidence, entry.score, entry.key);
        evidence = stored(evidence);
      }
      const keyed = reference.map((value, at) => ({ score: value, key: tieKey("artefact", `reference ${at}`) }));
      expect(evidenceLevel(evidence) / scoreLevel(keyed, live)).toBeCloseTo(1, 8);
    }),
    { ...SEEDED, numRuns: 200 },
  );
});

test("so it does in blocks and with a tolerance, through storage in the middle of a block", () => {
  const random = seededRandom(5);
  for (const settings of [
    { block: 20, tolerance: 0.5 },
    { block: 3, tolerance: 0 },
    { block: 1, tolerance: 2 },
  ]) {
    const reference = normals(100, random).map(Math.round);
    const live = normals(110, random).map((score) => ({ score: Math.round(score + 1), key: random() }));
    const scoreTest = stored(planScoreTest({ scores: reference, size: 100 }, "artefact", settings));
    let evidence = freshEvidence();
    for (const { score, key } of live) {
      observeScore(scoreTest, evidence, score, key);
      evidence = stored(evidence);
    }
    const keyed = reference.map((score, at) => ({ score, key: tieKey("artefact", `reference ${at}`) }));
    expect(evidenceLevel(evidence) / scoreLevel(keyed, live, settings)).toBeCloseTo(1, 5);
  }
});

test("the alarm is raised by the first score that reaches the level, and outlasts the evidence", () => {
  const random = seededRandom(1);
  const scoreTest = plan(normals(500, random));
  const evidence = freshEvidence();
  while (evidenceLevel(evidence) < ALARM_LEVEL) {
    expect(observeScore(scoreTest, evidence, standardNormal(random) - 1, random())).toBe(
      evidenceLevel(evidence) >= 200,
    );
  }
  const { observed } = evidence;
  expect(normals(5000, random).every((score) => observeScore(scoreTest, evidence, score, random()))).toBe(true);
  expect(evidenceLevel(evidence)).toBeLessThan(1);
  expect(evidence.alarmedAt).toBe(observed);
});

test("evidence stays finite through a million drifted scores", () => {
  const scoreTest = plan(normals(500, seededRandom(2)));
  const evidence = freshEvidence();
  for (let count = 0; count < 1e6; count++) observeScore(scoreTest, evidence, -Infinity, 0.5);
  expect(stored(evidence)).toEqual(evidence);
  expect(evidenceLevel(evidence)).toBeGreaterThan(ALARM_LEVEL);
  expect(evidenceLevel(evidence)).toBeLessThan(Infinity);
});

test("stakes sum to 1 and keep their precision after 10¹⁵ scores", () => {
  expect(stake(0, 1e300) + 1 / Math.log(1e300)).toBeCloseTo(1, 12);
  expect(stake(1e15, 1e15 + 1) * 1e15 * Math.log(1e15) ** 2).toBeCloseTo(1, 9);
});

test("a smaller effective size takes more scores to convince, and a larger one counts for nothing", () => {
  const scores = normals(500, seededRandom(3));
  const alarmedAt = (size) => {
    const scoreTest = plan(scores, size);
    const evidence = freshEvidence();
    for (const score of normals(2000, seededRandom(4))) observeScore(scoreTest, evidence, score - 1, 0.5);
    return evidence.alarmedAt;
  };
  expect(alarmedAt(61.5)).toBeGreaterThan(alarmedAt(500));
  expect(alarmedAt(20_000)).toBe(alarmedAt(500));
});

test.each([
  ["a counter", (count) => String(count)],
  ["a shard and a padded counter", (count) => `weur-${count % 4}-${count.toString(36).padStart(8, "0")}`],
])("tie keys from ids made of %s raise no alarm when every score is equal", (_, idOf) => {
  const ids = Array.from({ length: 20_000 }, (_, count) => idOf(count));
  const uniform = ids.map((_, at) => (at + 0.5) / ids.length);
  for (let artefact = 0; artefact < 20; artefact++) {
    const keys = ids.map((id) => tieKey(`artefact ${artefact}`, id));
    const scoreTest = planScoreTest({ scores: Array(500).fill(1), size: 500 }, `artefact ${artefact}`);
    const evidence = freshEvidence();
    expect(keys.some((key) => observeScore(scoreTest, evidence, 1, key))).toBe(false);
    expect(isDrifted(keys, uniform, 0.01)).toBe(false);
  }
});

test("bad input is refused, and leaves the evidence as it was", () => {
  const evidence = freshEvidence();
  expect(() => observeScore(plan([1]), evidence, NaN, 0.5)).toThrow("a monitored score must be a number, but is NaN");
  for (const score of [null, undefined, "-Infinity"]) {
    expect(() => observeScore(plan([1]), evidence, score, 0.5)).toThrow("must be a number");
  }
  for (const key of [NaN, 1, undefined]) expect(() => observeScore(plan([1]), evidence, 1, key)).toThrow("tie key");
  expect(evidence).toEqual(freshEvidence());
  for (const size of [0, NaN]) expect(() => plan([1], size)).toThrow(`cannot have the size ${size}`);
});
