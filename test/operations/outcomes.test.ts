/** @module-tag long */
import { afterAll, beforeAll, expect, test } from "vitest";
import { foldHour, freshOutcomeEvidence, outcomeLevel } from "../../core/drift/outcome-test.ts";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight } from "../../testkit/worker.ts";

const HOUR = 3_600_000;
let worker;

beforeAll(async () => {
  worker = await deployScored(["tripled", "healthy", "past", "tight", "batched", "undone"], {
    more: 'onDrift: "tighten"',
  });
  await worker.advanceClock(HOUR - (Date.now() % HOUR));
});
afterAll(() => worker?.stop());

/** Checks with calibration's scores and `factor` times its harm. Gives the outcomes of those that passed. */
async function live(gate, random, count, factor = 1, region = "enam") {
  const calls = Array.from({ length: count }, () => ({ score: random(), luck: random() }));
  const outcomes = await inFlight(calls, async ({ score, luck }) => {
    const { id, decision, reasonCode } = await worker.send(scoreCheck(score, { gate }), region);
    expect(reasonCode).not.toBe("STORAGE_UNAVAILABLE");
    return decision === "PASS" ? { decisionId: id, unsafe: luck < factor * (1 - score) ** 2 } : [];
  });
  return outcomes.flat();
}

const incidents = (outcomes) => outcomes.filter(({ unsafe }) => unsafe);
const report = (outcomes) => worker.ok("reviewer", "POST /outcomes", outcomes);

/** Brings the gate object up to date, and ends the shards' leases. */
async function settled(gate) {
  const drift = await worker.drift(gate);
  await worker.advanceClock(5000);
  return drift;
}

async function degrade(gate) {
  await inFlight(new Array(200), () => worker.check(scoreCheck(0.001, { gate })));
  expect((await settled(gate)).latched.cause).toBe("scores");
}

test("tripled harm at unchanged scores latches the outcome alarm", async () => {
  await report(await live("tripled", seededRandom(1), 800, 3));
  const drift = await settled("tripled");
  expect(drift.latched).toMatchObject({
    cause: "outcomes",
    count: drift.outcomes.hits,
    actions: [{ name: "call", count: drift.outcomes.hits }],
    keys: [{ name: "harness", count: drift.outcomes.hits }],
    effect: expect.stringContaining("still certifies"),
  });
  expect((await worker.ok("admin", `GET ${drift.latched.links.decisions}`)).decisions).toHaveLength(100);
  expect(drift.scores.evidence).toBeLessThan(2);
  expect(await worker.check(scoreCheck(0.9, { gate: "tripled" }))).toMatchObject({ status: "DEGRADED", bound: null });
});

test("late, batched, incident-only and repeated reports on a healthy gate count in their decisions' hours", async () => {
  const random = seededRandom(2);
  const hours = [];
  for (const [index, region] of [
    [0, "enam"],
    [1, "weur"],
    [2, "enam"],
    [7, "apac"],
  ]) {
    await worker.advanceClock((index - (hours.at(-1)?.index ?? 0)) * HOUR);
    hours.push({ index, trials: 100, harm: incidents(await live("healthy", random, 100, 1, region)) });
    await worker.drift("healthy");
  }
  // Days later, in an hour with no decisions at all, and newest first.
  await worker.advanceClock(72 * HOUR);
  for (const { harm } of hours.toReversed()) {
    await report(harm);
    expect((await worker.drift("healthy")).latched).toBeNull();
  }
  const all = hours.flatMap(({ harm }) => harm);
  expect(await report(all)).toMatchObject({ recorded: 0, repeated: all.length });

  const { outcomes, latched } = await worker.drift("healthy");
  expect([latched, outcomes.trials, outcomes.hits]).toEqual([null, 400, all.length]);
  expect(all.length).toBeGreaterThan(10);
  const fold = (evidence, hour) => foldHour(outcomes.expectedRate, evidence, { ...hour, hits: hour.harm.length });
  expect(outcomes.evidence / outcomeLevel(hours.reduce(fold, freshOutcomeEvidence()))).toBeCloseTo(1, 9);

  await report([{ ...all[0], unsafe: false }]);
  expect((await worker.drift("healthy")).outcomes.hits).toBe(all.length - 1);
});

