/** @module-tag long */
import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreCheck } from "../../testkit/gates.ts";
import { FAR_GATE, keepBusy, latchAndReset, REGIONS } from "../../testkit/operations/regions.ts";
import { deployScored, verifiedLedger } from "../../testkit/operations/rig.ts";

let worker;

beforeAll(async () => {
  worker = await deployScored();
  await worker.rig({ faults: FAR_GATE });
});
afterAll(() => worker?.stop());

test("eight regions have a shard each, and the gate object hears from shards, not from checks", async () => {
  const { latencies } = await keepBusy(worker, { regions: REGIONS, width: 2, ms: 2000, seed: 1 });
  const ledger = await verifiedLedger(worker);
  expect(new Set(ledger.map(({ shard }) => shard))).toEqual(new Set(REGIONS.map((region) => `${region}-0`)));
  expect([ledger.length, (await worker.drift()).scores.seen]).toEqual([latencies.length, latencies.length]);
});

test("a latch and a reset hold in every region once a lease has passed", () => latchAndReset(worker));

test("a shard that holds a lease does not wait for the gate object, and one without it passes nothing", async () => {
  const request = scoreCheck(0.9, { callId: "same" });
  await worker.advanceClock(5000);
  await worker.send(request);
  await worker.rig({ faults: { GATES: { how: "hang" } } });
  expect((await worker.send(request)).decision).toBe("PASS");
  await worker.advanceClock(5000);
  expect((await worker.send(request)).reasonCode).toBe("STORAGE_UNAVAILABLE");
});

test("with several shards in a region, checks move on from one that fails", async () => {
  await worker.restart({ bindings: { MARGINGATE_SHARDS: "4" } });
  const shard = async () => (await worker.send(scoreCheck(0.9, { callId: "same" }), "weur")).id.split(".")[1];
  const first = await shard();
  await worker.rig({ faults: { LEDGER: { how: "overloaded", once: true } } });
  expect(await shard()).toBe(first);
  expect(await shard()).toBe(`weur-${(Number(first.at(-1)) + 1) % 4}`);
});
