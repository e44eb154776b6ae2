import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { deployProject, eventually } from "../../testkit/worker.ts";
import { pauseAfter, retryDelay } from "../../worker/storage/webhook-retries.ts";

const HOUR = 3_600_000;

test("ten waits span about three days, and each is lengthened by up to a fifth", () => {
  const waits = (random) => Array.from({ length: 10 }, (_, tries) => retryDelay(tries, () => random));
  expect(waits(0).reduce((sum, wait) => sum + wait) / HOUR).toBeCloseTo(68.6, 1);
  expect(waits(1)).toEqual(waits(0).map((wait) => 1.2 * wait));
  expect(retryDelay(10)).toBeUndefined();
});

test.each([
  [503, "120", 0, 120_000],
  [503, "Thu, 01 Jan 2026 00:05:00 GMT", 0, 300_000],
  [503, "Wed, 31 Dec 2025 00:00:00 GMT", 0, 0],
  [503, "9".repeat(20), 0, HOUR],
  [500, "soon", 0, 0],
  [429, "soon", 1, 5000],
  [502, "", 7, 60_000],
  [504, "0", 10, 60_000],
])("a %d with Retry-After %j at try %d pauses for %d ms", (status, header, tries, pause) => {
  const reply = new Response(null, { status, headers: { "retry-after": header } });
  expect(pauseAfter(reply, tries, Date.UTC(2026, 0))).toBe(pause);
});

describe("in workerd", () => {
  const ASKS = `import { defineRuleGate } from "margingate";
    export default defineRuleGate({ rules: [{ name: "always", verdict: "ASK", message: "No.", fires: () => true }] });`;
  const received = { slow: [], busy: [], gone: [], guarded: [] };
  const answers = {
    slow: () => sleep(11_000, [204]),
    busy: (count) => (count === 1 ? [429, { "retry-after": "4" }] : [204]),
    gone: (_, path) => [path === "/first" ? 410 : 204],
    guarded: (count) => [count === 1 ? 500 : 204],
  };
  const receiver = createServer(async (request, reply) => {
    const { gate, id } = (await json(request)).data;
    const message = { id, at: Date.now(), path: request.url, headers: request.headers, isAnswered: false };
    reply.writeHead(...(await answers[gate](received[gate].push(message), request.url))).end();
    message.isAnswered = true;
  });
  const secret = `whsec_${randomBytes(24).toString("base64")}`;
  const bindingsFor = (path) => ({
    MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}${path}`,
    MARGINGATE_WEBHOOK_SECRET: secret,
  });
  let worker;

  beforeAll(async () => {
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    const files = Object.fromEntries(Object.keys(received).map((gate) => [`gates/${gate}/gate.ts`, ASKS]));
    worker = await deployProject(files, { bindings: bindingsFor("/first") });
  });
  afterAll(async () => {
    await worker?.stop();
    receiver.close();
  });

  async function open(gate, name) {
    const { id } = await worker.check({ gate, candidates: [{ name }] });
    return (await worker.ok("harness", "POST /approvals", { decisionId: id })).id;
  }
  const failures = (cause) => worker.logs.filter((line) => line.includes("webhook.failed") && cause.test(line));

  test.concurrent("a receiver may take 11 seconds", async () => {
    await open("slow", "a");
    await eventually(() => received.slow[0]?.isAnswered, 60_000);
    expect([received.slow.length, failures(/time|abort/i)]).toEqual([1, []]);
  });

  test.concurrent("Retry-After holds back the message, and the next one too", async () => {
    const first = await open("busy", "a");
    await eventually(() => failures(/answered 429/).length > 0);
    const second = await open("busy", "b");
    await eventually(() => received.busy.length === 3);
    const [refused, ...later] = received.busy;
    expect(later.map(({ id }) => id).sort()).toEqual([first, second].sort());
    for (const { at } of later) expect(at - refused.at).toBeGreaterThanOrEqual(3990);
  });

  test("after a 410 nothing is sent, until there is another address", async () => {
    await open("gone", "a");
    await eventually(() => failures(/answered 410/).length > 0);
    await worker.restart();
    await open("gone", "b");
    await eventually(() => new Set(failures(/answered 410/).map((line) => JSON.parse(line).id)).size === 2);
    expect(received.gone).toHaveLength(1);

    await worker.restart({ bindings: bindingsFor("/second") });
    const id = await open("gone", "c");
    await eventually(() => received.gone.some((message) => message.id === id && message.path === "/second"));
  });

  test("an address's user and password are sent as Basic authorization, and never logged", async () => {
    const bindings = bindingsFor("/third");
    const at = (start) => ({
      ...bindings,
      MARGINGATE_WEBHOOK_URL: bindings.MARGINGATE_WEBHOOK_URL.replace("http://", start),
    });
    await worker.restart({ bindings: at("http://ann:hush%40é:5%@") });
    await open("guarded", "a");
    await eventually(() => received.guarded.length === 2);
    const credentials = Buffer.from("ann:hush@é:5%").toString("base64");
    expect.soft(received.guarded[1].headers.authorization).toBe(`Basic ${credentials}`);

    // With no scheme, the user's name is read as one.
    await worker.restart({ bindings: at("ann:hush@") });
    await open("guarded", "b");
    await eventually(() => failures(/not an http or https|hush/).length > 0);
    expect(worker.logs.join()).not.toMatch(new RegExp(`hush|${credentials}`));
  });
});
