/** @module-tag long */
import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreCheck } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { checkMonth, DAY, deployMonth, HOUR, iso, listed, liveMonth } from "../../testkit/month.ts";
import { inFlight } from "../../testkit/worker.ts";

let worker, month, week;
beforeAll(async () => {
  const keys = [
    { name: "one-gate", scopes: ["read"], gates: ["shop"] },
    { name: "one-doer", scopes: ["read"], doers: ["mine"] },
  ];
  worker = await deployMonth({ keys });
  month = await liveMonth(worker, { seed: 1, steps: 20, callsPerStep: 20, killEvery: 9 });
  const { since, until } = await worker.ok("admin", "GET /admin/summary");
  week = { since, until };
});
afterAll(() => worker?.stop());

const summaryOf = (query, key = "admin") => worker.ok(key, `GET /admin/summary?${new URLSearchParams(query)}`);
const untilNow = () => ({ since: iso(month.now - 31 * DAY), until: week.until });

test("it equals a count of the exported ledger over a month, across shards, kills and pruning", async () => {
  const summary = await checkMonth(worker, month, 12);
  const { calls, ranApproved, ranUnenforced, refused, approvals } = summary;
  expect(
    Math.min(calls - 399, ranApproved, ranUnenforced, refused, approvals.denied, approvals.expired),
  ).toBeGreaterThan(0);
  expect(new Set(month.records.map(({ id }) => id.split(".", 2).join())).size).toBe(6);
  expect(month.records.filter(({ repeats }) => repeats).length).toBeGreaterThan(5);
  expect(summary.nearlyAlwaysApproved).toMatchObject([{ gate: "shop", rule: "refunds" }]);
});

test("each figure has a filter that lists just its decisions", async () => {
  const summary = await summaryOf({ ...week, gate: "shop" });
  const size = async (filter) => (await listed(worker, "shop", { ...week, ...filter })).length;
  const figures = { call: "calls", ran: "ran", approved: "ranApproved", refused: "refused", asked: "asked" };
  for (const [countedAs, name] of Object.entries(figures)) expect(await size({ countedAs }), name).toBe(summary[name]);
  for (const [approval, count] of Object.entries(summary.approvals)) expect(await size({ approval })).toBe(count);
  expect(summary.causes.length).toBe(3);
  for (const { rule, action, count, approved } of summary.causes) {
    expect(await size({ countedAs: "asked", rule, action })).toBe(count);
    expect(await size({ approval: "approved", rule, action })).toBe(approved);
  }
  expect(await size({ rule: "drops", action: "refund" })).toBe(0);
});

test("a key sees only its own gates, and a period must make sense", async () => {
  expect(Date.parse(week.until) - Date.parse(week.since)).toBe(7 * DAY + HOUR);
  expect(await summaryOf(week, "one-gate")).toEqual(await summaryOf({ ...week, gate: "shop" }));
  for (const [key, query, code] of [
    ["one-gate", "gate=scored", "Forbidden"],
    ["one-doer", "", "Forbidden"],
    ["admin", "gate=none", "UnknownGate"],
    ["admin", "since=7d", "InvalidRequest"],
    ["admin", "since=2026-12-02&until=2026-12-01", "InvalidRequest"],
  ]) {
    expect((await worker.call(key, `GET /admin/summary?${query}`)).body.code, query).toBe(code);
  }
});

test("the command prints the figures, the causes, and harm beside the promise", async () => {
  const { since, until } = untilNow();
  const { gates, causes } = await summaryOf({ since, until });
  const { stdout } = await command(worker, `summary --since ${since} --until ${until}`);
  const { calls, ran, refused, asked } = gates.find(({ name }) => name === "shop");
  expect(stdout).toMatch(new RegExp(`^shop +${[calls, ran, refused, asked].join(" +")} `, "m"));
  expect(stdout).toMatch(
    new RegExp(`^shop +RULE_ASK +${causes[0].rule} +${causes[0].action} +${causes[0].count} `, "m"),
  );
  expect(stdout).toMatch(/People approved \d+ of \d+ requests from "refunds" at shop/);
  expect(stdout).toMatch(/scored promises that at most 5% of .*\n {2}Harm by "default" has not been measured/);
});

