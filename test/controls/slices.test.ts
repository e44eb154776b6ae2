import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { seededRandom } from "../../core/index.ts";
import {
  budgetsOf,
  DAY,
  gateFiles,
  passes,
  payCheck,
  paySource,
  REGIONS,
  SWEPT_MS,
} from "../../testkit/controls/gates.ts";
import { rowsIn } from "../../testkit/operations/cost.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";

const budget = (more = "", limit = 1000) =>
  paySource(`budgets: [{ name: "a day", limit: ${limit}, windowMs: ${DAY}, amount: dollars, ${more} }]`);
const SOURCES = {
  whole: budget(),
  grouped: budget('per: "group"'),
  tried: paySource("attempts: 1"),
  pots: budget("per: pot"),
  rested: budget(),
  lowered: budget(),
  unheard: budget(),
  edited: budget(),
  pruned: `${budget().replace("budgets:", "audit: { retentionDays: 0.0001 }, budgets:")}`,
  minute: paySource(`budgets: [{ name: "a minute", limit: 100, windowMs: 60_000, amount: dollars }]`),
};
const UNREACHABLE = { LEDGER: { how: "overloaded", method: "leftOfSlices" } };

let worker;
beforeAll(async () => {
  worker = await deployScored([], { files: gateFiles(SOURCES) });
});
afterEach(() => worker.rig({ faults: {} }));
afterAll(() => worker?.stop());

const pay = async (region, ...check) => (await worker.send(payCheck(...check), region)).decision;
const usedOf = async (gate, pot) => {
  const [{ used, accounts }] = await budgetsOf(worker, gate);
  return pot === undefined ? used : accounts.find(({ per }) => per === pot)?.used;
};
const setLimit = (gate, limit) =>
  worker.call("admin", `PUT /admin/gates/${gate}/budgets/a%20day`, { limit, reason: "a test" });

test.each(["whole", "grouped", "tried"])("after its first, a check of %s is one call and one row", async (gate) => {
  const send = () => pay("enam", gate, 1, "pot", { group: "task" });
  await send();
  const counts = await worker.metering(async () => {
    for (let sent = 0; sent < 20; sent++) expect(await send()).toBe("PASS");
  });
  expect([counts["LEDGER calls"], counts["APPROVALS calls"]]).toEqual([20, undefined]);
  expect(rowsIn({ ...counts, "GATES rows": 0 })).toBeLessThanOrEqual(21 + (counts["GATES sync replies"] ?? 0));
});

test("calls that a task makes side by side share its first slice", async () => {
  await worker.rig({ faults: { APPROVALS: { how: "slow", ms: 500 } } });
  const send = () => pay("enam", "tried", 1, "pot", { group: "side by side" });
  const counts = await worker.metering(async () => {
    const first = send();
    await eventually(async () => (await worker.rig()).counts["APPROVALS calls"]);
    expect(await Promise.all([first, send(), send()])).toEqual(["PASS", "PASS", "PASS"]);
  });
  expect(counts["APPROVALS calls"]).toBe(1);
});

test("the status shows what was spent, and not what shards hold", async () => {
  for (const region of REGIONS) await pay(region, "pots", 3, "shown");
  for (const region of REGIONS) await pay(region, "pots", 2, "shown");
  expect(await usedOf("pots", "shown")).toBe(40);
});

test("an attempt that is used in one region is gone at once in one that holds a slice", async () => {
  const task = { group: "roaming" };
  for (let sent = 0; sent < 2; sent++) expect(await pay("weur", "tried", 1, "pot", task)).toBe("PASS");
  expect((await worker.send(payCheck("tried", 2000, "pot", task), "apac")).reasonCode).toBe("RULE_ASK");
  expect((await worker.send(payCheck("tried", 1, "pot", task), "weur")).reasonCode).toBe("ATTEMPTS_EXHAUSTED");
});

test("racing checks of any size drain a budget that every region holds a slice of, to the last dollar", async () => {
  const random = seededRandom(2);
  const sizes = Array.from({ length: 200 }, () => 1 + Math.floor(20 * random()));
  const checks = sizes.map((dollars, at) => [payCheck("pots", dollars, "drained"), REGIONS[at % 8]]);
  const answers = await inFlight(checks, (check) => worker.send(...check), 64);
  const spent = passes(answers).reduce((sum, { action }) => sum + action.args.dollars, 0);
  const refused = sizes.filter((_, at) => answers[at].reasonCode === "BUDGET_EXHAUSTED");
  expect(refused.length + passes(answers).length).toBe(200);
  expect(spent).toBeLessThanOrEqual(1000);
  expect(spent + Math.min(...refused)).toBeGreaterThan(1000);
  expect(await usedOf("pots", "drained")).toBe(spent);
});

const FATES = {
  idle: () => {},
  reset: () => worker.inObject("LEDGER", "pots/weur-0", "abort"),
  killed: () => worker.kill(),
};

test.each(Object.keys(FATES))("the slice of a shard that is %s comes back, less what it spent", async (fate) => {
  for (const pot of [fate, `${fate} unasked`]) for (const dollars of [10, 20]) await pay("weur", "pots", dollars, pot);
  await FATES[fate]();
  expect([await pay("oc", "pots", 971, fate), await pay("oc", "pots", 970, fate)]).toEqual(["ASK", "PASS"]);
  expect(await pay("weur", "pots", 1, fate)).toBe("ASK");

  // With no check that needs it, too. What shards hold would count as used, now that they cannot be asked.
  await worker.ringAlarm("APPROVALS", "pots", SWEPT_MS);
  await worker.rig({ faults: UNREACHABLE });
  expect(await usedOf("pots", `${fate} unasked`)).toBe(30);
});

