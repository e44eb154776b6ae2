import { readFileSync } from "node:fs";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { scoreCheck } from "../../testkit/gates.ts";
import { OUTAGES, rideOut, UNAVAILABLE } from "../../testkit/operations/faults.ts";
import { deployScored, timed, traffic, verifiedLedger } from "../../testkit/operations/rig.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";

/** Far above the limits in the worker: this catches a hang, and says nothing of speed. */
const PATIENCE_MS = 20_000;
const KV_FAULTS = ["fail", "overloaded", "hang"];
const cluster = (file) => readFileSync(new URL(`../../gates/cluster/${file}`, import.meta.url), "utf8");
const DRAIN = JSON.parse(cluster("request.json"));
const SESSION = `/gates/cluster/sessions/${DRAIN.session}`;
let worker;

beforeAll(async () => {
  // An artefact is read once in an isolate's life, so each fault of KV needs a gate that is still unread.
  worker = await deployScored(["scored", "other", ...KV_FAULTS], {
    files: { "gates/cluster/gate.ts": cluster("gate.ts"), "gates/cluster/world.ts": cluster("world.ts") },
    rateLimit: { limit: 1e6, period: 60 },
  });
});
afterEach(() => worker.rig({ faults: {} }));
afterAll(() => worker?.stop());

test("with nothing wrong, concurrent checks share writes and every one is answered", async () => {
  const counts = await worker.metering(() => traffic(worker, 1)(300));
  expect(counts["LEDGER calls"]).toBeLessThan(300);
  expect(worker.logs).toEqual([]);
});

test.each(KV_FAULTS)("KV, %s: the bundled artefact serves", async (how) => {
  await worker.rig({ faults: { ARTEFACTS: { how } }, counts: {} });
  const [answer, ms] = await timed(() => worker.check(scoreCheck(0.99, { gate: how })));
  expect(answer).toMatchObject({ decision: "PASS", status: "VALID" });
  expect(ms).toBeLessThan(PATIENCE_MS);
  expect((await worker.rig()).counts["ARTEFACTS faults"]).toBe(1);
  await eventually(() => worker.logs.some((line) => line.includes(`"artefact.kv_unavailable","gate":"${how}"`)));
});

test("a shard's outbox drains by itself after an outage and a kill, with no further check", async () => {
  const { seen } = (await worker.drift()).scores;
  await traffic(worker, 23)(1);
  await worker.rig({ faults: { GATES: { how: "fail" } }, counts: {} });
  await traffic(worker, 24)(3);
  await eventually(async () => (await worker.rig()).counts["GATES faults"] >= 2);
  await worker.kill();
  // Unlike a gate's own page, the list does not hurry the shards.
  const scored = async () => (await worker.ok("admin", "GET /admin/gates")).gates.find(({ name }) => name === "scored");
  await eventually(async () => (await scored()).doers[0].drift.scores.seen === seen + 4);
});

test.each(OUTAGES)(
  "$binding, $how: nothing passes, nothing is lost or counted twice, and it recovers",
  async (outage) => {
    const { slowestMs } = await rideOut(worker, outage, OUTAGES.indexOf(outage) + 2);
    expect(slowestMs).toBeLessThan(PATIENCE_MS);
  },
);

test("one write that hangs costs only its own check", async () => {
  await worker.rig({ faults: { LEDGER: { how: "hang", once: true } } });
  const answers = await inFlight([0.2, 0.4, 0.6, 0.8], (score) => worker.check(scoreCheck(score)));
  expect(answers.filter(({ reasonCode }) => reasonCode === "STORAGE_UNAVAILABLE")).toHaveLength(1);
});

test("a sync that arrives after its successor is no break in the chain, and counts nothing twice", async () => {
  await traffic(worker, 20)(5);
  await worker.rig({ faults: { GATES: { how: "slow", ms: 4000, method: "sync", once: true } }, counts: {} });
  await worker.check(scoreCheck(0.3));
  await eventually(async () => (await worker.rig()).counts["GATES faults"]);
  const arrived = Date.now() + 4500;
  await eventually(async () => (await worker.check(scoreCheck(0.6, { callId: "filler" }))) && Date.now() > arrived);
  const units = new Set((await verifiedLedger(worker)).map(({ callId, nonce }) => callId ?? nonce));
  expect((await worker.drift()).scores.seen).toBe(units.size);
});

