/** @module-tag long */
import { once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { scoreCheck } from "../../testkit/gates.ts";
import { startCold } from "../../testkit/operations/cold-start.ts";
import {
  assertAlive,
  checkWith,
  deployForFlood,
  FLOODS,
  flood,
  post,
  wasServed,
} from "../../testkit/operations/flood.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";
import { lift, yardState } from "../../testkit/yard.ts";

let worker;
beforeAll(async () => {
  worker = await deployForFlood();
});
// Ends the turn of a key that was refused and did not come back.
afterEach(() => worker.advanceClock(3000));
afterAll(() => worker?.stop());

const list = (item, count) => `[${`${item},`.repeat(count - 1)}${item}]`;
const action = (name, items) => `{"gate":"strict","candidates":[{"name":"${name}","args":{"items":${items}}}]}`;

test.each([
  ["objects", () => list("{}", 340_000), "items.0.sku"],
  ["bounded", () => list("0.5", 2_000_000), "items.0: Too small"],
  ["refined", () => list("0", 4_000_000), "items.0"],
  ["refined", () => `[${"1,".repeat(20_000)}${"0,".repeat(2_000_000)}0]`, "past its first 10000 values"],
  ["named", () => `{${Array.from({ length: 150_000 }, (_, key) => `"k${key}":0`)}}`, "items.k0"],
  ["either", () => list("0", 2_000_000), "items.0"],
])("%s: a huge list of mistakes is an invalid action like any other (%#)", async (name, items, names) => {
  const { body } = await post(worker, "harness", action(name, items()));
  expect(body).toMatchObject({
    decision: "ASK",
    reasonCode: "INVALID_ACTION",
    feedback: expect.stringContaining(names),
  });
});

test("a huge list with no mistake passes, and one of the wrong shape is refused on any route", async () => {
  expect((await post(worker, "agent", action("bounded", list("2", 400_000)))).body.decision).toBe("PASS");
  expect((await post(worker, "admin", list("{}", 400_000), { path: "/outcomes" })).body.code).toBe("LimitExceeded");
  const state = { actors: ["north"], state: yardState(), done: new Array(2e6).fill(0) };
  expect((await worker.call("harness", "PUT /gates/yard/sessions/s", state)).status).toBe(400);
});

test.each([
  ["small numbers for keys", 30_000, 7000, () => '{"1000":0.5}'],
  ["the same, escaped", 30_000, 7000, () => '{"\\u0031000":0.5}'],
  ["keys that all differ", 490_000, 300_000, (at) => `{"k${at}":0.5}`],
])(
  "objects with %s: %i, which would fill the isolate, are refused, and %i are served",
  async (_, tooMany, fit, item) => {
    const send = (length) =>
      post(worker, "harness", checkWith("slow", `[${Array.from({ length }, (_, at) => item(at))}]`));
    expect((await send(tooMany)).body).toMatchObject({
      code: "LimitExceeded",
      detail: expect.stringMatching(/MiB of memory/),
    });
    expect(wasServed(await send(fit))).toBe(true);
  },
);

test.each(FLOODS)(
  "$atOnce checks of $name: some are served, the rest told to retry, and other keys are unharmed",
  async (kind) => {
    const [{ harness, second, refused }] = await flood(worker, 0, [kind]);
    expect(harness + second).toBeGreaterThan(0);
    expect(harness + second + refused).toBe(kind.atOnce);
    if (kind.atOnce > 100) expect(Math.min(harness, second)).toBeGreaterThan(0);
  },
);

/** A request whose body is still to be sent. */
function begin(key, route, length) {
  const [method, path] = route.split(" ");
  const headers = {
    authorization: `Bearer ${tokenOf(key)}`,
    "content-type": "application/json",
    "content-length": length,
  };
  const sending = request(worker.url + path, { method, headers, agent: false }).on("error", () => {});
  onTestFinished(() => sending.destroy());
  return sending;
}

/** Sends one byte of each, and waits for a later request, so that the worker has met them. */
async function stall(sendings) {
  await Promise.all(sendings.map((sending) => new Promise((sent) => sending.write("{", sent))));
  await worker.rig();
}

const MIB = 2 ** 20;
const checkOfMib = (mib) => checkWith("slow", `["${"x".repeat(mib * MIB - 300)}"]`);

test("a request that the runtime cancels gives its memory back", async () => {
  const body = JSON.stringify({ actors: ["north"], state: { ...yardState(), ballast: new Array(345_000).fill({}) } });
  await worker.rig({ faults: { SESSIONS: { how: "slow", ms: 500, once: true } }, counts: {} });
  const sending = begin("admin", "PUT /gates/yard/sessions/cancelled", body.length).end(body);
  await eventually(async () => (await worker.rig()).counts["SESSIONS faults"]);
  // workerd cancels on a reset, and not on an orderly close.
  sending.socket.resetAndDestroy();
  await eventually(async () => (await worker.call("admin", "POST /check", scoreCheck(0.9))).status === 200, 5000);
});

test("uploads that have stalled are ended when their memory is needed", async () => {
  const stalled = [16_000, 8 * MIB].map((length) => begin("harness", "POST /check", length));
  const replies = stalled.map((sending) => once(sending, "response"));
  await stall(stalled);
  await eventually(async () => (await post(worker, "harness", checkOfMib(8))).status === 429);
  await worker.advanceClock(120_000);
  expect(wasServed(await post(worker, "harness", checkOfMib(8)))).toBe(true);
  for (const [reply] of await Promise.all(replies)) {
    expect(await json(reply)).toMatchObject({
      status: 503,
      detail: "the body took too long to arrive. Send the request again",
    });
  }
});

test("a key whose turn cannot come lets the next have one", async () => {
  await stall(Array.from({ length: 5 }, () => begin("agent", "POST /check", MIB)));
  await eventually(async () => (await post(worker, "harness", checkOfMib(8))).status === 503);
  const statuses = [];
  while (statuses.length < 10 && statuses.at(-1) !== 200) {
    expect((await post(worker, "harness", checkOfMib(8))).status).toBe(503);
    statuses.push((await post(worker, "quiet", checkOfMib(3))).status);
    await worker.advanceClock(1000);
  }
  expect([statuses[0], statuses.at(-1)]).toEqual([503, 200]);
});

test("a key that has had its share gets 429, and a sender that hangs up gives it up to the key that waited", async () => {
  const body = FLOODS[0].body();
  const stalled = begin("harness", "POST /check", body.length);
  stalled.write(body.subarray(0, 1000));
  await once(stalled, "socket");
  await worker.rig({ frozenAt: Date.now() });
  onTestFinished(() => worker.rig({ frozenAt: null }));
  await eventually(async () => (await post(worker, "harness", body)).status === 429);
  expect((await post(worker, "second", body)).status).toBe(503);
  expect((await worker.check(scoreCheck(0.9))).decision).toBe("PASS");
  stalled.destroy();
  await eventually(async () => {
    expect(wasServed(await post(worker, "harness", body)), "the key that was kept waiting goes first").toBe(false);
    return wasServed(await post(worker, "second", body));
  });
  await eventually(async () => wasServed(await post(worker, "harness", body)));
});

test("checks in a session with a large state count that state", async () => {
  const state = { ...yardState(), ballast: new Array(300_000).fill({}) };
  await worker.ok("harness", "PUT /gates/yard/sessions/heavy", { actors: ["north"], state });
  await worker.rig({ faults: { LEDGER: { how: "slow", ms: 300 } } });
  const check = { gate: "yard", session: "heavy", actor: "north", candidates: [lift()], context: { wind: 0 } };
  const answers = await inFlight(new Array(40).fill(check), (request) => worker.send(request), 40);
  await worker.rig({ faults: {} });
  expect(new Set(answers.map(({ reasonCode }) => reasonCode))).toEqual(
    new Set(["CALIBRATION_VOID", "STORAGE_UNAVAILABLE"]),
  );
  assertAlive(worker);
});

test("200 checks on a cold isolate verify an artefact of 2.5 MiB once", async () => {
  expect((await startCold(worker, 52)).artefactMib).toBeGreaterThan(2.5);
});
