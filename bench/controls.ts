import assert from "node:assert/strict";
import { gateFiles, payCheck, paySource } from "../testkit/controls/gates.ts";
import { spreadOf } from "../testkit/controls/halts.ts";
import { KILL_SOURCE, spendThroughKills } from "../testkit/controls/kills.ts";
import { manyValues } from "../testkit/controls/many-values.ts";
import { NOISE_PROJECT, retryAgainstNoise } from "../testkit/controls/noise.ts";
import { RACE_SOURCE, race } from "../testkit/controls/races.ts";
import { meanAndError, runLoop } from "../testkit/loop/loop.ts";
import { ALPHA } from "../testkit/loop/population.ts";
import { LEASE_MS } from "../testkit/operations/regions.ts";
import { deployScored } from "../testkit/operations/rig.ts";

// The tests of budgets, attempts and halts at length. It is test code, and has no types.

/** Differences within one run that are smaller than this are noise. */
const NOISE = 1.2;

async function withWorker(options, work) {
  const worker = await deployScored([], options);
  try {
    return await work(worker);
  } finally {
    await worker.stop();
  }
}
const serving = (sources, work) => withWorker({ files: gateFiles(sources) }, work);

const RUNS = {
  races: () => serving({ race: RACE_SOURCE }, (worker) => race(worker, 100)),
  kills: () =>
    serving({ kills: KILL_SOURCE }, (worker) =>
      spendThroughKills(worker, { kills: 20, clients: 32, longestLifeMs: 2000 }),
    ),
  async values() {
    const report = await manyValues({ values: 1_000_000, turns: 200 });
    assert(report.timeRatio < NOISE, `a check costs more: ${JSON.stringify(report)}`);
    return report;
  },
  noise: () =>
    withWorker(NOISE_PROJECT, async (worker) => {
      const plain = await retryAgainstNoise(worker, "plain", 5000);
      const once = await retryAgainstNoise(worker, "once", 5000);
      const unlimited = await retryAgainstNoise(worker, "unlimited", 5000);
      assert.deepEqual(once, { oneTry: unlimited.oneTry, fiveTries: unlimited.oneTry });
      assert.deepEqual(plain, once);
      return { plain, once, unlimited };
    }),
  halts: () =>
    serving({ pay: paySource() }, async (worker) => {
      await worker.ok("admin", "PUT /admin/gates/pay/enforcement", { mode: "observe" });
      const spreadMs = { halt: [], resume: [] };
      for (let trial = 0; trial < 10; trial++) {
        for (const act of ["halt", "resume"]) spreadMs[act].push(await spreadOf(worker, act, payCheck("pay", 5)));
      }
      assert(Math.max(...spreadMs.halt) < LEASE_MS, `a halt took too long: ${spreadMs.halt}`);
      return spreadMs;
    }),
  async loop() {
    const runs = [];
    for (let seed = 1; seed <= 4; seed++) {
      const run = await runLoop({ seed, doers: 30, rounds: [100, 100, 20], controls: true });
      console.error(`seed ${seed}`, JSON.stringify({ ...run, risks: run.risks.map(meanAndError) }));
      assert.equal(run.served.unexpected, 0);
      runs.push(run);
    }
    const risks = [0, 1].map((round) => meanAndError(runs.flatMap((run) => run.risks[round])));
    assert(
      risks.every(({ mean, error }) => mean < ALPHA + 2 * error),
      JSON.stringify(risks),
    );
    return risks;
  },
};

const chosen = process.argv.slice(2);
for (const name of chosen.length > 0 ? chosen : Object.keys(RUNS)) {
  try {
    assert(Object.hasOwn(RUNS, name), `the runs are ${Object.keys(RUNS).join(", ")}`);
    console.log(name, JSON.stringify(await RUNS[name]()));
  } catch (error) {
    console.error(name, error);
    process.exitCode = 1;
  }
}
