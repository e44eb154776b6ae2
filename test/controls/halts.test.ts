import { rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import {
  answered,
  budgetsOf,
  DAY,
  gateFiles,
  lookCheck,
  payCheck,
  paySource,
  REGIONS,
} from "../../testkit/controls/gates.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { command, jsonLines } from "../../testkit/ledger.ts";
import { LEASE_MS } from "../../testkit/operations/regions.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually } from "../../testkit/worker.ts";

let worker;
beforeAll(async () => {
  const counted = paySource(`budgets: [{ name: "calls", limit: 100, windowMs: ${DAY} }], attempts: 2`);
  worker = await deployScored(["scored"], {
    files: gateFiles({ pay: paySource(), observed: paySource(), counted }),
    keys: [
      { name: "one-gate", scopes: ["admin"], gates: ["pay"] },
      { name: "one-doer", scopes: ["admin"], doers: ["mine"] },
    ],
  });
});
afterEach(async () => {
  // The widest first, since nothing under it can be resumed.
  const { halts } = await worker.ok("admin", "GET /admin/halts");
  const named = ({ gate, doer }) => [gate, doer].filter(Boolean).length;
  for (const { gate, doer } of halts.toSorted((a, b) => named(a) - named(b))) await act("resume", { gate, doer });
});
afterAll(() => worker?.stop());

/** Then lets one lease pass, to the millisecond or later. */
async function act(kind, scope = {}, reason = "a drill") {
  const reply = await worker.ok("admin", `POST /admin/${kind}`, { reason, ...scope });
  await worker.advanceClock(LEASE_MS);
  return reply;
}
const decisionOn = async (request) => (await worker.check(request)).decision;
const everywhere = async (request) =>
  new Set(await Promise.all(REGIONS.map(async (region) => (await worker.send(request, region)).decision)));

test("within a lease a halt holds in every region, against tokens and observe; resuming brings both back", async () => {
  await worker.ok("admin", "PUT /admin/gates/observed/enforcement", { mode: "observe" });
  const approved = await answered(worker, payCheck("pay", 2000));
  const requests = [payCheck("pay", 5), payCheck("observed", 2000), scoreCheck(0.99)];
  for (const request of requests) expect(await everywhere(request)).toEqual(new Set(["PASS"]));

  await act("halt");
  for (const request of [...requests, approved]) expect(await everywhere(request)).toEqual(new Set(["REJECT_HALTED"]));
  expect(await everywhere(lookCheck("pay"))).toEqual(new Set(["PASS"]));
  expect(await worker.ok("admin", "GET /metrics")).toContain('margingate_halted{gate="pay"} 1');

  await act("resume");
  for (const request of [...requests, approved]) expect(await decisionOn(request)).toBe("PASS");
});

test("the ledger and the gate's events name who halted and why, and the agent is told neither", async () => {
  await act("halt", { gate: "pay" }, "a bad release");
  const answer = await worker.check(payCheck("pay", 5), "agent");
  expect(JSON.stringify(answer)).not.toMatch(/admin|bad release/);
  const { evaluation } = await worker.ok("admin", `GET /admin/gates/pay/decisions/${answer.id}`);
  expect(evaluation.halt).toMatchObject({ by: "admin", reason: "a bad release", gate: "pay" });
  const { events, halts } = await worker.ok("admin", "GET /admin/gates/pay");
  expect(events[0]).toMatchObject({ kind: "halt", by: "admin", detail: { reason: "a bad release" } });
  expect(halts).toEqual([evaluation.halt]);
});

test("a halt stops only its gate and doer, and a resume lifts only the halt that it names", async () => {
  const stopped = async () => {
    const names = ["pay mine", "pay other", "counted mine", "counted other"];
    const decisions = names.map((name) =>
      decisionOn(payCheck(name.split(" ")[0], 5, "", { doer: name.split(" ")[1] })),
    );
    return (await Promise.all(decisions)).flatMap((decision, at) => (decision === "PASS" ? [] : names[at]));
  };
  await act("halt", { doer: "mine" });
  expect(await stopped()).toEqual(["pay mine", "counted mine"]);
  await act("halt", { gate: "pay" });
  expect(await stopped()).toEqual(["pay mine", "pay other", "counted mine"]);
  const narrow = await worker.call("admin", "POST /admin/resume", { reason: "r", gate: "pay", doer: "other" });
  expect(narrow.body.code).toBe("StillHalted");
  expect(await act("resume", { gate: "pay" })).toMatchObject({ halts: [{ doer: "mine" }], lifted: [{ gate: "pay" }] });
  expect(await stopped()).toEqual(["pay mine", "counted mine"]);
});

test("one person's halt of a gate or doer outlasts another's halt and resume of all", async () => {
  await worker.ok("one-gate", "POST /admin/halt", { reason: "paying twice", gate: "pay" });
  await worker.ok("one-doer", "POST /admin/halt", { reason: "looping", gate: "counted", doer: "mine" });
  await act("halt");
  const halts = [{ by: "one-gate" }, { by: "one-doer" }];
  expect(await act("resume")).toMatchObject({ lifted: [{ by: "admin" }], halts });
  expect(await act("resume", { gate: "counted" })).toMatchObject({ lifted: [], halts });
  expect([await decisionOn(payCheck("pay", 5)), await decisionOn(scoreCheck(0.99))]).toEqual(["REJECT_HALTED", "PASS"]);

  const { stdout } = await command(worker, "resume --reason again");
  expect(stdout).toMatch(
    /no halt to lift.*\nStill halted: the gate "pay".*\nStill halted: the doer "mine".*\n.*--gate/,
  );
  const { events } = await worker.ok("admin", "GET /admin/gates/pay");
  expect(events[0].detail.reason).toBe("a drill");
  await act("resume", { gate: "pay" });
  expect(await decisionOn(payCheck("pay", 5))).toBe("PASS");
});

test.each([
  ["reviewer", { reason: "r" }, 403],
  ["one-gate", { reason: "r" }, 403],
  ["one-gate", { reason: "r", gate: "pay" }, 200],
  ["one-doer", { reason: "r", gate: "pay" }, 403],
  ["one-doer", { reason: "r", doer: "mine" }, 200],
  ["admin", { reason: " " }, 400],
  ["admin", { reason: "r", gate: "misspelt" }, 404],
])("%s halting and resuming with %j gets %d", async (key, body, status) => {
  for (const kind of ["halt", "resume"])
    expect((await worker.call(key, `POST /admin/${kind}`, body)).status).toBe(status);
});

test("a halted check uses no budget or attempt, is not monitored, and does not stand for its call", async () => {
  const [{ used }] = await budgetsOf(worker, "counted");
  const { seen } = (await worker.drift()).scores;
  await act("halt");
  for (const dollars of [5, 2000, 2000]) await worker.check(payCheck("counted", dollars, "", { group: "halted" }));
  for (const callId of ["again", "never again"]) await worker.check(scoreCheck(0.5, { callId, group: "halted" }));
  expect((await worker.drift()).scores.seen).toBe(seen);
  await act("resume");
  expect(await decisionOn(payCheck("counted", 5, "", { group: "halted" }))).toBe("PASS");
  expect(await budgetsOf(worker, "counted")).toMatchObject([{ used: used + 1 }]);
  const { id } = await worker.check(scoreCheck(0.5, { callId: "again", group: "halted" }));
  const episodes = jsonLines((await command(worker, "ledger export scored --episodes")).stdout);
  expect(episodes.filter(({ group }) => group === "halted")).toMatchObject([{ id }]);
});

test("a gate that cannot be told is named, and is told when it can be", async () => {
  await worker.rig({ faults: { GATES: { how: "fail", method: "acceptHalts" } } });
  const { status, body } = await worker.call("admin", "POST /admin/halt", { reason: "r", gate: "pay" });
  expect([status, body.detail]).toEqual([503, expect.stringContaining("has not reached pay")]);
  await worker.rig({ faults: {} });
  await eventually(async () => (await decisionOn(payCheck("pay", 5))) === "REJECT_HALTED");
});

test("a halt survives SIGKILL and a deploy, and stops a gate that is deployed after it", async () => {
  await act("halt", { gate: "observed" });
  await act("halt");
  await worker.kill();
  rmSync(join(worker.project.dir, "gates/observed"), { recursive: true });
  expect(await decisionOn(payCheck("pay", 5))).toBe("REJECT_HALTED");
  worker.project.write("gates/pay/gate.ts", paySource("timeoutMs: 500"));
  worker.project.write("gates/later/gate.ts", paySource());
  await worker.redeploy();
  for (const gate of ["pay", "later"]) expect(await decisionOn(payCheck(gate, 5))).toBe("REJECT_HALTED");
  await act("resume");
  expect(await decisionOn(payCheck("later", 5))).toBe("PASS");
  // The halt of a gate that has been removed can still be named.
  expect((await worker.call("one-gate", "POST /admin/resume", { reason: "r", gate: "observed" })).status).toBe(403);
  expect(await act("resume", { gate: "observed" })).toMatchObject({ halts: [] });
});