test("a shard whose clock steps back still gets its scores counted", async () => {
  await worker.advanceClock(60_000);
  await traffic(worker, 21)(3);
  const { seen } = (await worker.drift()).scores;
  await worker.advanceClock(-60_000);
  await traffic(worker, 22)(3);
  expect((await worker.drift()).scores.seen).toBe(seen + 3);
});

test("with no lease or no ledger, `observe` passes nothing either", async () => {
  await worker.ok("admin", "PUT /admin/gates/other/enforcement", { mode: "observe" });
  const request = scoreCheck(0.01, { gate: "other", callId: "low" });
  expect((await worker.check(request)).decision).toBe("PASS");
  for (const binding of ["LEDGER", "GATES"]) {
    await worker.rig({ faults: { [binding]: { how: "fail" } } });
    await worker.advanceClock(5000);
    expect(await worker.check(request)).toMatchObject(UNAVAILABLE);
  }
});

test("routes other than /check answer 503 while their object is down, and a label sent again counts once", async () => {
  const { id } = await eventually(async () => {
    const answer = await worker.check(scoreCheck(0.7, { gate: "other" }));
    return answer.decision === "PASS" && answer;
  });
  const outcome = { decisionId: id, unsafe: true };
  await worker.rig({ faults: { LEDGER: { how: "loseReply" }, GATES: { how: "fail" } } });
  for (const [route, body] of [["POST /outcomes", outcome], ["GET /admin/gates/other"]]) {
    const { status, headers, body: problem } = await worker.call("admin", route, body);
    expect([status, problem.code, headers.get("retry-after")]).toEqual([503, "Unavailable", "1"]);
  }
  expect(await worker.ok("admin", "GET /metrics")).toContain('margingate_gate_up{gate="other"} 0');
  await worker.rig({ faults: {} });
  expect(await worker.ok("admin", "POST /outcomes", outcome)).toMatchObject({ recorded: 0, repeated: 1 });
  await eventually(async () => (await worker.drift("other")).outcomes.hits === 1);
});

test.each(["fail", "hang"])("the rate limiter, %s: requests are refused", async (how) => {
  await worker.rig({ faults: { RATE_LIMIT: { how } } });
  expect(await worker.call("harness", "POST /check", scoreCheck(0.9))).toMatchObject({ status: 503 });
});

const RESTORE = { ...DRAIN, candidates: [{ name: "restore", args: { node: "db-1" } }] };
const inFlightNow = async () => (await worker.ok("harness", `GET ${SESSION}`)).inFlight;

async function freshSession() {
  await worker.call("harness", `DELETE ${SESSION}`);
  await worker.ok("harness", `PUT ${SESSION}`, cluster("session.json"));
}

test.each([
  ["SESSIONS", "fail", "read"],
  ["SESSIONS", "overloaded", "commit"],
  ["SESSIONS", "hang", "commit"],
  ["SESSIONS", "loseReply", "commit"],
  ["LEDGER", "fail", "append"],
])("%s, %s on %s: no move stays in flight, and the same check then passes", async (binding, how, method) => {
  await freshSession();
  await worker.rig({ faults: { [binding]: { how, method } } });
  expect(await worker.check(RESTORE)).toMatchObject(UNAVAILABLE);
  await worker.rig({ faults: {} });
  await eventually(async () => (await inFlightNow()).length === 0);
  expect((await worker.check(RESTORE)).decision).toBe("PASS");
  expect(await inFlightNow()).toHaveLength(1);
});

test("a token that failed to pass for a fault of the queue or the ledger is kept, and then passes once", async () => {
  await freshSession();
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(DRAIN)).id });
  await worker.ok("reviewer", `POST /approvals/${id}/approve`);
  const approval = () => worker.ok("harness", `GET /approvals/${id}`);
  const request = { ...DRAIN, overrideToken: (await approval()).overrideToken };
  for (const faults of [
    { APPROVALS: { how: "fail", method: "history" } },
    { APPROVALS: { how: "overloaded", method: "spend" } },
    { APPROVALS: { how: "hang", method: "spend" } },
    { APPROVALS: { how: "loseReply", method: "spend" } },
    { LEDGER: { how: "fail" } },
  ]) {
    await worker.rig({ faults });
    expect(await worker.check(request)).toMatchObject(UNAVAILABLE);
    await worker.rig({ faults: {} });
    await eventually(async () => !(await approval()).used && (await inFlightNow()).length === 0);
  }
  expect(await worker.check(request)).toMatchObject({ decision: "PASS", override: { accepted: true } });
  await freshSession();
  expect(await worker.check(request)).toMatchObject({ decision: "ASK", override: { error: "TokenReplayed" } });
});
