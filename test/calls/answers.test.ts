import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { clear } from "../../client/index.ts";
import { seededRandom, standardNormal } from "../../core/index.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { command, jsonLines } from "../../testkit/ledger.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";
import { serveGates, unique } from "./served.ts";

// What a person's answer, and a refusal by score, cover. All through `guard`, with its defaults but for the wait.

const served = serveGates({ keys: [{ name: "eager", scopes: ["check", "evidence"] }] });
const [ANN, BOB] = ["Ann", "Bob"].map((customer) => ({ customer, ask: true }));
const NOTE = "Ann has been refunded already.";

describe.each([undefined, "shared"])(
  "two customers' calls with one id and equal arguments, in the group %s",
  (group) => {
    async function bothAsked() {
      const [tool, args] = [served.tool("desk", { group }), unique()];
      const call = (context, resumed = false) => tool(args, context, { callId: "call_0", resumed });
      const [ann, bob] = await Promise.all([call(ANN), call(BOB)]);
      return { call, ann: ann.approval, bob: bob.approval };
    }

    test("are two approvals, and only the one that was approved runs", async () => {
      const { call, ann, bob } = await bothAsked();
      expect([(await served.approval(ann)).context, (await served.approval(bob)).context]).toEqual([ANN, BOB]);
      await served.answer(ann, "approve");
      expect(await call(BOB, true)).toMatchObject({ why: "pending", approval: { id: bob.id } });
      expect(await call(ANN, true)).toBe("ran");
    });

    test("go by their own answers where one is denied", async () => {
      const { call, ann, bob } = await bothAsked();
      await served.answer(ann, "deny", NOTE);
      await served.answer(bob, "approve");
      expect(await call(ANN, true)).toMatchObject({ why: "denied", feedback: expect.stringContaining(NOTE) });
      expect(await call(BOB, true)).toBe("ran");
    });

    test.each([true, false])(
      "are asked about again if the context has moved on, and the rule fires: %s",
      async (ask) => {
        const { call, ann, bob } = await bothAsked();
        await served.answer(ann, "approve");
        const { why, approval } = await call({ ...BOB, ask, later: true }, true);
        expect([why, [ann.id, bob.id].includes(approval.id)]).toEqual(["pending", false]);
      },
    );
  },
);

describe("a denial", () => {
  test.each([undefined, "call_0"])("with no group is not another customer's, with the id %s", async (callId) => {
    const [tool, args] = [served.tool("desk"), unique()];
    await served.answer((await tool(args, ANN, { callId })).approval, "deny", NOTE);
    const other = await tool(args, BOB, { callId });
    expect([other.why, JSON.stringify(other).includes(NOTE)]).toEqual(["pending", false]);
    expect(await tool(args, ANN)).toMatchObject({ why: "denied", feedback: expect.stringContaining(NOTE) });
  });

  test("in a group holds under another context, without its note", async () => {
    const [tool, args] = [served.tool("desk", { group: "ticket" }), unique()];
    await served.answer((await tool(args, ANN)).approval, "deny", NOTE);
    const other = await tool(args, { customer: "Bob" });
    expect([other.decision?.decision, JSON.stringify(other).includes(NOTE)]).toEqual(["REJECT_DENIED", false]);
  });

  test("by hand is not another customer's either, though the id is the same", async () => {
    const request = { gate: "desk", callId: "call_0", candidates: [{ name: "call", args: unique() }] };
    const open = async (context) =>
      served.client().openApproval({ decisionId: (await served.check({ ...request, context })).id });
    await served.answer(await open(ANN), "deny", NOTE);
    expect((await open(BOB)).state).toBe("pending");
  });

  test("holds for a host's retry under another context, without its note", async () => {
    const request = {
      gate: "desk",
      group: "host",
      resumed: "retry",
      askOn: ["ASK"],
      candidates: [{ name: "call", args: unique() }],
    };
    await served.answer((await served.check({ ...request, context: ANN })).approval, "deny", NOTE);
    const other = await served.check({ ...request, context: BOB });
    expect([other.decision, JSON.stringify(other).includes(NOTE)]).toEqual(["REJECT_DENIED", false]);
  });

  test("keeps its note from such a retry that was waiting for it", async () => {
    const [gate, attempt] = [served.client().gate("desk"), { name: "call", args: unique(), resumed: "retry" }];
    const retry = (context, more) => clear({ gate, group: "host", context: () => context, ...more }, attempt);
    const { approval } = (await retry(ANN)).details;
    const other = await retry(BOB, { waitMs: 5000, onApproval: () => served.answer(approval, "deny", NOTE) });
    expect([other.details.why, other.feedback.includes(NOTE)]).toEqual(["denied", false]);
    expect((await retry(ANN)).feedback).toContain(NOTE);
  });

  test("holds whatever a repeat scores", async () => {
    const [tool, args] = [served.tool("scored", { group: "rescored", askOn: ["REJECT_ACTION"] }), unique()];
    await served.answer((await tool(args, { score: 0.38 })).approval, "deny");
    expect((await tool(args, { score: 0.99 })).decision).toMatchObject({ decision: "REJECT_DENIED", bound: null });
  });

  test("holds once the budget that asked has freed", async () => {
    const tool = served.tool("brief-purse", { group: "freed" });
    expect(await tool({ litres: 60 })).toBe("ran");
    await served.answer((await tool({ litres: 70 })).approval, "deny");
    await sleep(1600);
    expect((await tool({ litres: 70 })).decision?.decision).toBe("REJECT_DENIED");
    expect(await tool({ litres: 71 })).toBe("ran");
  });

  test("stands in the decision's record and in the export, with who gave it and why", async () => {
    const { decision, approval } = await served.tool("desk")(unique(), ANN);
    await served.answer(approval, "deny", NOTE);
    const answer = { approval: approval.id, state: "denied", by: "reviewer", at: expect.any(String), note: NOTE };
    expect((await served.ok("admin", `GET /admin/gates/desk/decisions/${decision.id}`)).answer).toEqual(answer);
    const exported = jsonLines((await command(served, "ledger export desk")).stdout);
    expect(exported.find(({ id }) => id === decision.id).answer).toEqual(answer);
  });
});

