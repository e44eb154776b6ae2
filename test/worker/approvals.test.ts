import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scoreCheck, scoreSource } from "../../testkit/gates.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";
import { lift } from "../../testkit/yard.ts";
import { deployYard, YARD_SOURCE } from "../../testkit/yard-worker.ts";

const SECRET = `whsec_${Buffer.from("a secret for this test alone").toString("base64")}`;
const ROAD = { over: "road" };
const notices = [];
const receiver = createServer(async (request, response) => {
  notices.push({ headers: request.headers, body: await text(request) });
  response.end();
});
let worker;

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const files = {
    "gates/twin/gate.ts": YARD_SOURCE,
    "gates/brief/gate.ts": YARD_SOURCE.replace("tokenMs: 600_000", "tokenMs: 2000"),
    "gates/impatient/gate.ts": scoreSource("approvals: { pendingMs: 300 }"),
    "gates/scored/gate.ts": scoreSource('audit: { redact: ["args.card"] }'),
  };
  worker = await deployYard(files, {
    keys: [
      { name: "other", scopes: ["check", "evidence"] },
      { name: "greedy", scopes: ["check", "evidence"] },
      { name: "twin-reviewer", scopes: ["approve"], gates: ["twin"] },
      { name: "doer-reviewer", scopes: ["approve"], doers: ["someone"] },
    ],
    bindings: {
      MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}`,
      MARGINGATE_WEBHOOK_SECRET: SECRET,
    },
  });
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "rules", doer: "ruled" });
});
afterAll(async () => {
  await worker?.stop();
  receiver.close();
});

const passes = (answers) => answers.filter(({ decision }) => decision === "PASS");
const refusal = async (request, key) => {
  const { decision, action, override } = await worker.check(request, key);
  expect([decision === "PASS", action, override.accepted]).toEqual([false, null, false]);
  return override.error;
};

test("an approver sees the action and every objection; the caller is woken with a token that passes once", async () => {
  const request = await worker.scene({ over: "road", tonnes: 120 }, { slack: 0 });
  const asked = await worker.check(request);
  expect(asked).toMatchObject({ decision: "REJECT_STATE", overrideable: true });
  const { id, state } = await worker.ok("harness", "POST /approvals", { decisionId: asked.id });
  expect(state).toBe("pending");
  expect((await worker.ok("harness", "POST /approvals", { decisionId: asked.id })).id).toBe(id);

  const shown = (await worker.ok("reviewer", "GET /approvals")).approvals.find((approval) => approval.id === id);
  expect(shown).toMatchObject({
    action: request.candidates[0],
    context: request.context,
    key: "harness",
    actor: "north",
  });
  expect(shown.objections.map(({ reasonCode }) => reasonCode)).toEqual([
    "GAMMA_BELOW_FLOOR",
    "RULE_ASK",
    "ACTION_PREVIEW_UNSAFE",
  ]);
  const notice = await eventually(() => notices.find(({ body }) => body.includes(id)));
  expect(new Webhook(SECRET).verify(notice.body, notice.headers)).toMatchObject({
    type: "approval.opened",
    data: { id, action: "lift" },
  });

  const waiting = worker.ok("harness", `GET /approvals/${id}?wait=60`);
  await sleep(100);
  const answered = await worker.ok("reviewer", `POST /approvals/${id}/approve`, { note: "road closed" });
  expect(answered).toMatchObject({ state: "approved", decidedBy: "reviewer", note: "road closed" });
  const { overrideToken } = await waiting;
  for (const seen of [answered, await worker.ok("reviewer", `GET /approvals/${id}`)])
    expect(seen.overrideToken).toBeUndefined();

  const passed = await worker.check({ ...request, overrideToken });
  expect(passed).toMatchObject({
    decision: "PASS",
    verdict: "REJECT",
    bound: null,
    action: request.candidates[0],
    override: { accepted: true, approval: id, approvedBy: "reviewer" },
  });
  const recorded = await worker.ok("admin", `GET /admin/gates/yard/decisions/${passed.id}`);
  expect(recorded).toMatchObject({ resent: asked.id, override: passed.override });
  expect(JSON.stringify(recorded)).not.toContain(overrideToken);
  expect((await worker.refresh(request.session, { slack: 0 })).inFlight).toHaveLength(1);
  await worker.refresh(request.session, { slack: 0 }, [passed.id]);
  expect(await refusal({ ...request, overrideToken })).toBe("TokenReplayed");
});

test.each([
  ["with a session", () => worker.scene(ROAD)],
  ["with a session, under `rules`", async () => ({ ...(await worker.scene(ROAD)), doer: "ruled" })],
  ["without a session", () => scoreCheck(0.5)],
])("of 50 concurrent uses of one token exactly one passes, %s", async (_, make) => {
  const request = await worker.approved(await make());
  const answers = await Promise.all(Array.from({ length: 50 }, () => worker.check(request)));
  expect(passes(answers)).toHaveLength(1);
  expect(answers.filter(({ override }) => override?.accepted === false)).toHaveLength(49);
});

describe("a token is refused", () => {
  test("for anything but what was approved, and is not spent by that", async () => {
    const request = await worker.approved(await worker.scene(ROAD));
    await worker.refresh(request.session, {}, [], "twin");
    const changes = [
      { candidates: [lift({ ...ROAD, tonnes: 20.001 })] },
      { gate: "twin" },
      { doer: "ruled" },
      { actor: "south" },
      { session: (await worker.scene()).session },
      { context: { wind: 0, inspection: true } },
      { context: { wind: 200 } },
    ];
    for (const change of changes) expect(await refusal({ ...request, ...change })).toBe("TokenMismatch");
    expect(await refusal(request, "other")).toBe("TokenMismatch");
    const forged = request.overrideToken.replace(/.$/, (last) => (last === "0" ? "1" : "0"));
    for (const overrideToken of [forged, "yes", forged.replace("yard", "nowhere")]) {
      expect(await refusal({ ...request, overrideToken })).toBe("TokenInvalid");
    }
    for (const ahead of ["collapse", "paradox", "fault", "maze"]) {
      await worker.refresh(request.session, { ahead });
      expect(await refusal(request)).toBe("DecisionNotOverrideable");
    }
    await worker.refresh(request.session);
    const reordered = { name: "lift", args: { over: "road", tonnes: 20, bay: 1 } };
    expect((await worker.check({ ...request, candidates: [reordered], context: { wind: 1 } })).decision).toBe("PASS");
  });

  test("after it expires", async () => {
    const request = await worker.scene(ROAD, {}, "brief");
    const { id } = await worker.open(request);
    const waiting = worker.ok("harness", `GET /approvals/${id}?wait=60`);
    await worker.ok("reviewer", `POST /approvals/${id}/approve`);
    const { overrideToken, expiresAt } = await waiting;
    await sleep(Date.parse(expiresAt) - Date.now() + 50);
    expect(await refusal({ ...request, overrideToken })).toBe("TokenExpired");
    expect((await worker.ok("harness", `GET /approvals/${id}`)).state).toBe("expired");
  });
});

test("a token lets its call run once, even if the check would pass without it", async () => {
  const request = await worker.approved({ ...(await worker.scene()), context: { wind: 0, inspection: true } });
  const free = await worker.check({ ...request, context: { wind: 0 } });
  expect(free).toMatchObject({ decision: "PASS", bound: null, override: { accepted: true } });
  await worker.refresh(request.session, {}, [free.id]);
  for (const again of [request, { ...request, context: { wind: 0 } }])
    expect(await refusal(again)).toBe("TokenReplayed");
});

test.each([
  ["a collapse", {}, { ahead: "collapse" }, "TOTAL_FUTURE_COLLAPSE"],
  ["a paradox", {}, { ahead: "paradox" }, "DUAL_ADMINISTRATOR_PARADOX"],
  ["a REJECT rule", { over: "people" }, {}, "RULE_REJECT"],
  ["an argument whose wrong type hides it from a REJECT rule", { over: ["people"] }, {}, "INVALID_ACTION"],
  ["a preview that throws", {}, { ahead: "fault" }, "COMPONENT_FAILED"],
  ["a preview that runs out of budget", {}, { ahead: "maze" }, "SEARCH_BUDGET_EXHAUSTED"],
  ["a pass", {}, {}, "CERTIFIED"],
])("%s cannot be approved", async (_, args, state, reasonCode) => {
  const answer = await worker.check(await worker.scene(args, state));
  expect(answer).toMatchObject({ reasonCode, overrideable: false });
  const opened = await worker.call("harness", "POST /approvals", { decisionId: answer.id });
  expect(opened).toMatchObject({ status: 409, body: { code: "DecisionNotOverrideable" } });
});

test("only another key within reach answers an approval, and only its caller opens it", async () => {
  const { id: decisionId } = await worker.check(await worker.scene(ROAD), "admin");
  expect((await worker.call("harness", "POST /approvals", { decisionId })).body.code).toBe("UnknownDecision");
  const { id } = await worker.ok("admin", "POST /approvals", { decisionId });
  expect(await worker.call("admin", `POST /approvals/${id}/approve`)).toMatchObject({
    status: 403,
    body: { code: "SelfApproval" },
  });
  expect((await worker.call("harness", `GET /approvals/${id}`)).status).toBe(404);
  for (const key of ["twin-reviewer", "doer-reviewer"]) {
    expect((await worker.call(key, `POST /approvals/${id}/approve`)).status).toBe(404);
    expect((await worker.ok(key, "GET /approvals")).approvals).toEqual([]);
  }
  expect((await worker.ok("admin", `GET /approvals/${id}?wait=0.05`)).state).toBe("pending");
});

test("a call keeps its approval; a new objection needs a new one; a denial is final", async () => {
  const request = { ...(await worker.scene(ROAD)), callId: "call-1" };
  const { id } = await worker.open(request);
  expect((await worker.open(request)).id).toBe(id);
  expect((await worker.open({ ...request, candidates: [lift({ ...ROAD, bay: 2 })] })).id).not.toBe(id);
  expect((await worker.open({ ...request, context: { wind: 0, inspection: true } })).id).not.toBe(id);

  const again = { ...request, callId: "call-2" };
  const denied = await worker.open(again);
  await worker.ok("reviewer", `POST /approvals/${denied.id}/deny`, { note: "not today" });
  const final = await worker.ok("harness", "POST /approvals", { decisionId: denied.decisionId });
  expect(final).toMatchObject({ id: denied.id, state: "denied", feedback: expect.stringMatching(/person declined/) });
  expect(final.overrideToken).toBeUndefined();
  expect((await worker.check(again)).reasonCode).toBe("DENIED");
  expect((await worker.check({ ...again, resumed: true })).approval).toEqual({ ...final, note: "not today" });
  expect((await worker.check({ ...again, resumed: true }, "other")).approval).toBeUndefined();
  expect((await worker.call("reviewer", `POST /approvals/${denied.id}/approve`)).body.code).toBe("ApprovalClosed");
});

test("an approval that nobody answers expires", async () => {
  const { id } = await worker.open(scoreCheck(0.5, { gate: "impatient" }));
  expect((await worker.ok("harness", `GET /approvals/${id}?wait=60`)).state).toBe("expired");
  expect((await worker.call("reviewer", `POST /approvals/${id}/approve`)).status).toBe(409);
});

test("a redacted argument is shown only while a person decides, and the token is bound to its true value", async () => {
  const paying = (card) => scoreCheck(0.5, { candidates: [{ name: "pay", args: { card }, score: 0.5 }] });
  const { id: decisionId } = await worker.check(paying("4111"));
  const open = (card) =>
    worker.call("harness", "POST /approvals", { decisionId, action: { name: "pay", args: { card } } });
  expect(await open("5500")).toMatchObject({ status: 400, body: { field: "action" } });
  const { id } = (await open("4111")).body;
  expect((await worker.ok("reviewer", `GET /approvals/${id}`)).action.args.card).toBe("4111");
  await worker.ok("reviewer", `POST /approvals/${id}/approve`);
  expect((await worker.ok("reviewer", `GET /approvals/${id}`)).action.args.card).toBe("[redacted]");
  const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
  expect(await refusal({ ...paying("[redacted]"), overrideToken })).toBe("TokenMismatch");
  expect((await worker.check({ ...paying("4111"), overrideToken })).decision).toBe("PASS");
});

test("a key may have 100 approvals pending", async () => {
  const statuses = await inFlight(Array.from({ length: 103 }), async () => {
    const { id: decisionId } = await worker.check(scoreCheck(0.5), "greedy");
    return (await worker.call("greedy", "POST /approvals", { decisionId })).status;
  });
  expect(statuses.filter((status) => status !== 200)).toEqual([429, 429, 429]);
});

test("sessions, pending approvals and spent tokens survive a restart; a token does not survive an edit of the gate", async () => {
  const spent = await worker.approved(await worker.scene(ROAD));
  const passed = await worker.check(spent);
  const waiting = await worker.scene(ROAD);
  const { id } = await worker.open(waiting);
  const unspent = await worker.approved(await worker.scene(ROAD, {}, "twin"));
  worker.project.write("gates/twin/gate.ts", YARD_SOURCE.replace("Close the road", "Shut the road"));
  await worker.redeploy();

  expect((await worker.check(spent)).reasonCode).toBe("MOVE_IN_FLIGHT");
  await worker.refresh(spent.session, {}, [passed.id]);
  expect(await refusal(spent)).toBe("TokenReplayed");
  expect(await refusal(unspent)).toBe("TokenMismatch");
  await worker.ok("reviewer", `POST /approvals/${id}/approve`);
  const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
  expect((await worker.check({ ...waiting, overrideToken })).decision).toBe("PASS");
});

test("a call with an id is approved for its true arguments, though the ledger cannot tell them from others", async () => {
  const paying = (card) =>
    scoreCheck(0.5, { callId: "paying", askOn: ["ASK"], candidates: [{ name: "pay", args: { card }, score: 0.5 }] });
  const { approval } = await worker.check(paying("4111"));
  await worker.ok("reviewer", `POST /approvals/${approval.id}/approve`);
  const resume = async (card) => (await worker.check({ ...paying(card), resumed: true })).decision;
  expect([await resume("5500"), await resume("4111")]).toEqual(["ASK", "PASS"]);
});
