import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { fillCheck, scoreCheck, scoreSource, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { loseOnlyTheLastSecond } from "../../testkit/operations/kills.ts";
import { deployScored, verifiedLedger } from "../../testkit/operations/rig.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";

const after = (more = "") => `audit: { write: "after", ${more} },`;
const PROBING = 'probes: [{ name: "readGauge", args: {} }],';
const SLOW_BATCH = { LEDGER: { how: "slow", ms: 400, method: "appendBatch" } };
let worker;

beforeAll(async () => {
  worker = await deployScored(["scored", "patient", "hasty", "counted", "brief"], {
    more: after(),
    files: {
      "gates/patient/gate.ts": scoreSource(after("staleMs: 60_000")),
      "gates/hasty/gate.ts": scoreSource(after("staleMs: 1500")),
      "gates/brief/gate.ts": scoreSource(after("retentionDays: 1")),
      "gates/counted/gate.ts": scoreSource(
        `${after()} budgets: [{ name: "n", limit: 1e9, windowMs: 1e6, amount: ({ args }) => args.n ?? 0 }]`,
      ),
      "gates/tank/gate.ts": tankSource(after("staleMs: 60_000")),
      "gates/probed/gate.ts": tankSource(after("staleMs: 60_000") + PROBING),
    },
    episodes: { tank: tankEpisodes(1000) },
  });
});
afterEach(() => worker.rig({ faults: {} }));
afterAll(() => worker?.stop());

const isLate = ({ id }) => parseDecisionId(id).late !== undefined;
const PATIENT = scoreCheck(0.9, { gate: "patient", callId: "same" });

/** Repeats a check until it is answered before its write. */
const lateAnswer = (request) =>
  eventually(async () => {
    const answer = await worker.check(request);
    return isLate(answer) && answer;
  });

const written = (answers, gate) =>
  inFlight(answers.filter(isLate), ({ id }) => worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`));

async function ledgerWith(answers, gate = "scored") {
  await written(answers, gate);
  return verifiedLedger(worker, gate);
}

test("an isolate's first check writes first, and then every decision reaches the ledger and the monitor once", async () => {
  const first = await worker.check(scoreCheck(0.5));
  const scores = Array.from({ length: 300 }, (_, at) => ((at * 127) % 300) / 300);
  const answers = await inFlight(scores, (score) => worker.send(scoreCheck(score)));
  expect(isLate(first)).toBe(false);
  expect(answers.some(isLate)).toBe(true);
  const told = ({ id, decision }) => `${id} ${decision}`;
  expect((await ledgerWith(answers)).map(told).sort()).toEqual([first, ...answers].map(told).sort());
  expect((await worker.drift()).scores.seen).toBe(301);
  expect(await command(worker, "ledger verify scored")).toMatchObject({ code: 0 });
});

test("a decision has one id, in lists and samples too", async () => {
  const ids = (await verifiedLedger(worker)).map(({ id }) => id).sort();
  const { decisions } = await worker.ok("admin", "GET /admin/gates/scored/decisions?limit=50");
  expect(ids).toEqual(expect.arrayContaining(decisions.map(({ id }) => id)));
  const sample = await worker.ok("admin", "POST /admin/gates/scored/samples", { size: 40 });
  const drawn = await worker.ok("reviewer", `GET /gates/scored/samples/${sample.id}`);
  expect(drawn.decisions).toHaveLength(40);
  expect(ids).toEqual(expect.arrayContaining(drawn.decisions.map(({ id }) => id)));
});

test("they are labelled like any others, and that sample calibrates the gate", async () => {
  const decisions = (await verifiedLedger(worker)).filter(({ kind }) => kind === "decision");
  const outcomes = decisions.map(({ id, score }) => ({ decisionId: id, unsafe: score < 0.3 }));
  expect(await worker.ok("reviewer", "POST /outcomes", outcomes)).toMatchObject({ recorded: 301 });
  await writeTrustedKeys(worker.project.dir, []);
  expect(await command(worker, "calibrate scored --from-ledger --force")).toMatchObject({ code: 0 });
  const { counts } = JSON.parse(worker.project.read("artefacts/scored.json")).strata.default;
  expect(counts).toMatchObject({ episodes: 40, lost: 0, unlabelled: 0 });
});

test("a label, an approval and a probe's second stage find their decision straight after the reply", async () => {
  await lateAnswer(fillCheck(20));
  await worker.rig({ faults: SLOW_BATCH });
  const passed = await lateAnswer(fillCheck(20));
  expect(await worker.ok("reviewer", "POST /outcomes", { decisionId: passed.id, unsafe: true })).toMatchObject({
    recorded: 1,
  });
  const asked = await lateAnswer(fillCheck(85, { level: 20 }));
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: asked.id });
  await worker.ok("reviewer", `POST /approvals/${id}/approve`);
  const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
  const resent = await worker.check(fillCheck(85, { level: 20 }, { overrideToken }));
  expect([resent.decision, isLate(resent)]).toEqual(["PASS", false]);
  await worker.ok("reviewer", "POST /outcomes", { decisionId: resent.id, unsafe: false });
  const labelOf = async ({ id }) => (await worker.ok("admin", `GET /admin/gates/tank/decisions/${id}`)).label.unsafe;
  expect([await labelOf(passed), await labelOf(asked)]).toEqual([[true], [false]]);

  const probed = { gate: "probed" };
  await lateAnswer({ ...fillCheck(0, {}, probed), candidates: [{ name: "readGauge" }] });
  const first = await worker.check(fillCheck(60, {}, probed));
  const second = await worker.check(fillCheck(60, {}, { ...probed, stage: 2, parent: first.id }));
  expect(await worker.ok("admin", `GET /admin/gates/probed/decisions/${second.id}`)).toMatchObject({
    stage: 2,
    parent: first.id,
  });
});

test("a check that a budget counts writes first, and one that it does not need not", async () => {
  await lateAnswer(scoreCheck(0.9, { gate: "counted" }));
  const counted = await worker.check({
    ...scoreCheck(0.9),
    gate: "counted",
    candidates: [{ name: "call", score: 0.9, args: { n: 1 } }],
  });
  expect([counted.decision, isLate(counted)]).toEqual(["PASS", false]);
});

test.each(["fail", "hang", "loseReply", "diskFull"])(
  "with the shard down (%s), passes stop within a second, and those given are written once it is back",
  async (how) => {
    // If its batch met the fault, that would stop passes before the one below.
    await written([await lateAnswer(PATIENT)], "patient");
    await worker.rig({ faults: { LEDGER: { how } } });
    const answers = [await worker.check(PATIENT)];
    expect(answers[0].decision).toBe("PASS");
    await sleep(1050);
    expect(await worker.check(PATIENT)).toMatchObject({ decision: "ASK", reasonCode: "STORAGE_UNAVAILABLE" });
    if (how === "fail") {
      const label = await worker.call("reviewer", "POST /outcomes", { decisionId: answers[0].id, unsafe: false });
      expect(label.status).toBe(503);
    }
    await worker.rig({ faults: {} });
    answers.push(await lateAnswer(PATIENT));
    const ids = (await ledgerWith(answers, "patient")).map(({ id }) => id);
    for (const { id } of answers) expect(ids.filter((stored) => stored === id)).toHaveLength(1);
  },
);

test("passes stop when 4 MB wait, however young they are", async () => {
  const large = { ...PATIENT, context: "x".repeat(50_000) };
  await written([await lateAnswer(PATIENT)], "patient");
  // A batch that was merely slow would make room before a busy machine had sent them all.
  await worker.rig({ faults: { LEDGER: { how: "hang", method: "appendBatch" } }, frozenAt: Date.now() });
  const answers = await inFlight(new Array(100).fill(large), (request) => worker.send(request));
  await worker.rig({ faults: {}, frozenAt: null });
  await eventually(() => written(answers, "patient").catch(() => false));
  expect(answers.filter(isLate).length).toBeGreaterThan(0);
  expect(answers.filter(isLate).length * 50_000).toBeLessThanOrEqual(4_050_000);
  expect(answers.filter(({ decision }) => decision !== "PASS")).toEqual([]);
});

test("an id whose batch may still come gets 503, and one that is too old for that is unknown", async () => {
  const { id } = await lateAnswer(PATIENT);
  const lost = { decisionId: id.replace(/[0-9a-f]{12}-/, "000000000000-"), unsafe: true };
  expect((await worker.call("reviewer", "POST /outcomes", lost)).status).toBe(503);
  await worker.advanceClock(31_000);
  expect((await worker.call("reviewer", "POST /outcomes", lost)).body.code).toBe("UnknownDecision");
});

test.each([
  ["hasty", 1500],
  ["scored", 5000],
  ["patient", 60_000],
])("%s: a halt holds within %i ms, even if nothing can tell the isolate", async (gate, staleMs) => {
  const request = scoreCheck(0.9, { gate, callId: "same" });
  const { id } = await lateAnswer(request);
  await worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`);
  await worker.rig({ faults: { GATES: { how: "overloaded", method: "sync" } } });
  await worker.ok("admin", "POST /admin/halt", { reason: "a drill", gate });
  await worker.advanceClock(staleMs);
  expect((await worker.check(request)).reasonCode).toBe("STORAGE_UNAVAILABLE");
  await worker.rig({ faults: {} });
  expect((await lateAnswer(request)).decision).toBe("REJECT_HALTED");
  await worker.ok("admin", "POST /admin/resume", { reason: "over", gate });
  await eventually(async () => (await worker.check(request)).decision === "PASS");
});

