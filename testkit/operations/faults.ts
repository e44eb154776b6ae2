import assert from "node:assert/strict";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck } from "../gates.ts";
import { eventually, inFlight } from "../worker.ts";
import { LEASE_MS } from "./regions.ts";
import { timed, verifiedLedger } from "./rig.ts";

/** Every way in which the two objects on a check's path are made to fail. */
export const OUTAGES = ["LEDGER", "GATES"].flatMap((binding) =>
  ["fail", "overloaded", "hang", "loseReply", "diskFull"].map((how) => ({ binding, how })),
);

export const UNAVAILABLE = { decision: "ASK", reasonCode: "STORAGE_UNAVAILABLE", action: null, bound: null };

/** One outage of a gate called `scored`, from the first failed call to full recovery. */
export async function rideOut(worker, { binding, how }, seed) {
  const random = seededRandom(seed);
  const burst = (count) => inFlight(new Array(count), () => timed(() => worker.send(scoreCheck(random()))), count);
  const recorded = ([answer]) => answer.reasonCode !== "STORAGE_UNAVAILABLE";

  // These are still in the shard's outbox when the fault begins.
  const before = await burst(8);
  assert(before.every(recorded));
  await worker.rig({ faults: { [binding]: { how } }, counts: {} });
  // More than the gate object holds in memory, so that it has to write.
  const onLease = binding === "GATES" ? await burst(20) : [];
  await worker.advanceClock(LEASE_MS);
  const during = await burst(24);
  for (const [{ decision, reasonCode, action, bound }] of during) {
    assert.deepEqual({ decision, reasonCode, action, bound }, UNAVAILABLE);
  }

  const { counts } = await worker.rig({ faults: {} });
  assert(counts[`${binding} faults`] > 0, "the fault never struck");
  const [, recoveryMs] = await timed(() => eventually(async () => (await burst(1)).every(recorded)));

  const ledger = new Map((await verifiedLedger(worker)).map((entry) => [entry.id, entry]));
  for (const [{ id, decision }] of [...before, ...onLease].filter(recorded)) {
    assert.equal(ledger.get(id)?.decision, decision);
  }
  const { scores, outcomes } = await worker.drift();
  assert.deepEqual([scores.seen, outcomes.trials], [ledger.size, ledger.size]);
  return { slowestMs: Math.max(...[...onLease, ...during].map(([, ms]) => ms)), recoveryMs };
}