test("a shard that goes to rest returns its slices by itself", async () => {
  await pay("sam", "rested", 10);
  await worker.rig({ faults: UNREACHABLE });
  expect(await usedOf("rested")).toBe(505);
  await worker.advanceClock(16_000);
  await expect.poll(() => usedOf("rested"), { timeout: 10_000 }).toBe(10);
});

test("while a shard cannot be reached the others have the rest, and what may need its slice is not called exhausted", async () => {
  await pay("weur", "pots", 10, "away");
  await worker.rig({ faults: UNREACHABLE });
  const reasonFor = async (dollars) => (await worker.send(payCheck("pots", dollars, "away"), "oc")).reasonCode;
  expect([await reasonFor(496), await reasonFor(495)]).toEqual(["STORAGE_UNAVAILABLE", "RULES_CLEARED"]);
  expect(await reasonFor(506)).toBe("BUDGET_EXHAUSTED");
  expect([await pay("weur", "pots", 495, "away"), await pay("weur", "pots", 1, "away")]).toEqual(["PASS", "ASK"]);
});

test("a check that failed takes nothing, though its write arrives afterwards", async () => {
  await pay("enam", "pots", 1, "late");
  const faults = JSON.stringify({ LEDGER: { how: "arriveLate", method: "append", ms: 1000 } });
  await worker.rig({ counts: {} });
  const answer = await worker.ok("harness", "POST /check", payCheck("pots", 400, "late"), { "x-faults": faults });
  await eventually(async () => (await worker.rig()).counts["late arrivals"] === 3);
  expect([answer.reasonCode, await usedOf("pots", "late")]).toEqual(["STORAGE_UNAVAILABLE", 1]);
});

test("a pass over the budget that a person approved leaves no shard a slice to spend", async () => {
  await pay("weur", "pots", 10, "over");
  const request = payCheck("pots", 995, "over", { askOn: ["ASK"], callId: "1" });
  const { approval } = await worker.check(request);
  await worker.advanceClock(11_000);
  await pay("weur", "pots", 10, "over");
  await worker.ok("reviewer", `POST /approvals/${approval.id}/approve`, {});
  await worker.rig({ faults: UNREACHABLE });
  expect((await worker.check({ ...request, resumed: true })).reasonCode).toBe("STORAGE_UNAVAILABLE");
  await worker.rig({ faults: {} });
  await expect.poll(async () => (await worker.check({ ...request, resumed: true })).decision).toBe("PASS");
  expect([await pay("weur", "pots", 1, "over"), await usedOf("pots", "over")]).toEqual(["ASK", 1015]);
});

test("a limit that is lowered under racing checks holds in every region from the next check", async () => {
  for (const region of REGIONS) await pay(region, "lowered", 1);
  const race = () => Promise.all(Array.from({ length: 64 }, (_, at) => pay(REGIONS[at % 8], "lowered", 1)));
  const [during, { status }] = await Promise.all([race(), setLimit("lowered", 80)]);
  const passed = [...during, ...(await race())].filter((decision) => decision === "PASS").length;
  expect([status, passed, await usedOf("lowered")]).toEqual([200, 72, 80]);
});

test("an admin is told if a shard has not heard of a lower limit, and the alarm goes on telling it", async () => {
  await pay("weur", "unheard", 10);
  await worker.rig({ faults: UNREACHABLE });
  const { status, body } = await setLimit("unheard", 10);
  expect([status, body.detail]).toEqual([503, expect.stringContaining("could not be told")]);
  expect(await pay("oc", "unheard", 1)).toBe("ASK");
  const alarmIn = async () => ((await worker.inObject("APPROVALS", "unheard", "alarmTime")) ?? Infinity) - Date.now();
  await expect.poll(alarmIn).toBeLessThan(11_000);
  await worker.rig({ faults: {} });
  await worker.ringAlarm("APPROVALS", "unheard", 0);
  expect(await pay("weur", "unheard", 1)).toBe("ASK");
});

test("a limit that a deploy lowers holds too", async () => {
  await pay("weur", "edited", 10);
  worker.project.write("gates/edited/gate.ts", budget("", 15));
  await worker.redeploy();
  expect([await pay("weur", "edited", 6), await pay("oc", "edited", 5)]).toEqual(["ASK", "PASS"]);
});

test("what a shard spent does not come back because its entries were pruned", async () => {
  for (const dollars of [10, 400]) await pay("weur", "pruned", dollars);
  const shardNow = async () => (await worker.ok("admin", "GET /admin/gates/pruned/ledger")).shards[0];
  await shardNow();
  await worker.advanceClock(15_000);
  await expect.poll(async () => (await shardNow()).pruned?.seq, { timeout: 10_000 }).toBe(2);
  await worker.inObject("LEDGER", "pruned/weur-0", "abort");
  expect(await pay("oc", "pruned", 591)).toBe("ASK");
});

test("what is debited late in a slice's term does not lapse early", async () => {
  const began = Date.now();
  const at = (ms) => worker.rig({ frozenAt: began + ms });
  try {
    await at(0);
    await pay("weur", "minute", 1);
    await at(599);
    await pay("weur", "minute", 49);
    await at(60_598);
    expect(await pay("oc", "minute", 52)).toBe("ASK");
    await at(60_600);
    expect(await pay("oc", "minute", 100)).toBe("PASS");
  } finally {
    await worker.rig({ frozenAt: null });
  }
});
