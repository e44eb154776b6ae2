import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import parsePrometheus from "parse-prometheus-text-format";
import { Webhook } from "standardwebhooks";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fillCheck, scoreCheck, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";

const SECRET = `whsec_${randomBytes(24).toString("base64")}`;
const PRIVATE = "4111-private-4111";
const received = [];
let statuses = [];
let bindings;
let worker;

const receiver = createServer(async (request, reply) => {
  received.push({ path: request.url, headers: request.headers, body: await text(request) });
  reply.writeHead(statuses.shift() ?? 204, { location: "/elsewhere" }).end();
});

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${receiver.address().port}/hook/${PRIVATE}`;
  bindings = { MARGINGATE_WEBHOOK_URL: url, MARGINGATE_WEBHOOK_SECRET: SECRET };
  const throws = tankSource().replace(
    "context.night === true",
    "{ if (context.card) throw new Error(context.card); return false; }",
  );
  worker = await deployScored(["scored", "alarmed"], {
    files: { "gates/tank/gate.ts": throws },
    episodes: { tank: tankEpisodes(200) },
    bindings,
  });
});
afterAll(async () => {
  await worker?.stop();
  receiver.close();
});

async function scrape() {
  const { headers, body } = await worker.call("admin", "GET /metrics");
  expect(headers.get("content-type")).toMatch(/^text\/plain; version=0\.0\.4/);
  const families = new Map(parsePrometheus(body).map((family) => [family.name, family]));
  const value = (name, wanted) =>
    families
      .get(`margingate_${name}`)
      .metrics.filter(({ labels }) => Object.entries(wanted).every(([label, each]) => labels[label] === each))
      .map((sample) => Number(sample.value));
  return { families, value };
}

async function drift() {
  await worker.ok("admin", "POST /admin/gates/alarmed/drift/reset", { reason: "a fresh start" });
  await inFlight(new Array(200), () => worker.check(scoreCheck(0.001, { gate: "alarmed" })));
  return worker.drift("alarmed");
}

const logged = (event) => worker.logs.filter((line) => line.includes(`"event":"${event}"`));

test("metrics parse, count what happened, and keep a doer's name as text", async () => {
  const doer = 'a"b\\n\\\n} 1\nmargingate_gate_up{gate="forged"} 1\r\n# é';
  await inFlight([0.9, 0.8, 0.1], (score) => worker.check(scoreCheck(score)));
  const { id } = await worker.check(scoreCheck(0.5, { doer }));
  await worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe: false });
  await worker.drift();

  const { families, value } = await scrape();
  const gate = "scored";
  expect(value("checks_total", { gate, decision: "PASS", reason: "CERTIFIED", status: "VALID" })).toEqual([2]);
  expect(value("checks_total", { gate, decision: "REJECT_ACTION" })).toEqual([1]);
  expect(value("doer_checks_total", { gate, doer, verdict: "ASK" })).toEqual([1]);
  expect(value("status", { gate, doer, status: "VOID" })).toEqual([1]);
  expect(value("labels", { gate, doer })).toEqual([1]);
  expect(value("ledger_breaks", { gate, shard: "enam-0" })).toEqual([0]);
  expect(families.get("margingate_gate_up").metrics.map(({ labels }) => labels.gate)).toEqual([
    "alarmed",
    "scored",
    "tank",
  ]);
  for (const { name, type, help, metrics } of families.values()) {
    expect([type, help.length > 0]).toEqual([name.endsWith("_total") ? "COUNTER" : "GAUGE", true]);
    expect(new Set(metrics.map(({ labels }) => JSON.stringify(labels))).size).toBe(metrics.length);
    expect(metrics.every((sample) => Number.isFinite(Number(sample.value)))).toBe(true);
  }
});

test("a latch sends one signed webhook, which is retried under one id and follows no redirect", async () => {
  statuses = [500, 307];
  const { artefact, latched } = await drift();
  const url = "/console#drift?gate=alarmed";
  await eventually(() => logged("webhook.failed").length === 2);
  // The next try is still due after a restart.
  await worker.restart();
  await eventually(() => received.length === 3);
  for (const { path, headers, body } of received) {
    expect([path, headers["webhook-id"]]).toEqual([`/hook/${PRIVATE}`, received[0].headers["webhook-id"]]);
    expect(new Webhook(SECRET).verify(body, headers)).toEqual({
      type: "drift.latched",
      timestamp: expect.any(String),
      text: `The drift alarm at \`alarmed\` has latched. ${latched.why} ${latched.effect}\n${url}`,
      data: { gate: "alarmed", artefact, stratum: "default", ...latched, cause: "scores", direction: "down", url },
    });
  }
  expect((await scrape()).value("status", { gate: "alarmed", status: "DEGRADED" })).toEqual([1]);

  // More drift on a latched gate says nothing; a new latch is a new message.
  await worker.check(scoreCheck(0.001, { gate: "alarmed" }));
  await drift();
  await eventually(() => received.length > 3);
  expect(received.map(({ headers }) => headers["webhook-id"] === received[0].headers["webhook-id"])).toEqual([
    true,
    true,
    true,
    false,
  ]);
});

test("without its secret a webhook waits, and is sent once the secret is set", async () => {
  const before = received.length;
  await worker.restart({ bindings: { MARGINGATE_WEBHOOK_URL: bindings.MARGINGATE_WEBHOOK_URL } });
  await drift();
  await eventually(() => logged("webhook.failed").some((line) => line.includes("nothing is sent unsigned")));
  expect(received).toHaveLength(before);
  await worker.restart({ bindings });
  // On a slow machine, the retries that come within seconds may have been used up.
  await eventually(() => received.length > before, 90_000);
});

test("logs are JSON lines that hold no key, secret, address, argument or context", async () => {
  const request = fillCheck(
    20,
    { note: PRIVATE },
    { candidates: [{ name: "fill", args: { litres: 20, note: PRIVATE } }] },
  );
  await worker.check(request);
  expect((await worker.check(fillCheck(20, { card: PRIVATE }))).evaluation.error).toContain(PRIVATE);
  await worker.call("harness", "POST /check", `{"context": ${PRIVATE}`);
  await worker.call(PRIVATE, "POST /check", request);
  await worker.ok("admin", "PUT /admin/gates/tank/enforcement", { mode: "rules" });
  await worker.rig({ faults: { LEDGER: { how: "fail" }, GATES: { how: "fail" } } });
  await worker.check(request);
  await worker.call("admin", "GET /admin/gates/tank");
  await worker.rig({ faults: {} });
  receiver.close();
  receiver.closeAllConnections();
  const failures = logged("webhook.failed").length;
  await drift();
  await eventually(() => logged("webhook.failed").length > failures);
  await worker.restart({ keyring: undefined, bindings: { MARGINGATE_KEYS: `{"keys": ${tokenOf("admin")}` } });
  await worker.call("admin", "GET /me");
  await eventually(() => logged("keys.unreadable").length > 0);

  expect(worker.logs.map((line) => JSON.parse(line).event)).toEqual(
    expect.arrayContaining([
      "drift.latched",
      "drift.reset",
      "enforcement.set",
      "check.unavailable",
      "storage.unavailable",
    ]),
  );
  for (const secret of [PRIVATE, tokenOf(""), SECRET.slice(6)]) expect(worker.logs.join("\n")).not.toContain(secret);
});