test("a bad hour that is reported late latches, although healthy hours have followed; after a reset it is ignored", async () => {
  const random = seededRandom(3);
  const bad = await live("past", random, 40, 1000);
  await worker.advanceClock(HOUR);
  await live("past", random, 400);
  await worker.advanceClock(24 * HOUR);
  expect((await worker.drift("past")).latched).toBeNull();
  await report(bad.slice(1));
  const { latched, outcomes } = await worker.drift("past");
  expect(latched.cause).toBe("outcomes");
  expect(outcomes.evidence).toBeLessThan(200);

  await worker.ok("admin", "POST /admin/gates/past/drift/reset", { reason: "mended" });
  await report(bad.slice(0, 1));
  expect(await worker.drift("past")).toMatchObject({ latched: null, outcomes: { trials: 0, hits: 0 } });
});

test("reports of harm shut a DEGRADED gate, and decisions alone open it again", async () => {
  await degrade("tight");
  const best = () => worker.check(scoreCheck(1, { gate: "tight" }));
  const passes = await inFlight(new Array(15), best);
  const calibrated = passes[0].evaluation.threshold;
  await report(passes.map(({ id }) => ({ decisionId: id, unsafe: true })));
  const { raisedBy } = await settled("tight");
  // η is a twentieth of the 10–90% spread of uniform scores.
  expect(raisedBy / 15).toBeCloseTo(0.04, 2);
  const shut = await best();
  expect(shut.decision).not.toBe("PASS");
  expect(shut.evaluation.threshold).toBeCloseTo(calibrated + raisedBy, 9);

  await live("tight", seededRandom(4), 15 / 0.05);
  expect((await settled("tight")).raisedBy).toBe(0);
  expect(await best()).toMatchObject({ decision: "PASS", status: "DEGRADED", evaluation: { threshold: calibrated } });
});

test("a late batch of a healthy share of incidents leaves a DEGRADED gate open, and harm beyond that still tightens it", async () => {
  await degrade("batched");
  const passed = await live("batched", seededRandom(5), 200);
  await worker.advanceClock(24 * HOUR);
  const unsafe = (from, to) => passed.slice(from, to).map((outcome) => ({ ...outcome, unsafe: true }));
  // α of 400 decisions is 20.
  await report(unsafe(0, 18));
  expect((await settled("batched")).raisedBy).toBe(0);
  expect((await worker.check(scoreCheck(0.6, { gate: "batched", callId: "after" }))).decision).toBe("PASS");
  await report(unsafe(18, 30));
  expect((await settled("batched")).raisedBy / 10).toBeCloseTo(0.04, 2);
});

test("a correction undoes exactly what its report did, however late either comes", async () => {
  await degrade("undone");
  const passes = await inFlight(new Array(24), () => worker.check(scoreCheck(1, { gate: "undone" })));
  const say = async (from, to, unsafe) => {
    await report(passes.slice(from, to).map(({ id }) => ({ decisionId: id, unsafe })));
    return (await settled("undone")).raisedBy;
  };
  const raised = await say(0, 10, true);
  const step = raised / 10;
  await worker.advanceClock(600_000);
  for (let times = 0; times < 10; times++) {
    await say(10, 11, true);
    expect(await say(10, 11, false)).toBeCloseTo(raised, 12);
  }
  // α of 224 decisions is 11.2, and the corrections have given all of that back.
  expect(await say(10, 24, true)).toBeCloseTo(raised + 2.8 * step, 9);
  expect(await say(10, 24, false)).toBeCloseTo(raised, 9);
  // The same flips the other way round, and a correction of the reports that used up what was spare.
  expect([await say(0, 10, false), await say(0, 10, true)]).toEqual([expect.closeTo(0, 9), expect.closeTo(raised, 9)]);
  await say(10, 21, true);
  expect(await say(21, 24, true)).toBeCloseTo(raised + 2.8 * step, 9);
  expect(await say(10, 21, false)).toBeCloseTo(raised, 9);
  expect(await say(21, 24, false)).toBeCloseTo(raised, 9);
  expect(await say(0, 4, false)).toBeCloseTo(6 * step, 9);

  // Once decisions have worn a report off, its correction has nothing left to undo.
  const later = await live("undone", seededRandom(7), 300);
  await report(later.slice(-3).map((outcome) => ({ ...outcome, unsafe: true })));
  expect(await say(4, 10, false)).toBeCloseTo(3 * step, 9);
});

test("the outcome test carries on when its oldest hours pass out of retention", async () => {
  const random = seededRandom(6);
  const { outcomes: before } = await worker.drift("healthy");
  for (const days of [95, 2]) {
    await worker.advanceClock(days * 24 * HOUR);
    await live("healthy", random, 10);
    expect((await worker.drift("healthy")).latched).toBeNull();
  }
  await report(await live("healthy", random, 60, 1000));
  expect(await worker.drift("healthy")).toMatchObject({
    latched: { cause: "outcomes" },
    outcomes: { trials: before.trials + 80 },
  });
});
