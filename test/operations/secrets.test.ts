import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { globSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { seededRandom } from "../../core/index.ts";
import { gateFiles } from "../../testkit/controls/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { deployProject, eventually, inFlight } from "../../testkit/worker.ts";
import { times } from "../support/scored.ts";
import { drawn, MEMBERS, SECRETS } from "../support/secrets.ts";

const ruled = (more = "") => `
import { defineRuleGate } from "margingate";
const fail = (value) => { throw new Error("cannot judge " + JSON.stringify(value)); };
export default defineRuleGate({
  rules: [{ name: "all", verdict: "ASK", message: "Ask.", fires: (action, context) => context?.fails ? fail([action, context]) : true }],
  budgets: [{ name: "calls", limit: 1e6, windowMs: 60_000, per: (action) => JSON.stringify(action) }],
  ${more}
});`;

const learning = (feature) => `
import { defineScoreGate, learned } from "margingate";
export default defineScoreGate({ validator: learned({ version: "1", features: ({ args }, context) => (${feature}) }), risk: { alpha: 0.1 } });`;

const sent = [];
const receiver = createServer(async (request, reply) => {
  sent.push(await textOf(request));
  reply.writeHead(204).end();
});
let worker;

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const sources = {
    shell: ruled(),
    open: ruled("audit: { maskSecrets: false },"),
    named: ruled('audit: { redact: ["card"] },'),
    learned: learning("{ from: context.from }"),
  };
  worker = await deployProject(gateFiles(sources), {
    bindings: {
      MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}/`,
      MARGINGATE_WEBHOOK_SECRET: `whsec_${randomBytes(24).toString("base64")}`,
    },
  });
});
afterAll(() => Promise.all([worker?.stop(), receiver.close()]));

const recordOf = ({ id }, gate) => worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`);
const run = (gate, args, more = {}) => ({ gate, candidates: [{ name: "run", args }], ...more });

test("secrets of every kind, at random places in a check, are in nothing that is stored or sent", {
  tags: ["long"],
}, async () => {
  const random = seededRandom(1);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const nest = (value) => (random() < 0.4 ? { inner: value } : nest(pick([[1, value], { deeper: value }])));
  const anywhere = [
    (value) => run("shell", nest(value)),
    (value) => run("shell", {}, { context: nest(value) }),
    (value) => run("shell", nest(value), { context: { fails: true } }),
    (value) => ({ gate: "shell", candidates: [{ name: "first" }, { name: "second", args: nest(value) }] }),
  ];
  const asText = [
    ...["callId", "group", "turn", "doer"].map((field) => (text) => run("shell", {}, { [field]: text })),
    (text) => run("shell", {}, { metadata: { note: text } }),
    (text) => run("shell", { [text]: true }),
    (text) => ({ gate: "shell", candidates: [{ name: text }] }),
  ];
  const planted = [
    ...Object.values(SECRETS).flatMap((make) =>
      [anywhere, asText].map((places) => {
        const { secret, text } = make(random);
        return { secret, request: pick(places)(text) };
      }),
    ),
    ...MEMBERS.map((member) => {
      const secret = drawn(random, 12);
      return { secret, request: pick(anywhere)(member(secret)) };
    }),
  ];
  const answers = await inFlight(planted, ({ request }, at) =>
    worker.check({ callId: `call-${at}`, ...request, askOn: ["ASK"] }),
  );
  const opened = answers.flatMap(({ approval }) => approval?.id ?? []);
  expect(opened.length).toBeGreaterThan(50);
  const pending = await worker.ok("reviewer", "GET /approvals");
  await inFlight(opened, (id) => worker.ok("reviewer", `POST /approvals/${id}/approve`));
  // An approval binds the real text, and the pass gives that back.
  const passes = await inFlight(planted, ({ request }, at) =>
    worker.check({ callId: `call-${at}`, ...request, askOn: [], resumed: true }),
  );
  expect(passes.filter(({ decision }) => decision === "PASS")).toHaveLength(opened.length);
  await eventually(() => sent.length >= 2 * opened.length);

  const files = globSync(join(worker.project.dir, "state/**/*.sqlite*"));
  const kept = {
    storage: files.map((file) => readFileSync(file, "latin1")).join(),
    webhooks: sent.join(),
    approvals: JSON.stringify(pending),
    export: (await command(worker, "ledger export shell")).stdout,
    status: (await command(worker, "status --json")).stdout,
    metrics: await worker.ok("admin", "GET /metrics"),
    logs: worker.logs.join(),
  };
  for (const place of ["storage", "webhooks", "approvals", "export"]) expect(kept[place], place).toContain("[redacted");
  const leaks = Object.entries(kept).flatMap(([place, text]) =>
    planted.filter(({ secret }) => text.includes(secret)).map(({ request }) => `${place}: ${JSON.stringify(request)}`),
  );
  expect(leaks).toEqual([]);
});

test("an approval does not cover another secret that is masked alike", async () => {
  const call = (password, more) =>
    worker.check(run("shell", { password }, { callId: "login", askOn: ["ASK"], ...more }));
  await worker.ok("reviewer", `POST /approvals/${(await call("one")).approval.id}/approve`);
  expect((await call("two", { resumed: true })).decision).toBe("ASK");
  expect((await call("one", { resumed: true })).action).toEqual({ name: "run", args: { password: "one" } });
});

test("a session that is named by a secret is refused, and the secret is not repeated", async () => {
  const { secret, text } = SECRETS["a JWT"](seededRandom(2));
  const { status, body } = await worker.call("harness", "POST /check", run("shell", {}, { session: text }));
  expect([status, body.detail, JSON.stringify(body).includes(secret)]).toEqual([
    400,
    expect.stringContaining("looks like a secret"),
    false,
  ]);
});

test("a note or a reason keeps no secret, and an id that holds one can still be halted and looked up", async () => {
  const { secret, text } = SECRETS["a GitHub token"](seededRandom(4));
  const { id, approval } = await worker.check(run("shell", {}, { callId: text, group: text, askOn: ["ASK"] }));
  await worker.ok("reviewer", `POST /approvals/${approval.id}/deny`, { note: `Revoke ${text}` });
  const { decisions } = await worker.ok("admin", `GET /admin/gates/shell/decisions?group=${text}&callId=${text}`);
  expect(decisions.map((decision) => decision.id)).toEqual([id]);

  const halt = { doer: `agent-${SECRETS["a Stripe key"](seededRandom(5)).text}`, reason: `It leaked ${text}` };
  await worker.ok("admin", "POST /admin/halt", halt);
  for (const gate of ["shell", "open"]) {
    await eventually(async () => (await worker.check(run(gate, {}, { doer: halt.doer }))).reasonCode === "HALTED");
  }
  expect((await worker.ok("admin", "POST /admin/resume", halt)).halts).toEqual([]);
  const { stdout } = await command(worker, "ledger export shell");
  expect(stdout).toContain("It leaked [redacted GitHub token]");
  expect(stdout.includes(secret)).toBe(false);
});

test("maskSecrets: false keeps them, and a name in redact is hidden at any depth", async () => {
  const args = { password: "hunter2", order: { payments: [{ card: "4111" }] } };
  const argsAt = async (gate) => (await recordOf(await worker.check(run(gate, args)), gate)).subject.args;
  expect(await argsAt("open")).toEqual(args);
  expect(await argsAt("named")).toEqual({ password: "[redacted]", order: { payments: [{ card: "[redacted]" }] } });
});

test("a learned score's artefact holds no category in clear, and a masked value that it reads is a loss", async () => {
  const calls = times(300, (at) => ({ from: `customer${at % 10}@example.com`, unsafe: at % 10 === 0 }));
  const { text } = SECRETS["a bearer token"](seededRandom(3));
  const answers = await inFlight(calls, ({ from }, at) =>
    worker.check(run("learned", { command: at < 40 ? text : "ls" }, { context: { from } })),
  );
  await worker.ok(
    "reviewer",
    "POST /outcomes",
    answers.map(({ id }, at) => ({ decisionId: id, unsafe: calls[at].unsafe })),
  );
  await writeTrustedKeys(worker.project.dir, []);
  const calibrated = async () =>
    JSON.parse((await command(worker, "calibrate learned --from-ledger --force --json")).stdout);

  expect((await calibrated()).ledger).toMatchObject({ redacted: 40, distorted: 0 });
  expect(worker.project.read("artefacts/learned.json")).not.toContain("customer");
  await worker.redeploy();
  const decisionOn = async (from) => (await worker.check(run("learned", {}, { context: { from } }))).decision;
  expect([await decisionOn(calls[0].from), await decisionOn(calls[1].from)]).toEqual(["REJECT_ACTION", "PASS"]);

  worker.project.write("gates/learned/gate.ts", learning("{ length: args.command?.length ?? 0 }"));
  expect((await calibrated()).ledger).toMatchObject({ redacted: 40, distorted: 40 });
});
