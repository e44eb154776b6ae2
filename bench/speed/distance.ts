import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "margingate";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { brief, interleave, median, type Row } from "./compare.ts";
import { Load, WORKER_TARGET } from "./load.ts";
import { calibratedBundle, keyring, tankProject, writeAfterProject } from "./project.ts";

const RIG = join(import.meta.dirname, "../../test/operations/support/entry.js");
const ROUNDS = 9;
const IDLE_MS = 8000;
const LONG_IDLE_MS = 300_000;
/** A whole block of the drift test, so that the counting of its entries is included. */
const QUIET_CHECKS = 20;
const random = seededRandom(1);
let calls = 0;

/** Serves a project through the tests' rig, which can delay calls to objects and counts the rows that they write. */
async function rigged(dir: string) {
  const bundle = await calibratedBundle(dir, await readFile(RIG, "utf8"));
  const worker = await startLocalWorker({ bundle, keyring, stateDir: join(dir, "state") });
  const loads: Load[] = [];
  async function rig(changes: object): Promise<{ counts: Record<string, number> }> {
    return (await fetch(`${worker.url}/__rig`, { method: "POST", body: JSON.stringify(changes) })).json();
  }
  return {
    rig,
    place: (shardMs: number, gateMs: number) =>
      rig({ faults: { LEDGER: { how: "slow", ms: shardMs }, GATES: { how: "slow", ms: gateMs } } }),
    load(gate = "tank"): Load {
      const wrap = (check: string) => check.replace('"tank"', `"${gate}","callId":"call-${calls++}"`);
      loads.push(new Load(worker.url, { ...WORKER_TARGET, wrap }));
      return loads.at(-1) as Load;
    },
    async stop(): Promise<void> {
      await Promise.all(loads.map((load) => load.close()));
      await worker.stop();
    },
  };
}

/** The median latency of `clients` that each pause for a random part of `pauseMs`, so that they do not keep step. */
async function busy(load: Load, clients = 1, pauseMs = 0): Promise<number> {
  const latencies: number[] = [];
  const until = performance.now() + 1500;
  async function client() {
    while (performance.now() < until) {
      if (pauseMs > 0) await sleep(pauseMs * random());
      latencies.push(await load.check());
    }
  }
  await Promise.all(Array.from({ length: clients }, client));
  return median(latencies);
}

export async function* atADistance(scratch: string): AsyncGenerator<Row> {
  const first = await rigged(await tankProject(join(scratch, "far"), 1));
  const second = await rigged(await writeAfterProject(join(scratch, "far-after")));
  try {
    const [before, after] = [first.load(), second.load()];
    for (const load of [before, after]) await load.run(8, 3000);
    for (const worker of [first, second]) await worker.place(80, 150);
    const [eight = [], one = [], deferred = []] = await interleave(ROUNDS, [
      () => busy(before, 8, 20),
      () => busy(before, 1, 20),
      () => busy(after, 1, 20),
    ]);
    const row = (what: string, ours: number[], atMost: number): Row => ({
      work: `${what}, with the shard 80 ms away`,
      unit: "ms",
      ours,
      baseline: one,
      target: { atMost },
    });
    yield row("Eight clients against one", eight, 1.15);
    yield row('`write: "after"` against `"before"`', deferred, 0.05);
  } finally {
    await Promise.all([first.stop(), second.stop()]);
  }
}

export async function* afterIdling(scratch: string): AsyncGenerator<Row | string> {
  const worker = await rigged(await tankProject(join(scratch, "idle"), ROUNDS + 1));
  const metered = await rigged(await tankProject(join(scratch, "quiet"), 1));
  try {
    const [working, quiet] = [worker.load(), metered.load()];
    for (const load of [working, quiet]) await load.run(8, 3000);
    for (const each of [worker, metered]) await each.place(30, 150);
    const resting: { load: Load; since: number }[] = [];
    for (let copy = 1; copy <= ROUNDS; copy++) {
      const load = worker.load(`tank${copy}`);
      await busy(load);
      resting.push({ load, since: performance.now() });
    }
    const row = { unit: "ms", target: { atMost: 1.2 } };

    const [ours, baseline]: [number[], number[]] = [[], []];
    await metered.rig({ counts: {} });
    while (ours.length < QUIET_CHECKS) {
      ours.push(await quiet.check());
      await Promise.all([sleep(IDLE_MS), busy(working).then((ms) => baseline.push(ms))]);
    }
    const { counts } = await metered.rig({});
    const work = "A check after 8 s idle against a busy one, with the shard 30 ms and the gate object 150 ms away";
    yield { ...row, work, ours, baseline };

    const rested: number[] = [];
    for (const { load, since } of resting) {
      await sleep(since + LONG_IDLE_MS - performance.now());
      rested.push(await load.check());
    }
    const [again = []] = await interleave(ROUNDS, [() => busy(working)]);
    yield { ...row, work: "The same, after 5 minutes", ours: rested, baseline: again };
    const rows = ((counts["LEDGER rows"] as number) + (counts["GATES rows"] as number)) / QUIET_CHECKS;
    yield `Rows written for a check every 8 s: ${brief(rows)}. Target ≤ 4: ${rows <= 4 ? "met" : "missed"}.`;
  } finally {
    await Promise.all([worker.stop(), metered.stop()]);
  }
}
