// `npm run bench:soak [-- NAME…]`: the long runs behind docs/figures.md. The tests beside this file are short ones.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { scoreCheck } from "../testkit/gates.ts";
import { startCold } from "../testkit/operations/cold-start.ts";
import { measureCost } from "../testkit/operations/cost.ts";
import { endure } from "../testkit/operations/endurance.ts";
import { OUTAGES, rideOut } from "../testkit/operations/faults.ts";
import { deployForFlood, flood } from "../testkit/operations/flood.ts";
import { loseOnlyTheLastSecond, surviveKills } from "../testkit/operations/kills.ts";
import { expectRefusal, REFUSALS } from "../testkit/operations/refusals.ts";
import { FAR_GATE, keepBusy, latchAndReset, REGIONS } from "../testkit/operations/regions.ts";
import { surviveResets } from "../testkit/operations/resets.ts";
import { deployScored, median, timed } from "../testkit/operations/rig.ts";
import { inFlight } from "../testkit/worker.ts";

/** Differences smaller than this are noise on a shared machine. */
const NOISE = 1.2;
// Local workerd has no memory limit of its own. With this one, it aborts where Cloudflare would end the isolate.
process.env.MINIFLARE_WORKERD_V8_FLAGS = "--max-old-space-size=128";

const show = (figures) =>
  console.log(JSON.stringify(figures, (_, value) => (typeof value === "number" ? Number(value.toFixed(3)) : value)));

async function withWorker(options, run) {
  const worker = await deployScored(["scored"], options);
  await run(worker).finally(() => worker.stop());
}

async function distance(worker) {
  const latencies = { near: [], far: [] };
  let seed = 0;
  await keepBusy(worker, { regions: REGIONS, width: 1, ms: 5000, seed: ++seed });
  // Each spell outlasts a lease, so that a shard must renew it under that spell's delay.
  for (const spell of "near far far near ".repeat(4).trim().split(" ")) {
    await worker.rig({ faults: spell === "far" ? FAR_GATE : {} });
    const busy = await keepBusy(worker, { regions: REGIONS, width: 1, ms: 6000, seed: ++seed });
    latencies[spell] = latencies[spell].concat(busy.latencies);
  }
  const [nearMs, farMs] = [median(latencies.near), median(latencies.far)];
  show({ nearMs, farMs, ratio: farMs / nearMs, checks: latencies.near.length + latencies.far.length });

  await worker.rig({ faults: FAR_GATE });
  for (const shards of [1, 8]) {
    for (const load of [{ width: 1, pauseMs: 250 }, { width: 32 / shards }]) {
      const plan = { regions: REGIONS.slice(0, shards), ms: 15_000, seed: ++seed, ...load };
      // Shards from the spell before must not be counted in this one.
      await worker.advanceClock(600_000);
      await sleep(1500);
      const { latencies, gateCalls, seconds } = await keepBusy(worker, plan);
      show({ shards, checksPerSecond: latencies.length / seconds, gateCallsPerSecond: gateCalls / seconds });
    }
  }
  for (let round = 0; round < 3; round++) show(await latchAndReset(worker));
  assert(farMs < NOISE * nearMs, "a far gate object slowed the checks");
}

async function outages(worker) {
  for (const [position, outage] of OUTAGES.entries()) {
    const { slowestMs, recoveryMs } = await rideOut(worker, outage, position + 1);
    show({ ...outage, slowestMs, recoveryMs });
    assert(slowestMs < 5000 && recoveryMs < 5000);
  }
}

async function refusals(worker) {
  for (const refusal of REFUSALS) {
    const body = refusal.body();
    const times = await inFlight(new Array(9), () => timed(() => expectRefusal(worker, refusal, body)), 1);
    await inFlight(new Array(32), () => expectRefusal(worker, refusal, body), 4);
    show({ refused: refusal.name, medianMs: median(times.map(([, ms]) => ms)) });
  }
  await worker.send(scoreCheck(0.9));
  assert.equal(worker.workerd().signalCode ?? worker.workerd().exitCode, null, "workerd ran out of memory");
}

const RUNS = {
  kills: async () => show(await surviveKills({ kills: 200, clients: 32, longestLifeMs: 1000 })),
  losses: () =>
    withWorker({ more: 'audit: { write: "after" },', entry: undefined }, async (worker) =>
      show(await loseOnlyTheLastSecond(worker, { kills: 20, clients: 32, lifeMs: 2000 })),
    ),
  resets: () =>
    withWorker({}, async (worker) =>
      show(await surviveResets(worker, "scored", { resets: 100, objects: { GATES: "scored" } })),
    ),
  async flood() {
    const worker = await deployForFlood({ entry: undefined });
    for (const figures of await flood(worker, 60_000).finally(() => worker.stop())) {
      show(figures);
      assert(figures.harness > 0 && figures.second > 0, "one key crowded the other out");
    }
  },
  cold: () => withWorker({}, async (worker) => show(await startCold(worker, 250))),
  outages: () => withWorker({}, outages),
  regions: () => withWorker({}, distance),
  refusals: () => withWorker({ entry: undefined }, refusals),
  cost: async () => (await measureCost()).forEach(show),
  async endurance() {
    const plan = { early: 20_000, late: 200_000, rounds: 100, perRound: 100 };
    const { memory, ...latency } = await endure({ ...plan, onProgress: show });
    show(latency);
    const [early, halfway, late] = memory;
    assert(latency.ratio < NOISE, "latency rose");
    // The gate object's window of repeats is still filling at 20,000 checks, and full from 50,000 on.
    assert(late.heap < early.heap + 4, "the heap grew by more than the window of repeats");
    assert(late.heap < halfway.heap + 1, "the heap is still growing");
    assert(late.resident < NOISE * halfway.resident, "the process is still growing");
  },
};

const chosen = process.argv.slice(2);
for (const name of chosen.length > 0 ? chosen : Object.keys(RUNS)) {
  console.log(`\n${name}`);
  try {
    assert(Object.hasOwn(RUNS, name), `the runs are ${Object.keys(RUNS).join(", ")}`);
    await RUNS[name]();
  } catch (error) {
    console.error(error);
    process.exitCode = 1;
  }
}
