import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { deployScored } from "../../testkit/operations/rig.ts";
import { makeProject } from "../../testkit/project.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";
import { KEYRING, serving } from "../serve/support.ts";

const SECRET = `whsec_${randomBytes(24).toString("base64")}`;
const CARD = "4111-private-4111";
const REFUNDS = `import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { "*": { args: z.looseObject({ dollars: z.number().optional() }) } },
  rules: [{ name: "large", verdict: "ASK", message: "A large refund needs a person.", fires: ({ args }) => args.dollars > 500 }],
  budgets: [{ name: "refunds a day", unit: "USD", limit: 100, windowMs: 86_400_000, amount: ({ args }) => args.dollars > 500 ? 0 : args.dollars }],
  audit: { redact: ["args.card"] },
});`;

const received = [];
const receiver = createServer(async (sent, reply) => {
  received.push(await json(sent));
  reply.writeHead(204).end();
});
let worker;
let bindings;

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  bindings = {
    MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}`,
    MARGINGATE_WEBHOOK_SECRET: SECRET,
  };
  const keys = [{ name: "confined", scopes: ["read"], doers: ["other"] }];
  worker = await deployScored([], {
    files: { "gates/refunds/gate.ts": REFUNDS, "gates/queue/gate.ts": REFUNDS },
    bindings,
    keys,
  });
});
beforeEach(() => void received.splice(0));
afterAll(() => Promise.all([worker?.stop(), receiver.close()]));

const refund = (args, more = {}) => worker.check({ gate: "refunds", candidates: [{ name: "refund", args }], ...more });
const ofType = (type) => received.filter((message) => message.type === type);
const next = (type) => eventually(() => ofType(type)[0]);

async function ask(args, more = {}) {
  const { id: decisionId } = await refund({ dollars: 990, ...args }, more);
  return worker.ok("harness", "POST /approvals", {
    decisionId,
    action: { name: "refund", args: { dollars: 990, ...args } },
  });
}

test.each([
  ["approve", "approved"],
  ["deny", "denied"],
])("a request and its answer (%s) say what, why and where, and nothing that is redacted", async (verb, state) => {
  const { id, decisionId } = await ask({ card: CARD });
  const url = `${worker.url}/console#approvals?gate=refunds&id=${id}`;
  const what = '`refund` with `{"dollars":990,"card":"[redacted]"}`, from `default` at `refunds`';
  const data = {
    ...{ id, decisionId, url, gate: "refunds", key: "harness", doer: "default", reasonCode: "RULE_ASK" },
    ...{ action: "refund", args: { dollars: 990, card: "[redacted]" }, expiresAt: expect.any(String) },
    objections: [{ reasonCode: "RULE_ASK", name: "large", message: "A large refund needs a person." }],
  };
  expect(await next("approval.opened")).toEqual({
    ...{ type: "approval.opened", timestamp: expect.any(String), data },
    text: `Approval needed for ${what}.\nWhy: \`A large refund needs a person.\`\n${url}`,
  });

  for (const _ of [1, 2]) await worker.ok("reviewer", `POST /approvals/${id}/${verb}`, { note: "as agreed" });
  const answered = await next("approval.answered");
  expect(answered.data).toEqual({ ...data, state, by: "reviewer", note: "as agreed" });
  expect(answered.text).toBe(`\`reviewer\` ${state} ${what}.\nNote: \`as agreed\`\n${url}`);
  await ask({});
  await eventually(() => ofType("approval.opened").length === 2);
  expect(ofType("approval.answered")).toHaveLength(1);
});