test("a status sets apart what ran under observe, and says when a calibration came into use", async () => {
  const { doers } = await worker.ok("admin", "GET /admin/gates/shop");
  const ran = month.records.filter(({ gate, decision }) => gate === "shop" && decision === "PASS");
  const [ASK, REJECT] = ["ASK", "REJECT"].map((own) => ran.filter(({ verdict }) => verdict === own).length);
  expect(doers[0].ranAnyway).toEqual({ ASK, REJECT, PROBE: 0 });
  const { artefact, calibrations } = await worker.ok("admin", "GET /admin/gates/scored");
  const [at] = month.records.flatMap((record) => (record.gate === "scored" ? record.at : [])).sort();
  expect(calibrations).toMatchObject([{ artefact: artefact.id, stratum: "default" }]);
  expect(Date.parse(calibrations[0].at) - Date.parse(at)).toBeLessThan(HOUR);
});

test("an imported decision is in no figure, and in no figure's list", async () => {
  const before = await summaryOf({ ...week, gate: "shop" });
  const calls = [
    { id: "a".repeat(32), at: iso(month.now - DAY), after: 0, check: { candidates: [{ name: "logged" }] } },
  ];
  await worker.ok("admin", "POST /admin/gates/shop/imports", { conversations: [{ messages: [], calls }] });
  expect((await listed(worker, "shop", { ...week, action: "logged" })).length).toBe(1);
  expect(await listed(worker, "shop", { ...week, action: "logged", countedAs: "call" })).toEqual([]);
  expect(await summaryOf({ ...week, gate: "shop" })).toEqual(before);
});

test("a pass by approval that is refused its renewal has not run, by approval or otherwise", async () => {
  const before = await summaryOf({ gate: "shop" });
  const request = { gate: "shop", candidates: [{ name: "refund" }], callId: "late", group: "late", doer: "late" };
  const { approval } = await worker.check({ ...request, askOn: ["ASK"] });
  await worker.ok("reviewer", `POST /approvals/${approval.id}/approve`);
  const first = await worker.check({ ...request, resumed: true });
  const second = await worker.check({ ...request, resumed: true, renews: first.id });
  await worker.ok("admin", "POST /admin/halt", { reason: "a drill", gate: "shop", doer: "late" });
  await worker.advanceClock(6000);
  const third = await worker.check({ ...request, resumed: true, renews: second.id });
  expect([first, second, third].map(({ decision }) => decision === "PASS")).toEqual([true, true, false]);
  const { calls, ran, ranApproved } = await summaryOf({ since: before.since, gate: "shop" });
  expect([calls - before.calls, ran - before.ran, ranApproved - before.ranApproved]).toEqual([1, 0, 0]);
});

test("made-up names of actions lose only their names, and an answer at a prompt is counted", async () => {
  await worker.advanceClock(2 * DAY);
  const since = iso(month.now + DAY);
  const names = Array.from({ length: 80 }, (_, n) => `${n}`.padEnd(256, "é"));
  const replies = await inFlight(names, (name) =>
    worker.check(scoreCheck(0.99, { candidates: [{ name, score: 0.99 }] })),
  );
  await worker.ok("harness", "POST /prompt-answers", { decisionId: replies[0].id, state: "approved" });
  const { asked, causes, prompts } = await summaryOf({ since });
  expect([asked, causes.reduce((sum, { count }) => sum + count, 0)]).toEqual([80, 80]);
  expect(causes[0]).toMatchObject({ reasonCode: "UNCALIBRATED_ACTION", action: null });
  expect(prompts).toEqual({ approved: 1, denied: 0 });
});