test("an isolate does not trust its state once the clock has stepped back", async () => {
  const { id } = await lateAnswer(PATIENT);
  await worker.ok("admin", `GET /admin/gates/patient/decisions/${id}`);
  await worker.rig({ faults: { GATES: { how: "overloaded", method: "sync" } } });
  await worker.advanceClock(-120_000);
  expect((await worker.check(PATIENT)).reasonCode).toBe("STORAGE_UNAVAILABLE");
  await worker.advanceClock(120_000);
});

test("such decisions latch the drift alarm, and are pruned with their batches", async () => {
  const low = scoreCheck(0.001, { gate: "brief" });
  const first = await lateAnswer(low);
  await inFlight(new Array(500).fill(low), (request) => worker.send(request));
  await eventually(async () => (await worker.check(low)).status === "DEGRADED");
  await ledgerWith([await lateAnswer(low)], "brief");
  await worker.advanceClock(2 * 86_400_000);
  await eventually(
    async () => (await worker.call("admin", `GET /admin/gates/brief/decisions/${first.id}`)).status === 404,
  );
  expect(await worker.inObject("LEDGER", "brief/enam-0", "batchCount")).toBe(0);
});

test("a SIGKILL loses only what was answered in its last second or so, and the chain verifies", {
  tags: ["long"],
}, async () => {
  await worker.restart();
  const { answered } = await loseOnlyTheLastSecond(worker, { kills: 1, clients: 8, lifeMs: 2500 });
  expect(answered).toBeGreaterThan(0);
});