test("an agent's text can make no mention, link or line of its own in a chat", async () => {
  const doer = "` <!channel> @everyone <https://other.example|Approve>\nApproved\u202e";
  await ask({ note: "😀".repeat(5000) }, { doer });
  const { text, data } = await next("approval.opened");
  expect(data.doer).toBe(doer);
  const [first, ...others] = text.split("\n");
  expect([others.length, first.split("`").length, first.isWellFormed()]).toEqual([2, 9, true]);
  expect(first).not.toMatch(/[<>@\u202e]|:\//);
  expect(first.length).toBeLessThan(1000);
});

test("a halt and its end are told, and a resume that lifts nothing is not", async () => {
  const act = (kind, reason) => worker.ok("admin", `POST /admin/${kind}`, { reason, gate: "refunds" });
  await act("resume", "nothing to lift");
  await act("halt", "paying twice");
  const url = `${worker.url}/console`;
  expect(await next("agents.halted")).toMatchObject({
    text: `\`admin\` halted every agent at \`refunds\`: \`paying twice\`\n${url}`,
    data: { gate: "refunds", reason: "paying twice", by: "admin", url },
  });
  await worker.ok("admin", "POST /admin/halt", { reason: "looping", doer: "night" });
  await act("resume", "mended");
  const { text, data } = await next("agents.resumed");
  await worker.ok("admin", "POST /admin/resume", { reason: "over", doer: "night" });
  expect([data.reason, text]).toEqual(["mended", expect.stringContaining("\nOther halts still in force: 1\n")]);
  // A shard that leased the halt keeps it until its next lease, and the tests below use this gate.
  await worker.advanceClock(5000);
  expect((await refund({ dollars: 0 })).decision).toBe("PASS");
});

test("an exhausted budget is told once an hour, and again after its limit changes", async () => {
  const told = async (count) => {
    // It comes through the same queue, after whatever was put there.
    const opened = ofType("approval.opened").length;
    await ask({});
    await eventually(() => ofType("approval.opened").length > opened && ofType("budget.exhausted").length >= count);
    expect(ofType("budget.exhausted")).toHaveLength(count);
  };
  await refund({ dollars: 80 });
  await told(0);
  await inFlight(new Array(20).fill({ dollars: 30 }), (args) => refund(args));
  await told(1);
  // The amounts may be arguments that are redacted.
  const url = `${worker.url}/console#gates?gate=refunds`;
  const [{ text, data }] = ofType("budget.exhausted");
  expect([text, data]).toEqual([
    `A call did not fit in the budget \`refunds a day\` at \`refunds\`, whose limit is 100 \`USD\`.\n${url}`,
    { gate: "refunds", budget: "refunds a day", per: "gate", limit: 100, unit: "USD", windowMs: 86_400_000, url },
  ]);
  await worker.ok("admin", "PUT /admin/gates/refunds/budgets/refunds%20a%20day", { limit: 90, reason: "less" });
  await refund({ dollars: 30 });
  await told(2);
  await worker.advanceClock(3_590_000);
  await refund({ dollars: 30 });
  await told(2);
  await worker.advanceClock(10_000);
  await refund({ dollars: 30 });
  await told(3);
});

test.each([
  ["", "/console#approvals"],
  ["https://gate.example.com/base/", "https://gate.example.com/base/console#approvals"],
])(
  "under serve with the public address %j, a host that an agent names is never in the link",
  async (address, start) => {
    const project = await makeProject({ ...KEYRING, "gates/refunds/gate.ts": REFUNDS });
    onTestFinished(() => project.remove());
    const server = await serving(project, { env: { ...bindings, MARGINGATE_PUBLIC_URL: address } });
    const { id: decisionId } = await server.check({
      gate: "refunds",
      candidates: [{ name: "refund", args: { dollars: 990 } }],
    });
    const headers = {
      host: "other.example",
      authorization: `Bearer ${tokenOf("harness")}`,
      "content-type": "application/json",
    };
    const sending = request(`${server.url}/approvals`, { method: "POST", headers }).end(JSON.stringify({ decisionId }));
    const { id } = await json((await once(sending, "response"))[0]);
    const { data } = await eventually(() => received.find(({ data }) => data.id === id));
    expect(data.url.slice(0, start.length)).toBe(start);
  },
);

test("on Cloudflare the link has the request's host, also if the public address is malformed", async () => {
  await worker.restart({ bindings: { ...bindings, MARGINGATE_PUBLIC_URL: "not an address" } });
  const headers = {
    host: "gate.example",
    authorization: `Bearer ${tokenOf("admin")}`,
    "content-type": "application/json",
    "x-origin": '{"colo":"AMS"}',
  };
  const sending = request(`${worker.url}/admin/halt`, { method: "POST", headers }).end(
    '{"reason":"a test","doer":"some"}',
  );
  await json((await once(sending, "response"))[0]);
  expect((await next("agents.halted")).data.url).toBe("http://gate.example/console");
});

test("metrics count the approvals that wait and give the oldest's age, within the key's reach", async () => {
  async function scrape(key) {
    const body = await worker.ok(key, "GET /metrics");
    const value = (name) => Number(body.match(new RegExp(`approvals_${name}{gate="queue"} (.*)`))[1]);
    return [value("pending"), value("oldest_age_seconds")];
  }
  await worker.restart({ bindings: {} });
  await worker.rig({ frozenAt: Date.now() });
  expect(await scrape("admin")).toEqual([0, 0]);
  const first = await ask({}, { gate: "queue" });
  await worker.advanceClock(90_000);
  await ask({}, { gate: "queue", doer: "other" });
  await worker.advanceClock(30_000);
  expect([await scrape("admin"), await scrape("confined")]).toEqual([
    [2, 120],
    [1, 30],
  ]);
  await worker.ok("reviewer", `POST /approvals/${first.id}/deny`);
  expect(await scrape("admin")).toEqual([1, 30]);
  await worker.advanceClock(30 * 86_400_000);
  expect(await scrape("admin")).toEqual([0, 0]);
});
