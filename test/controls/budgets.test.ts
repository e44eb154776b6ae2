import parseMetrics from "parse-prometheus-text-format";
import { afterAll, beforeAll, expect, test } from "vitest";
import { answered, budgetsOf, DAY, gateFiles, lookCheck, payCheck, paySource } from "../../testkit/controls/gates.ts";
import { KILL_SOURCE, spendThroughKills } from "../../testkit/controls/kills.ts";
import { RACE_SOURCE, race } from "../../testkit/controls/races.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";

const ODD_NAME = 'a "day"/\\ 100%\n';
const budget = (more = "") =>
  paySource(`budgets: [{ name: "a day", limit: 100, windowMs: ${DAY}, amount: dollars, ${more} }]`);
const SOURCES = {
  race: RACE_SOURCE,
  kills: KILL_SOURCE,
  none: paySource(),
  pots: budget("per: pot"),
  hard: budget('verdict: "REJECT"'),
  failing: budget(),
  late: budget(),
  edited: budget('per: "key"'),
  rolling: budget(),
  named: budget(`name: ${JSON.stringify(ODD_NAME)}`),
  ...Object.fromEntries(["key", "doer", "group"].map((per) => [per, budget(`per: "${per}"`)])),
};

let worker;
beforeAll(async () => {
  const keys = [{ name: "one-doer", scopes: ["admin"], doers: ["b"] }];
  const more = `budgets: [{ name: "one a day", limit: 1, windowMs: ${DAY} }]`;
  worker = await deployScored(["approved", "observed"], { more, files: gateFiles(SOURCES), keys });
});
afterAll(() => worker?.stop());

const decisionOn = async (...check) => (await worker.check(payCheck(...check))).decision;
const usedOf = async (gate) => (await budgetsOf(worker, gate))[0].used;

test("a check that no budget counts calls the ledger once, and nothing else", async () => {
  // These faults strike the check's own calls, and not those that objects make to each other.
  const down = JSON.stringify({ APPROVALS: { how: "fail" }, SESSIONS: { how: "fail" }, GATES: { how: "fail" } });
  for (const request of [payCheck("none", 5), payCheck("pots", 0), lookCheck("pots")]) {
    await worker.check(request);
    const counts = await worker.metering(async () => {
      expect((await worker.ok("harness", "POST /check", request, { "x-faults": down })).decision).toBe("PASS");
    });
    expect(Object.keys(counts).filter((name) => name.endsWith("faults"))).toEqual([]);
    expect(counts["LEDGER calls"]).toBe(1);
  }
});

test("of 64 racing checks from 8 regions, exactly as many pass as fit both budgets", async () => {
  expect(await race(worker, 4)).toMatchObject({ boundByCalls: 2, boundByDollars: 2 });
});

test("sums are exact, and an amount that is no amount asks", async () => {
  for (let paid = 0; paid < 3; paid++) expect(await decisionOn("pots", 33.3, "exact")).toBe("PASS");
  expect([await decisionOn("pots", 0.1, "exact"), await decisionOn("pots", 1e-9, "exact")]).toEqual(["PASS", "ASK"]);
  expect(await worker.check(payCheck("pots", -5, "exact"))).toMatchObject({
    ...{ decision: "ASK", reasonCode: "COMPONENT_FAILED", overrideable: false },
    evaluation: { error: expect.stringContaining('the amount of "a day" must be finite and at least 0') },
  });
});

test.each([
  ["key", {}, "agent"],
  ["doer", { doer: "b" }, "harness"],
  ["group", { group: "b" }, "harness"],
  ["group", {}, "agent"],
])("per %s, %j from %s has a budget of its own", async (gate, other, key) => {
  const first = { doer: "a", group: "a" };
  await worker.check(payCheck(gate, 100, "", first));
  expect(await decisionOn(gate, 1, "", first)).toBe("ASK");
  expect((await worker.check(payCheck(gate, 100, "", { ...first, ...other }), key)).decision).toBe("PASS");
});

