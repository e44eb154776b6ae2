import { readdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { bundleWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { brief, interleave, median, quantile, type Row } from "./compare.ts";
import { Load } from "./load.ts";
import { hasOpa, OPA_TARGET, startOpa } from "./opa.ts";
import { calibratedBundle, keyring, tankProject, writeAfterProject } from "./project.ts";

/** What one would write first: validate, insert one row in a Durable Object, reply. It decides nothing. */
const plainWorker = (stores: boolean) => `
import { DurableObject } from "cloudflare:workers";
import { Hono } from "hono";
import { z } from "zod";

const schema = z.compile(z.strictObject({
  gate: z.string(),
  candidates: z.array(z.object({ name: z.string(), args: z.object({ litres: z.int() }) })),
  context: z.object({ level: z.number(), flow: z.number(), locked: z.boolean() }),
}));

export class LedgerShard extends DurableObject {
  constructor(ctx, env) {
    super(ctx, env);
    ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS entries (seq INTEGER PRIMARY KEY, body TEXT)");
  }
  append(body) {
    this.ctx.storage.sql.exec("INSERT INTO entries (body) VALUES (?)", body);
  }
}
export { LedgerShard as GateObject, LedgerShard as SessionObject, LedgerShard as ApprovalObject };

export default new Hono().post("/check", async (c) => {
  const check = schema.parse(await c.req.json());
  const answer = { id: crypto.randomUUID(), decision: "PASS", status: "VALID", action: check.candidates[0] };
  ${stores ? "await c.env.LEDGER.getByName(check.gate).append(JSON.stringify({ check, answer }));" : ""}
  return c.json(answer);
});`;

async function sizeOf(bundle: string): Promise<string> {
  const folder = dirname(bundle);
  const wasm = (await readdir(folder)).filter((file) => file.endsWith(".wasm")).map((file) => join(folder, file));
  const files = await Promise.all([bundle, ...wasm].map((file) => readFile(file)));
  const kilobytes = (parts: Buffer[]) => brief(parts.reduce((sum, part) => sum + part.length, 0) / 1000);
  return `Bundle with one gate: ${kilobytes(files)} kB, ${kilobytes(files.map((file) => gzipSync(file)))} kB gzipped.`;
}

type Round = Awaited<ReturnType<Load["run"]>>;
type Side = "before" | "after" | "inserting" | "stateless" | "opa";

const FIGURES = {
  throughput: { unit: "a second", of: ({ perSecond }: Round) => perSecond },
  median: { unit: "ms", of: ({ latencies }: Round) => median(latencies) },
  p99: { unit: "ms", of: ({ latencies }: Round) => quantile(latencies, 0.99) },
};
const BASELINES: Partial<Record<Side, string>> = {
  before: '`"before"`',
  inserting: "one insert",
  stateless: "no storage",
  opa: "OPA",
};

const COMPARISONS: [connections: number, keyof typeof FIGURES, ours: Side, baseline: Side, Row["target"]?][] = [
  [16, "throughput", "before", "inserting", { atLeast: 1.5 }],
  [16, "throughput", "before", "stateless"],
  [16, "p99", "before", "inserting"],
  [16, "throughput", "after", "opa", { atLeast: 1 }],
  [1, "median", "before", "inserting", { atMost: 1.25 }],
  [1, "median", "before", "stateless"],
  [1, "p99", "before", "inserting"],
  [1, "median", "after", "before", { atMost: 0.6 }],
  [1, "median", "after", "opa", { atMost: 1.5 }],
  [1, "median", "stateless", "opa"],
];

async function* compare(loads: Map<Side, Load>, connections: number): AsyncGenerator<Row> {
  // A round spans a sync with the gate object, so that its cost is counted.
  const sides = [...loads.values()].map((load) => () => load.run(connections, 1500));
  const rounds = await interleave(15, sides);
  const roundsOf = (side: Side) => rounds[[...loads.keys()].indexOf(side)] as Round[];
  for (const [width, figure, ours, baseline, target] of COMPARISONS) {
    if (width !== connections || !loads.has(baseline)) continue;
    const { unit, of } = FIGURES[figure];
    const subject = ours === "after" ? '`write: "after"`' : ours === "before" ? "`/check`" : "Hono and zod alone";
    const work = `${subject}, ${connections} at a time, ${figure}, against ${BASELINES[baseline]}`;
    yield { work, unit, ours: roundsOf(ours).map(of), baseline: roundsOf(baseline).map(of), target };
  }
}

export async function* overHttp(scratch: string): AsyncGenerator<Row | string> {
  const bare = { dir: import.meta.dirname, gates: [], trustedKeys: [] };
  const bundles = {
    before: await calibratedBundle(await tankProject(join(scratch, "served"), 1)),
    after: await calibratedBundle(await writeAfterProject(join(scratch, "after"))),
    inserting: await bundleWorker(bare, { entry: plainWorker(true), outfile: join(scratch, "inserting", "worker.js") }),
    stateless: await bundleWorker(bare, {
      entry: plainWorker(false),
      outfile: join(scratch, "stateless", "worker.js"),
    }),
  };
  const servers: { stop(): Promise<unknown> }[] = [];
  const loads = new Map<Side, Load>();
  try {
    for (const [side, bundle] of Object.entries(bundles)) {
      const worker = await startLocalWorker({ bundle, keyring, stateDir: join(dirname(bundle), "state") });
      servers.push(worker);
      loads.set(side as Side, new Load(worker.url));
    }
    const opa = hasOpa() ? await startOpa(scratch) : undefined;
    if (opa) {
      servers.push(opa);
      loads.set("opa", new Load(opa.url, OPA_TARGET));
    } else yield "The rows against OPA were skipped: there is no `opa` on the PATH. conda-forge has it.";

    for (const load of loads.values()) await load.run(16, 10_000);
    for (const connections of [16, 1]) yield* compare(loads, connections);
    if (opa && (await opa.logged()) !== loads.get("opa")?.answered) throw new Error("OPA did not log every decision");
    yield await sizeOf(bundles.before);
  } finally {
    await Promise.all([...loads.values()].map((load) => load.close()));
    await Promise.all(servers.map((server) => server.stop()));
  }
}

/** Each round restarts workerd, so the isolate and the Durable Objects all start cold. */
export async function* firstCheck(scratch: string): AsyncGenerator<Row> {
  const sides = [20, 1].map(async (count) => {
    const dir = await tankProject(join(scratch, `cold-${count}`), count);
    const bundle = await calibratedBundle(dir);
    return async () => {
      const began = performance.now();
      const worker = await startLocalWorker({ bundle, keyring, stateDir: join(dir, "state") });
      const load = new Load(worker.url);
      try {
        const check = await load.check();
        return { check, whole: performance.now() - began };
      } finally {
        await load.close();
        await worker.stop();
      }
    };
  });
  const starts = await Promise.all(sides);
  await interleave(1, starts);
  const [many = [], one = []] = await interleave(15, starts);
  const row = (work: string, part: "check" | "whole"): Row => ({
    work,
    unit: "ms",
    ours: many.map((round) => round[part]),
    baseline: one.map((round) => round[part]),
    target: { atMost: 1.5 },
  });
  yield row("First check, 20 gates against 1", "check");
  yield row("The same, with starting workerd and evaluating the bundle", "whole");
}
