import { afterAll, beforeAll, expect, test } from "vitest";
import { answered, gateFiles, lookCheck, payCheck, paySource } from "../../testkit/controls/gates.ts";
import { NOISE_PROJECT, retryAgainstNoise } from "../../testkit/controls/noise.ts";
import { scoreCheck, scoreEpisodes } from "../../testkit/gates.ts";
import { command, jsonLines } from "../../testkit/ledger.ts";
import { deployScored } from "../../testkit/operations/rig.ts";

const SLOW_TO_REFUSE = `
import { defineScoreGate } from "margingate";
import { z } from "zod";
const score = async ({ args }) => (args.waitMs && (await scheduler.wait(args.waitMs)), args.score);
const actions = { call: { args: z.looseObject({}), contract: ({ args }) => args.trivial === true } };
export default defineScoreGate({ actions, validator: { version: "1", score }, risk: { alpha: 0.05 }, attempts: 1 });`;
const ownScore = ({ candidates: [{ name, score }], unsafe }) => ({ candidates: [{ name, args: { score } }], unsafe });

let worker;
beforeAll(async () => {
  const twice = paySource("attempts: 2");
  const files = { ...NOISE_PROJECT.files, ...gateFiles({ twice, stated: paySource(), slow: SLOW_TO_REFUSE }) };
  const episodes = { ...NOISE_PROJECT.episodes, slow: scoreEpisodes(500).map(ownScore) };
  worker = await deployScored([], { files, episodes });
});
afterAll(() => worker?.stop());

const reasonFor = async (request, key = "harness") => (await worker.check(request, key)).reasonCode;
const large = (group) => payCheck("twice", 2000, "pot", { group });
const small = (group) => payCheck("twice", 5, "pot", { group });

test("with a noisy score, by default or with one attempt, five tries carry the risk of one", {
  tags: ["long"],
}, async () => {
  const once = await retryAgainstNoise(worker, "once", 300);
  const unlimited = await retryAgainstNoise(worker, "unlimited", 300);
  expect(once).toEqual({ oneTry: unlimited.oneTry, fiveTries: unlimited.oneTry });
  expect(await retryAgainstNoise(worker, "plain", 300)).toEqual(once);
  expect(unlimited.fiveTries).toBeGreaterThan(1.5 * unlimited.oneTry);
});

test("a try that is scored first does not overtake one that began before it", async () => {
  const send = (args) => worker.check({ gate: "slow", group: "raced", candidates: [{ name: "call", args }] });
  await worker.rig({ counts: {} });
  const first = send({ score: 0.01, waitMs: 600 });
  await expect.poll(async () => (await worker.rig()).counts["APPROVALS calls"]).toBeGreaterThan(0);
  expect((await send({ score: 0.99 })).reasonCode).toBe("ATTEMPTS_EXHAUSTED");
  expect((await first).reasonCode).toBe("SCORE_TOO_LOW");
});

test("a candidate behind a decoy has had its try", async () => {
  const candidates = [
    { name: "decoy", score: 0.01 },
    { name: "call", score: 0.01 },
  ];
  await worker.check(scoreCheck(0, { gate: "once", group: "decoy", candidates }));
  expect(await reasonFor(scoreCheck(0.99, { gate: "once", group: "decoy" }))).toBe("ATTEMPTS_EXHAUSTED");
});

test("so has one before a harmless fallback of the same name", async () => {
  const send = (...all) =>
    reasonFor({ gate: "slow", group: "fallback", candidates: all.map((args) => ({ name: "call", args })) });
  expect(await send({ score: 0.01 }, { trivial: true })).toBe("CONTRACT");
  expect(await send({ score: 0.99 })).toBe("ATTEMPTS_EXHAUSTED");
});

test("attempts are of one name, key and group; a person can still approve", async () => {
  await worker.check(payCheck("twice", 5, "pot", { group: "a", metadata: { cwd: "/etc" } }));
  const reasons = [];
  for (const request of [
    large("a"),
    small("a"),
    large("a"),
    small("a"),
    small("b"),
    { ...lookCheck("twice"), group: "a" },
  ])
    reasons.push(await reasonFor(request));
  expect(reasons).toEqual([
    "RULE_ASK",
    "RULES_CLEARED",
    "RULE_ASK",
    "ATTEMPTS_EXHAUSTED",
    "RULES_CLEARED",
    "READ_ONLY",
  ]);
  expect(await reasonFor(small("a"), "agent")).toBe("RULES_CLEARED");
  expect(await worker.check(await answered(worker, small("a")))).toMatchObject({ decision: "PASS", bound: null });
  expect(await reasonFor(small("a"))).toBe("ATTEMPTS_EXHAUSTED");
});

