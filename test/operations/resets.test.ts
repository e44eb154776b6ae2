import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { scoreCheck, scoreSource } from "../../testkit/gates.ts";
import { surviveResets } from "../../testkit/operations/resets.ts";
import { deployScored, verifiedLedger } from "../../testkit/operations/rig.ts";
import { eventually } from "../../testkit/worker.ts";

const BUDGET = 'budgets: [{ name: "calls", limit: 1e9, windowMs: 86_400_000 }]';
let worker;

beforeAll(async () => {
  worker = await deployScored(["scored", "counted"], {
    files: { "gates/counted/gate.ts": scoreSource(BUDGET) },
    bindings: { MARGINGATE_LOCATION: "weur" },
  });
});
afterEach(() => worker.rig({ faults: {} }));
afterAll(() => worker?.stop());

const entriesOf = async (callId) => (await verifiedLedger(worker)).filter((entry) => entry.callId === callId);
const used = async () => (await worker.ok("admin", "GET /admin/gates/counted")).budgets[0].used;

test("resets of the shard under 16 clients refuse no call, and record none twice", async () => {
  const { interrupted } = await surviveResets(worker, "scored", { resets: 5 });
  expect(interrupted).toBeGreaterThanOrEqual(5);
});

test("nor do resets of every object at once, and a budget counts each pass once", async () => {
  const objects = { GATES: "counted", APPROVALS: "counted" };
  const { passes, interrupted } = await surviveResets(worker, "counted", { resets: 3, objects });
  expect(interrupted).toBeGreaterThan(0);
  expect(await used()).toBe(passes);
});

test.each(["loseReply", "resetAfter", "arriveLate"])("a write that meets %s is recorded once", async (how) => {
  await worker.rig({ faults: { LEDGER: { how, method: "append", once: true, ms: 500 } }, counts: {} });
  const { decision, id } = await worker.check(scoreCheck(0.9, { callId: how }));
  expect(decision).toBe("PASS");
  if (how === "arriveLate") await eventually(async () => (await worker.rig()).counts["late arrivals"]);
  expect((await entriesOf(how)).map((entry) => entry.id)).toEqual([id]);
});

test("a grant whose reply is lost is counted once", async () => {
  const before = await used();
  await worker.rig({ faults: { APPROVALS: { how: "loseReply", method: "grant", once: true } }, counts: {} });
  expect((await worker.send(scoreCheck(0.9, { gate: "counted" }), "oc")).decision).toBe("PASS");
  expect((await worker.rig()).counts["APPROVALS faults"]).toBe(1);
  expect(await used()).toBe(before + 1);
});

test.each([
  ["overloaded", 1],
  ["fail", 3],
])("a shard that answers %s is tried %i times", async (how, tries) => {
  await worker.rig({ faults: { LEDGER: { how } }, counts: {} });
  expect((await worker.check(scoreCheck(0.9))).reasonCode).toBe("STORAGE_UNAVAILABLE");
  expect((await worker.rig()).counts["LEDGER faults"]).toBe(tries);
});

test("a label for a shard that has nothing yet does not stop its alarm", async () => {
  await worker.call("reviewer", "POST /outcomes", { decisionId: `scored.sam-0.0.${"a".repeat(32)}`, unsafe: true });
  expect(await worker.inObject("LEDGER", "scored/sam-0", "alarmTime")).toBeNull();
  await worker.metering(() => worker.send(scoreCheck(0.9), "sam"));
  await eventually(async () => (await worker.rig()).counts["LEDGER alarms"]);
});

test("a lease ends when the clock steps back", async () => {
  const request = scoreCheck(0.01, { doer: "stepped", callId: "low" });
  const setMode = (mode) => worker.ok("admin", "PUT /admin/gates/scored/enforcement", { mode, doer: "stepped" });
  await setMode("observe");
  await eventually(async () => (await worker.check(request)).decision === "PASS");
  await worker.advanceClock(-60_000);
  await setMode("enforce");
  await worker.advanceClock(8000);
  expect((await worker.check(request)).decision).toBe("ASK");
  await worker.advanceClock(52_000);
});

test("an object whose alarm the platform has dropped sets it again when it starts", async () => {
  await worker.send(scoreCheck(0.9), "enam");
  await worker.advanceClock(600_000);
  const shardAlarm = () => worker.inObject("LEDGER", "scored/enam-0", "alarmTime");
  const pruneAt = await eventually(async () => (await shardAlarm()) > Date.now() + 86_400_000 && shardAlarm());
  await worker.inObject("LEDGER", "scored/enam-0", "dropAlarm");
  expect(await shardAlarm()).toBe(pruneAt);

  await worker.rig({ faults: { GATES: { how: "overloaded", method: "acceptHalts" } } });
  expect((await worker.call("admin", "POST /admin/halt", { reason: "a drill", gate: "scored" })).status).toBe(503);
  await worker.inObject("GATES", "/halts", "dropAlarm");
  await worker.rig({ faults: {} });
  await worker.ok("admin", "GET /admin/halts");
  await eventually(async () => (await worker.check(scoreCheck(0.9))).decision === "REJECT_HALTED");
});

test("a call is tried again by us or by the runtime, never by both, and not after it is given up", async () => {
  await worker.send(scoreCheck(0.9));
  await worker.ok("admin", "PUT /admin/gates/scored/enforcement", { mode: "enforce" });
  expect((await worker.rig()).retries).toMatchObject({
    "LEDGER append": { maxRetries: 0 },
    "GATES sync": { maxRetries: 0 },
    "GATES setEnforcement": { timeoutMs: 3000 },
  });
});

test("a gate's objects are made where the setting says, whoever calls first, and its shards near their callers", async () => {
  await worker.send(scoreCheck(0.9, { gate: "counted" }), "oc");
  expect((await worker.rig()).hints).toMatchObject({ GATES: "weur", APPROVALS: "weur" });
  expect((await worker.send(scoreCheck(0.9), "oc")).id).toContain(".oc-0.");
  await worker.restart({ bindings: { MARGINGATE_LOCATION: "europe" } });
  expect((await worker.call("admin", "GET /admin/gates/scored")).body.detail).toMatch(
    /MARGINGATE_LOCATION must be one of/,
  );
});
