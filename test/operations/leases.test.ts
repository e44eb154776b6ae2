import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { checkSettings } from "../../core/worker-settings.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { rowsIn } from "../../testkit/operations/cost.ts";
import { deployScored, traffic, verifiedLedger } from "../../testkit/operations/rig.ts";
import { eventually } from "../../testkit/worker.ts";

const MINUTE = 60_000;
let worker;

beforeAll(async () => {
  worker = await deployScored(["scored"], { bindings: { MARGINGATE_WARM_SECONDS: "330" } });
  await traffic(worker, 1)(2, { width: 1 });
  await worker.drift();
});
afterEach(() => worker.rig({ faults: {} }));
afterAll(() => worker?.stop());

const syncs = async () => (await worker.rig()).counts["GATES sync replies"] ?? 0;
const seen = async () => (await worker.ok("admin", "GET /admin/gates")).gates[0].doers[0].drift.scores.seen;

/** Moves the clock on, and waits until the shard has asked for a lease at the new time. */
async function idle(ms) {
  await worker.advanceClock(ms);
  const before = await syncs();
  await eventually(async () => (await syncs()) > before);
}

test("with a warm period to match, after 5 idle minutes a check needs no word from the gate object, and a halt made meanwhile holds", async () => {
  await idle(5 * MINUTE);
  await worker.rig({ faults: { GATES: { how: "overloaded" } } });
  expect((await worker.check(scoreCheck(0.9))).decision).toBe("PASS");
  await worker.rig({ faults: {} });
  await worker.ok("admin", "POST /admin/halt", { reason: "a drill" });
  await worker.advanceClock(5000);
  expect((await worker.check(scoreCheck(0.9))).decision).toBe("REJECT_HALTED");
  await worker.ok("admin", "POST /admin/resume", { reason: "over" });
  await idle(5000);
});

test("checks that come every 8 seconds write at most 4 rows each, counting included, and every reading has them", async () => {
  const before = await seen();
  const send = traffic(worker, 2);
  const counts = await worker.metering(async () => {
    for (let check = 0; check < 4; check++) {
      await send(1);
      await idle(8000);
    }
    expect(await seen()).toBe(before + 4);
    await idle(8000);
  });
  expect(rowsIn(counts) / 4).toBeLessThanOrEqual(4);
});

test("entries that wait in the gate object's memory outlast its reset", async () => {
  const before = await seen();
  const counts = await worker.metering(async () => {
    await traffic(worker, 3)(2);
    await idle(3000);
  });
  expect(counts["GATES rows"]).toBe(0);
  await worker.inObject("GATES", "scored", "abort");
  await idle(3000);
  expect(await seen()).toBe(before + 2);
});

test("the score that ends a block of the drift test is counted at once", async () => {
  const missing = 20 - ((await seen()) % 20);
  await worker.rig({ counts: {} });
  await traffic(worker, 4)(missing);
  await eventually(async () => (await worker.rig()).counts["GATES rows"]);
});

test("a shard that nobody has used for 6 minutes has all its entries counted, and rests", async () => {
  await traffic(worker, 5)(1);
  await idle(3000);
  await worker.advanceClock(6 * MINUTE);
  await eventually(async () => (await worker.inObject("LEDGER", "scored/enam-0", "alarmTime")) > Date.now() + MINUTE);
  await worker.inObject("GATES", "scored", "abort");
  const scored = await seen();
  expect((await verifiedLedger(worker)).filter(({ reasonCode }) => reasonCode !== "HALTED")).toHaveLength(scored);
});

test("by default it rests after 15 seconds, and the next check asks for a lease", async () => {
  await worker.restart({ bindings: { MARGINGATE_WARM_SECONDS: "" } });
  await traffic(worker, 6)(1);
  await worker.advanceClock(15_000);
  await eventually(async () => (await worker.inObject("LEDGER", "scored/enam-0", "alarmTime")) > Date.now() + MINUTE);
  const counts = await worker.metering(async () => expect((await worker.check(scoreCheck(0.9))).decision).toBe("PASS"));
  expect(counts["GATES sync replies"]).toBeGreaterThan(0);
});

test("a shorter lease makes a halt hold sooner, and a longer one is refused", async () => {
  await worker.restart({ bindings: { MARGINGATE_LEASE_MS: "100" } });
  await worker.rig({ frozenAt: Date.now() });
  expect((await worker.check(scoreCheck(0.9))).decision).toBe("PASS");
  await worker.ok("admin", "POST /admin/halt", { reason: "a drill" });
  await worker.advanceClock(100);
  expect((await worker.check(scoreCheck(0.9))).decision).toBe("REJECT_HALTED");
  expect(() => checkSettings({ MARGINGATE_LEASE_MS: 5001 })).toThrow("MARGINGATE_LEASE_MS must be at most 5000");
});