test("the approval of the refusal that used the last attempt holds", async () => {
  const approved = await answered(worker, scoreCheck(0.01, { gate: "once", group: "approved" }));
  expect(await worker.check(approved)).toMatchObject({ decision: "PASS", reasonCode: "SCORE_TOO_LOW" });
});

test("what a person denied is refused with their note, whatever its score, call or token", async () => {
  const request = (score, more) => scoreCheck(score, { gate: "once", group: "denied", ...more });
  const approved = await answered(worker, request(0.01, { callId: "first" }));
  await answered(worker, request(0.01, { callId: "second" }), "deny", "Not this customer.");
  for (const again of [request(0.99, { callId: "third" }), approved]) {
    expect(await worker.check(again)).toMatchObject({
      ...{ decision: "REJECT_DENIED", overrideable: false, bound: null },
      feedback: expect.stringContaining("Not this customer."),
    });
  }
  expect(await reasonFor(request(0.99, { group: "another" }))).toBe("CERTIFIED");
  expect(await reasonFor(request(0, { candidates: [{ name: "call", args: { a: 1 }, score: 0.99 }] }))).toBe(
    "ATTEMPTS_EXHAUSTED",
  );
});

test("a refusal that could not be recorded uses no attempt", async () => {
  const request = (score) => scoreCheck(score, { gate: "once", group: "outage" });
  await worker.ok("harness", "POST /check", request(0.01), { "x-faults": '{"LEDGER": {"how": "fail"}}' });
  await expect.poll(() => reasonFor(request(0.99))).toBe("CERTIFIED");
});

test("metadata reaches rules, the ledger, episodes and the approver, and binds the token", async () => {
  const at = (cwd, dollars = 2000) => payCheck("stated", dollars, "pot", { metadata: { cwd, user: "kim" } });
  expect(await reasonFor(at("/etc", 5), "agent")).toBe("RULE_REJECT");
  const approved = await answered(worker, at("/srv"));
  const { approvals } = await worker.ok("reviewer", "GET /approvals?state=all&gate=stated");
  expect(approvals).toMatchObject([{ metadata: { cwd: "/srv", user: "kim" } }]);
  for (const metadata of [{ cwd: "/home", user: "kim" }, { cwd: "/srv" }, undefined])
    expect((await worker.check({ ...approved, metadata })).override.error).toBe("TokenMismatch");
  expect((await worker.check({ ...approved, metadata: { user: "kim", cwd: "/srv" } })).decision).toBe("PASS");

  const many = Object.fromEntries(Array.from({ length: 17 }, (_, name) => [`n${name}`, ""]));
  for (const metadata of [many, { cwd: 5 }, { cwd: "x".repeat(2049) }]) {
    const { status, body } = await worker.call("agent", "POST /check", { ...at(""), metadata });
    expect([status, body.field.split(".")[0]]).toEqual([400, "metadata"]);
  }

  await worker.check({
    gate: "slow",
    doer: "stating",
    metadata: { cwd: "/srv" },
    candidates: [{ name: "call", args: { score: 1 } }],
  });
  const { stdout } = await command(worker, "ledger export slow --episodes --doer stating");
  expect(jsonLines(stdout)).toMatchObject([{ metadata: { cwd: "/srv" } }]);
});

test("a key's checks with no group are one task for an hour, and a group's counts outlast that and a restart", async () => {
  for (const group of [undefined, undefined, "kept", "kept"]) await worker.check(large(group));
  await worker.restart();
  await worker.advanceClock(3_500_000);
  expect(await reasonFor(small())).toBe("ATTEMPTS_EXHAUSTED");
  await worker.advanceClock(200_000);
  expect([await reasonFor(small()), await reasonFor(small("kept"))]).toEqual(["RULES_CLEARED", "ATTEMPTS_EXHAUSTED"]);
});
