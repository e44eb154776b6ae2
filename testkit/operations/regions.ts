import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck } from "../gates.ts";
import { eventually, inFlight } from "../worker.ts";
import { ORIGINS, timed, traffic } from "./rig.ts";

export const LEASE_MS = 5000;
export const REGIONS = Object.keys(ORIGINS);
export const FAR_GATE = { GATES: { how: "slow", ms: 150 } };

/** Keeps `width` checks in flight in each region for `ms`. Gives their latencies, and the gate object's calls. */
export async function keepBusy(worker, { regions, width, ms, pauseMs = 0, seed }) {
  const send = traffic(worker, seed);
  const latencies = [];
  const until = performance.now() + ms;
  async function client(region) {
    for (; performance.now() < until; await sleep(pauseMs)) latencies.push(...(await send(1, { region, width: 1 })));
  }
  const clients = regions.flatMap((region) => new Array(width).fill(region));
  const [counts, took] = await timed(() => worker.metering(() => Promise.all(clients.map(client))));
  const [gateCalls, seconds] = [counts["GATES calls"], took / 1000];
  // A shard syncs once a second; and once each at the start for its lease, for a drift test, and for what it held.
  // One call carries 2,000 entries, so a shard that writes more than that in a second makes another.
  const allowed = regions.length * (seconds + 3) + Math.floor(latencies.length / 2000);
  assert(gateCalls <= allowed, `${gateCalls} calls for ${latencies.length} checks in ${seconds} s`);
  return { latencies, gateCalls, seconds };
}

/**
 * Asks in every region until each shows `status`, some busily and some now and then. Gives how long after the event
 * the last check that still missed it was sent.
 */
async function spreadOf(worker, status, cause) {
  const random = seededRandom(status.length);
  let missed = 0;
  const watch = async (region, position) => {
    for (const began = Date.now(); Date.now() - began < 60_000; await sleep(50 + 400 * position)) {
      const sentAt = Date.now();
      const answer = await worker.send(scoreCheck(random()), region);
      if (answer.reasonCode === "STORAGE_UNAVAILABLE") continue;
      if (answer.status === status) return;
      missed = Math.max(missed, sentAt);
    }
    assert.fail(`${region} never became ${status}`);
  };
  const [eventAt] = await Promise.all([cause(), ...REGIONS.map(watch)]);
  // The event is dated by the worker's clock, which may have been moved.
  const spreadMs = Math.max(0, missed + (await worker.rig()).clockShift - Date.parse(eventAt));
  assert(spreadMs < LEASE_MS, `a check sent ${spreadMs} ms after the event was not ${status}`);
  return spreadMs;
}

/** Drifts in one region, then resets, and times how each reaches all the others. */
export async function latchAndReset(worker) {
  const latchMs = await spreadOf(worker, "DEGRADED", async () => {
    // After 100,000 healthy scores the alarm needs about 260 of these.
    await inFlight(new Array(500).fill(scoreCheck(0.001)), (request) => worker.send(request, "oc"));
    // Unlike a gate's own page, the list does not hurry the shards.
    const latched = async () => (await worker.ok("admin", "GET /admin/gates")).gates[0].doers[0].drift.latched;
    return (await eventually(latched)).at;
  });
  const resetMs = await spreadOf(worker, "VALID", async () => {
    const { doers } = await worker.ok("admin", "POST /admin/gates/scored/drift/reset", { reason: "a drill" });
    return doers[0].drift.resetAt;
  });
  return { latchMs, resetMs };
}
