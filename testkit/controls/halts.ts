import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { LEASE_MS } from "../operations/regions.ts";
import { REGIONS } from "./gates.ts";

/**
 * Halts or resumes while every region sends `request`, some busily and some now and then. Gives how long after the
 * act was sent the last check that missed it was.
 */
export async function spreadOf(worker, act, request) {
  await Promise.all(REGIONS.map((region) => worker.send(request, region)));
  const actAt = Date.now();
  let missedAt = actAt;
  async function watch(region, position) {
    for (; ; await sleep(50 + 300 * position)) {
      const sentAt = Date.now();
      const { decision } = await worker.send(request, region);
      if (decision === (act === "halt" ? "REJECT_HALTED" : "PASS")) return;
      missedAt = Math.max(missedAt, sentAt);
      assert(sentAt - actAt < 3 * LEASE_MS, `${region} never heard of the ${act}`);
    }
  }
  await Promise.all([worker.ok("admin", `POST /admin/${act}`, { reason: "a drill" }), ...REGIONS.map(watch)]);
  return missedAt - actAt;
}