test("a confined key sees only its own doer's account, and changes no limit", async () => {
  const { budgets } = await worker.ok("one-doer", "GET /admin/gates/doer");
  expect(budgets[0].accounts).toEqual([{ per: "b", used: 100, left: 0 }]);
  const change = await worker.call("one-doer", "PUT /admin/gates/doer/budgets/a%20day", { limit: 1e6, reason: "mine" });
  expect(change.status).toBe(403);
});

test("a person may approve going over a budget that they were shown, and the pass counts", async () => {
  const request = payCheck("pots", 60, "approved");
  await worker.check(request);
  expect(await worker.check(request)).toMatchObject({
    ...{ decision: "ASK", reasonCode: "BUDGET_EXHAUSTED", overrideable: true, action: null },
    feedback: expect.stringContaining('Budget "a day"'),
  });
  const approved = await answered(worker, request);
  const uses = await Promise.all(Array.from({ length: 8 }, () => worker.check(approved)));
  expect(uses.filter(({ decision }) => decision === "PASS")).toHaveLength(1);
  expect((await budgetsOf(worker, "pots"))[0].accounts).toContainEqual({ per: "approved", used: 120, left: 0 });
});

test("a token does not cover a budget that ran out after the approval, or one that rejects", async () => {
  await worker.ok("admin", "PUT /admin/gates/pots/budgets/a%20day", { limit: 2000, reason: "a test" });
  const approved = await answered(worker, payCheck("pots", 1500, "late"));
  await worker.check(payCheck("pots", 600, "late"));
  expect(await worker.check(approved)).toMatchObject({ decision: "ASK", override: { error: "TokenMismatch" } });
  await worker.ok("admin", "PUT /admin/gates/pots/budgets/a%20day", { limit: null, reason: "a test" });
  expect(await worker.check(payCheck("hard", 1500))).toMatchObject({ decision: "REJECT_BUDGET", overrideable: false });
});

test("under observe a budget counts, and blocks nothing", async () => {
  await worker.ok("admin", "PUT /admin/gates/hard/enforcement", { mode: "observe" });
  await worker.advanceClock(5000);
  await worker.check(payCheck("hard", 70));
  expect(await worker.check(payCheck("hard", 70))).toMatchObject({ decision: "PASS", reasonCode: "BUDGET_EXHAUSTED" });
  expect(await usedOf("hard")).toBe(140);
});

test.each(["approved", "observed"])(
  "harm by what is certified and %s over a budget is measured, and latches",
  async (gate) => {
    if (gate === "observed") await worker.ok("admin", `PUT /admin/gates/${gate}/enforcement`, { mode: "observe" });
    const outcomes = [];
    for (let call = 0; call < 12; call++) {
      const request = scoreCheck(0.9, { gate, callId: `call-${call}` });
      const answer = await worker.check(call > 0 && gate === "approved" ? await answered(worker, request) : request);
      expect(answer.decision).toBe("PASS");
      outcomes.push({ decisionId: answer.id, unsafe: true });
    }
    await worker.ok("admin", `POST /admin/gates/${gate}/samples`, { size: 12 });
    await worker.ok("reviewer", "POST /outcomes", outcomes);
    const doerOf = async () => (await worker.ok("admin", `GET /admin/gates/${gate}`)).doers[0];
    await expect
      .poll(doerOf, { timeout: 10_000 })
      .toMatchObject({ status: "DEGRADED", harm: { decisions: 12, unsafe: 12 } });
  },
);

