import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { seededRandom } from "margingate";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { brief, interleave, median, type Row } from "./compare.ts";
import { Load, type Target, WORKER_TARGET } from "./load.ts";
import { calibratedBundle, keyring, tankProject, writeAfterProject } from "./project.ts";
import { COUNTED, ruleProject, ruleTarget } from "./rule-gates.ts";

const RIG = join(import.meta.dirname, "../../testkit/operations/entry.js");
const ROUNDS = 9;
const IDLE_MS = 8000;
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
    place(shardMs: number, gateMs: number) {
      const [near, far] = [shardMs, gateMs].map((ms) => ({ how: "slow", ms }));
      return rig({ faults: { LEDGER: near, GATES: far, APPROVALS: far } });
    },
    /** Has a gate's approval object recall the slices that are out, as it would in time. */
    sweep(name: string) {
      const body = JSON.stringify({ binding: "APPROVALS", name, aheadMs: 600_000 });
      return fetch(`${worker.url}/__alarm`, { method: "POST", body });
    },
    loadOf(target: Target): Load {
      loads.push(new Load(worker.url, target));
      return loads.at(-1) as Load;
    },
    load(gate = "tank"): Load {
      const wrap = (check: string) => check.replace('"tank"', `"${gate}","callId":"call-${calls++}"`);
      return this.loadOf({ ...WORKER_TARGET, wrap });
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
  async function client(_: unknown, position: number) {
    while (performance.now() < until) {
      if (pauseMs > 0) await sleep(pauseMs * random());
      latencies.push(await load.check(position));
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

export async function* countedAtADistance(scratch: string): AsyncGenerator<Row> {
  const worker = await rigged(await ruleProject(join(scratch, "far-counted")));
  try {
    const all = [{ gate: "plain" as const, callsATask: undefined }, ...COUNTED];
    const sides = all.map(({ gate, callsATask }) => ({ gate, load: worker.loadOf(ruleTarget(gate, callsATask)) }));
    for (const { load } of sides) await load.run(8, 1000);
    await worker.place(30, 150);
    const settle = async (gate: string) => {
      await worker.sweep(gate);
      await sleep(1500);
    };
    for (const { gate } of sides) await settle(gate);
    const round = (gate: string, load: Load) => async () => {
      const before = load.answered;
      await worker.rig({ counts: {} });
      const ms = await busy(load, 8, 20);
      await settle(gate);
      const written = Object.entries((await worker.rig({})).counts).filter(([name]) => name.endsWith(" rows"));
      return { ms, rows: written.reduce((sum, [, count]) => sum + count, 0) / (load.answered - before) };
    };
    const [plain = [], ...counted] = await interleave(
      5,
      sides.map(({ gate, load }) => round(gate, load)),
    );
    for (const [at, { work, callsATask }] of COUNTED.entries()) {
      const row = (what: string, unit: "ms" | "rows", atMost: number): Row => ({
        ...{ work: `${work}: ${what}, against none`, unit, target: callsATask > 1 ? { atMost } : undefined },
        ...{ ours: (counted[at] ?? []).map((each) => each[unit]), baseline: plain.map((each) => each[unit]) },
      });
      yield row("median with the shard 30 ms and the account 150 ms away", "ms", 1.15);
      yield row("rows a check", "rows", 2);
    }
  } finally {
    await worker.stop();
  }
}

export async function* afterIdling(scratch: string): AsyncGenerator<Row | string> {
  const worker = await rigged(await tankProject(join(scratch, "idle"), ROUNDS + 1));
  const metered = await rigged(await tankProject(join(scratch, "quiet"), 1));
  try {
    const [working, quiet] = [worker.load(), metered.load()];
    for (const load of [working, quiet]) await load.run(8, 3000);
    for (const each of [worker, metered]) await each.place(30, 150);
    const resting: Load[] = [];
    for (let copy = 1; copy <= ROUNDS; copy++) {
      const load = worker.load(`tank${copy}`);
      await busy(load);
      resting.push(load);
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
    for (const load of resting) rested.push(await load.check());
    const [again = []] = await interleave(ROUNDS, [() => busy(working)]);
    yield { unit: "ms", work: "The same, after the warm period", ours: rested, baseline: again };
    const rows = ((counts["LEDGER rows"] as number) + (counts["GATES rows"] as number)) / QUIET_CHECKS;
    yield `Rows written for a check every 8 s: ${brief(rows)}. Target ≤ 4: ${rows <= 4 ? "met" : "missed"}.`;
  } finally {
    await Promise.all([worker.stop(), metered.stop()]);
  }
}