test("a call that is approved once runs once, however often it is resumed after the rule stops firing", async () => {
  const [tool, args] = [served.tool("desk"), unique()];
  const { approval, callId } = await tool(args, ANN);
  await served.answer(approval, "approve");
  const ends = await inFlight([1, 2, 3], () => tool(args, { customer: "Ann" }, { callId, resumed: true }), 1);
  expect(ends.map((end) => end.why ?? end)).toEqual(["ran", "used", "used"]);
});

/** A shard keeps a latch that the test before left until its next lease. */
async function resetDrift() {
  await served.ok("admin", "POST /admin/gates/scored/drift/reset", { reason: "another stream" });
  await eventually(async () => (await served.check(scoreCheck(0.99))).status === "VALID");
}

test.each([true, false])("five tries against a noisy score carry the risk of one; in groups: %s", async (grouped) => {
  const random = seededRandom(3);
  const calls = Array.from({ length: 150 }, () => {
    const quality = random();
    const score = () => Math.min(1, Math.max(0, quality + 0.15 * standardNormal(random)));
    return Array.from({ length: 5 }, score);
  });
  await resetDrift();
  const passedAt = await inFlight(calls, async (scores) => {
    const [tool, args] = [
      served.tool("scored", { group: grouped ? crypto.randomUUID() : undefined, askOn: [] }),
      unique(),
    ];
    for (const [tried, score] of scores.entries()) if ((await tool(args, { score })) === "ran") return tried + 1;
    return 0;
  });
  expect(new Set(passedAt)).toEqual(new Set([0, 1]));
});

test("an agent may re-plan after a refusal by score, and a person may still approve the repeat", async () => {
  await resetDrift();
  const [tool, args] = [served.tool("scored", { group: "planning" }), unique()];
  await eventually(async () => (await tool(unique(), { score: 0.99 })) === "ran");
  expect((await tool(args, { score: 0.01 })).why).toBe("blocked");
  expect([await tool(unique(), { score: 0.99 }), await tool(args, { score: 0.99, level: 2 })]).toEqual(["ran", "ran"]);
  const { decision, approval, callId } = await tool(args, { score: 0.99 });
  expect(decision).toMatchObject({ reasonCode: "ATTEMPTS_EXHAUSTED", bound: null });
  await served.answer(approval, "approve");
  expect(await tool(args, { score: 0.99 }, { callId, resumed: true })).toBe("ran");
});

test("asking for a privilege earns no new roll of the score", async () => {
  const reasonFor = async (args, score) => {
    const request = scoreCheck(score, { group: "sudo", candidates: [{ name: "call", args, score }] });
    return (await served.check({ ...request, incidental: { privileges: ["sudo"] } })).reasonCode;
  };
  await reasonFor({ path: "/" }, 0.01);
  expect(await reasonFor({ path: "/", sudo: true }, 0.99)).toBe("ATTEMPTS_EXHAUSTED");
});

test("different calls that are all named call_0 each count for the alarm", async () => {
  const ids = [];
  const tool = served.tool("watched", { onDecision: ({ id }) => ids.push(id) });
  const random = seededRandom(4);
  await inFlight(Array(500).fill(0), () => tool(unique(), { score: random() }, { callId: "call_0" }));
  await served.client("reviewer").outcomes(ids.map((decisionId) => ({ decisionId, unsafe: true })));
  const { drift } = await served.ok("admin", "GET /admin/gates/watched");
  expect(drift[0]).toMatchObject({ outcomes: { trials: 500 }, latched: { cause: "outcomes" } });
  expect((await served.ok("admin", "POST /admin/gates/watched/samples", { size: 50 })).count).toBe(50);
  expect(jsonLines((await command(served, "ledger export watched --episodes")).stdout)).toHaveLength(500);
});

test("the call that finds the queue full is told so, and so is the operator", async () => {
  const tool = served.tool("desk", { key: "eager" });
  await inFlight(Array(100).fill(0), () => tool(unique(), ANN));
  for (const _ of [1, 2]) expect((await tool(unique(), ANN)).feedback).toMatch(/queue .* is full/);
  const told = () => served.notices.filter(({ type }) => type === "approval.queue_full");
  await eventually(() => told().length > 0);
  expect(told()).toMatchObject([{ data: { gate: "desk", key: "eager", limit: 100 } }]);
  expect(served.logs.filter((line) => line.includes("approval.queue_full"))).toHaveLength(1);
});