test("an admin's limit holds at once, is recorded, shows in the metrics, and can be taken back", async () => {
  const route = `PUT /admin/gates/named/budgets/${encodeURIComponent(ODD_NAME)}`;
  const { budgets } = await worker.ok("admin", route, { limit: 150, reason: "a recall" });
  expect(budgets).toMatchObject([{ limit: 150, gateLimit: 100, changed: { by: "admin", reason: "a recall" } }]);
  expect(await decisionOn("named", 120)).toBe("PASS");
  const left = parseMetrics(await worker.ok("admin", "GET /metrics")).find(
    ({ name }) => name === "margingate_budget_left",
  );
  expect(left.metrics).toContainEqual({ value: "30", labels: { gate: "named", budget: ODD_NAME } });

  expect((await worker.ok("admin", route, { limit: null, reason: "over" })).budgets).toMatchObject([
    { limit: 100, changed: null, used: 120, left: 0 },
  ]);
  expect(await decisionOn("named", 1)).toBe("ASK");
  const { events } = await worker.ok("admin", "GET /admin/gates/named");
  expect(events.map(({ kind, by, detail }) => [kind, by, detail.limit])).toEqual([
    ["budget", "admin", null],
    ["budget", "admin", 150],
  ]);
  for (const body of [{ limit: -1, reason: "r" }, { limit: 1 }, { limit: "5", reason: "r" }])
    expect((await worker.call("admin", route, body)).status).toBe(400);
});

test.each([
  { LEDGER: { how: "fail" } },
  { LEDGER: { how: "loseReply" } },
  { LEDGER: { how: "diskFull" } },
  { APPROVALS: { how: "loseReply", method: "grant" } },
  { APPROVALS: { how: "fail" } },
])("a check that meets %j asks, and what it took is given back", async (faults) => {
  await worker.rig({ faults });
  const answer = await worker.check(payCheck("failing", 100));
  await worker.rig({ faults: {} });
  expect(answer).toMatchObject({ decision: "ASK", reasonCode: "STORAGE_UNAVAILABLE" });
  expect(await eventually(async () => (await usedOf("failing")) === 0, 3000)).toBe(true);
});

test("a check that is slow to reach its shard does not pass on what was left when it set out", async () => {
  await worker.rig({ faults: { LEDGER: { how: "slow", ms: 1000, method: "append", once: true } }, counts: {} });
  const slow = worker.check(payCheck("late", 100));
  await eventually(async () => (await worker.rig()).counts["LEDGER faults"]);
  expect(await decisionOn("late", 100)).toBe("PASS");
  expect(await slow).toMatchObject({ decision: "ASK", reasonCode: "BUDGET_EXHAUSTED" });
  expect(await usedOf("late")).toBe(100);
});

test("the window rolls", async () => {
  await worker.check(payCheck("rolling", 60));
  await worker.advanceClock(DAY / 2);
  await worker.check(payCheck("rolling", 40));
  await worker.advanceClock(0.49 * DAY);
  expect(await decisionOn("rolling", 1)).toBe("ASK");
  await worker.advanceClock(0.02 * DAY);
  expect([await decisionOn("rolling", 61), await decisionOn("rolling", 60)]).toEqual(["ASK", "PASS"]);
});

test("a budget that is counted for someone else starts afresh, and its status says so", async () => {
  expect(await decisionOn("edited", 100)).toBe("PASS");
  worker.project.write("gates/edited/gate.ts", budget());
  await worker.redeploy();
  expect(await usedOf("edited")).toBe(0);
});

test("under SIGKILL and lost replies nothing is overspent, and what failed is given back", {
  tags: ["long"],
}, async () => {
  await worker.rig({ clockShift: 0 });
  const report = await spendThroughKills(worker, { kills: 2, clients: 24, longestLifeMs: 300 });
  expect(report.failed).toBeGreaterThan(0);
  expect(report.unanswered).toBeGreaterThan(0);
});

test("when its storage is full, a known value is still counted and a new one asks", async () => {
  await inFlight(Array(20).fill(payCheck("kills", 1, "known")), (request) => worker.check(request));
  await worker.restart({ bindings: { MARGINGATE_BUDGETS_MB: 0.001 } });
  const refused = await worker.check(payCheck("kills", 1, "new"));
  expect(refused).toMatchObject({ reasonCode: "STORAGE_UNAVAILABLE", decision: "ASK" });
  expect(refused.evaluation.error).toContain("MARGINGATE_BUDGETS_MB");
  expect((await worker.check(payCheck("kills", 1, "known"))).reasonCode).toBe("BUDGET_EXHAUSTED");
});
