import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { open, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Readable } from "node:stream";
import { packageRoot } from "../../cli/package.ts";
import { interleave, median, quantile, type Row } from "./compare.ts";
import { Load } from "./load.ts";
import { hasOpa, OPA_TARGET, startOpa } from "./opa.ts";
import { keyring } from "./project.ts";
import { COUNTED, ruleProject, ruleTarget } from "./rule-gates.ts";

const CONNECTIONS = 16;
const WARM_UP_MS = 6000;
const ROUNDS = 9;
/** Long enough to hold a sync with the gate object. */
const ROUND_MS = 2000;
/** Long enough to hold a full collection, which a median of short rounds would hide. */
const TAIL_ROUND_MS = 20_000;

export interface Served {
  url: string;
  /** Of its workerd. */
  pid: number;
  stop(): Promise<unknown>;
}

/** `margingate serve`, with a rate limit that is counted and never reached. */
export async function serve(dir: string): Promise<Served> {
  const [keyringFile, logFile] = [join(dir, "keyring.json"), join(dir, "serve.log")];
  await writeFile(keyringFile, JSON.stringify(keyring));
  const log = await open(logFile, "w");
  const options = ["--port", "0", "--state", "state", "--keyring", keyringFile, "--json"];
  const child = spawn(process.execPath, [join(packageRoot, "dist/cli/main.js"), "serve", ...options], {
    ...{ cwd: dir, env: { ...process.env, MARGINGATE_RATE_LIMIT: "1000000000" } },
    stdio: ["ignore", "pipe", log.fd],
  });
  const ended = once(child, "exit").finally(() => log.close());
  const stop = () => {
    child.kill();
    return ended;
  };
  for await (const line of createInterface({ input: child.stdout as Readable })) {
    const pid = Number(execFileSync("pgrep", ["-P", String(child.pid), "workerd"]));
    return { url: JSON.parse(line).url, pid, stop };
  }
  throw new Error(`serve did not start: ${await readFile(logFile, "utf8")}`);
}

const hasProc = () => existsSync("/proc/self/stat");

/** Of all its threads, in the kernel too. Linux counts it in hundredths of a second. */
function cpuMicroseconds(pid: number): number {
  const [user, system] = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ")[1]?.split(" ").slice(11, 13) ?? [];
  return 10_000 * (Number(user) + Number(system));
}

async function busyRound(load: Load, pid: number): Promise<{ perSecond: number; cpu: number }> {
  const before = hasProc() ? cpuMicroseconds(pid) : NaN;
  const { perSecond, latencies } = await load.run(CONNECTIONS, ROUND_MS);
  return { perSecond, cpu: hasProc() ? (cpuMicroseconds(pid) - before) / latencies.length : NaN };
}

export async function* countedThroughput(scratch: string): AsyncGenerator<Row> {
  const server = await serve(await ruleProject(join(scratch, "counted")));
  const targets = [ruleTarget("plain"), ...COUNTED.map(({ gate, callsATask }) => ruleTarget(gate, callsATask))];
  const loads = targets.map((target) => new Load(server.url, target));
  try {
    for (const load of loads) await load.run(CONNECTIONS, WARM_UP_MS / 2);
    const sides = loads.map((load) => async () => (await load.run(CONNECTIONS, ROUND_MS)).perSecond);
    const [baseline = [], ...counted] = await interleave(ROUNDS, sides);
    for (const [at, { work, callsATask }] of COUNTED.entries()) {
      const target = callsATask > 1 ? { atLeast: 0.8 } : undefined;
      yield { work: `${work}: throughput, against none`, unit: "a second", ours: counted[at] ?? [], baseline, target };
    }
  } finally {
    await Promise.all(loads.map((load) => load.close()));
    await server.stop();
  }
}

export async function* againstOpa(scratch: string): AsyncGenerator<Row | string> {
  if (!hasOpa() || !hasProc())
    return yield "`serve` was not held against OPA: that needs Linux, and `opa` on the PATH.";
  const [server, opa] = [await serve(await ruleProject(join(scratch, "serve"))), await startOpa(scratch)];
  const [after, before] = [new Load(server.url, ruleTarget("after")), new Load(server.url, ruleTarget("plain"))];
  const theirs = new Load(opa.url, OPA_TARGET);
  try {
    for (const load of [after, before, theirs]) await load.run(CONNECTIONS, WARM_UP_MS);
    const [late = [], first = [], baseline = []] = await interleave(ROUNDS, [
      () => busyRound(after, server.pid),
      () => busyRound(before, server.pid),
      () => busyRound(theirs, opa.pid),
    ]);
    const cpu = (rounds: typeof late) => rounds.map((round) => round.cpu);
    const row = { unit: "µs", baseline: cpu(baseline) };
    yield {
      ...row,
      work: "`serve`, CPU a check, writing after, against OPA",
      ours: cpu(late),
      target: { atMost: 0.7 },
    };
    yield { ...row, work: "The same, writing first", ours: cpu(first), target: { atMost: 1 } };

    const rate = Math.round(median(first.map(({ perSecond }) => perSecond)) / 2);
    const tail = (load: Load) => async () => quantile(await load.paced(rate, TAIL_ROUND_MS), 0.99);
    const [ours = [], opas = []] = await interleave(3, [tail(before), tail(theirs)]);
    const work = `\`serve\`, 99th percentile at half its greatest rate (${rate} a second), against OPA`;
    yield { work, unit: "ms", ours, baseline: opas, target: { atMost: 3 } };
    if ((await opa.logged()) !== theirs.answered) throw new Error("OPA did not log every decision");
  } finally {
    await Promise.all([after, before, theirs].map((load) => load.close()));
    await Promise.all([server.stop(), opa.stop()]);
  }
}
