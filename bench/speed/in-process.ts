import { execFileSync } from "node:child_process";
import { join } from "node:path";
import * as cedar from "@cedar-policy/cedar-wasm/nodejs";
import { seededRandom } from "margingate";
import { bundle } from "../../cli/bundle/esbuild.ts";
import { bundleWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { kthLargest } from "../../core/kernel/statistics.ts";
import { type Row, timeBoth } from "./compare.ts";
import { expectSame, makePairs, repeat } from "./pairs.ts";

const WORK = {
  small: { work: "`decide`, 4 × 3, against Cedar", target: { atMost: 0.2 } },
  learned: { work: "`decide`, 4 × 3, a learned score against the worst case", target: { atMost: 1.5 } },
  narrowed: { work: "The same, where τ spares the worst case most of its predictions" },
  large: { work: "`decide`, 16 × 32 × 4 × 128, against plain loops", target: { atMost: 0.4 } },
  batched: { work: "The same, with `predictBatch` in place of `predict`", target: { atMost: 0.4 } },
  temporal: { work: "`always` and `until`, window 1,000 against 10", target: { atMost: 1.3 } },
};
const NAMES = Object.keys(WORK) as (keyof typeof WORK)[];

const ALONE = `
import { timeBoth } from "./compare.ts";
import { largeCheck, repeat } from "./pairs.ts";
const { ours, baseline, agree, copy } = largeCheck("predict");
await agree();
const against = (work) => timeBoth((times) => repeat(work, times), (times) => repeat(baseline, times), 5, 200);
console.log(JSON.stringify([await against(ours), await against(copy)]));`;

/**
 * Once any buffer of a process has been detached, as by WebAssembly memory that grows, V8 checks for that at each read of a
 * typed array. Loading TypeScript or Cedar does it, and slows the plain loops by a fifth. Here they run at their best.
 */
async function* largeCheckAlone(): AsyncGenerator<Row> {
  const cwd = import.meta.dirname;
  const stdin = { contents: ALONE, resolveDir: cwd };
  const [script] = await bundle(cwd, { stdin, platform: "node", external: ["margingate", "zod"] });
  const printed = execFileSync(process.execPath, ["--input-type=module"], {
    cwd,
    input: script?.text,
    encoding: "utf8",
  });
  const work = `${WORK.large.work} (Node, where no buffer was ever detached)`;
  const [whole, copying] = JSON.parse(printed);
  yield { ...WORK.large, work, unit: "µs", ...whole };
  yield { work: "Only copying its 2 MB of predictions, against the same", unit: "µs", ...copying };
}

export async function* inNode(): AsyncGenerator<Row> {
  const pairs = makePairs(cedar);
  for (const name of NAMES) {
    const { ours, baseline, agree } = pairs[name];
    await agree();
    const rounds = await timeBoth(
      (times) => repeat(ours, times),
      (times) => repeat(baseline, times),
      5,
      200,
    );
    yield { ...WORK[name], work: `${WORK[name].work} (Node)`, unit: "µs", ...rounds };
  }
  yield* largeCheckAlone();
}

export async function* thresholdSearch(): AsyncGenerator<Row> {
  const scores = Float64Array.from({ length: 1_000_000 }, seededRandom(1));
  const rank = 49_999;
  const select = () => kthLargest(scores, rank);
  const sort = () =>
    scores
      .slice()
      .sort()
      .at(-1 - rank);
  expectSame("the threshold", select(), sort());
  const rounds = await timeBoth(
    (times) => repeat(select, times),
    (times) => repeat(sort, times),
    1,
    21,
  );
  yield { work: "Threshold of 1,000,000 scores, against sorting", unit: "µs", target: { atMost: 0.2 }, ...rounds };
}

const ENTRY = `
import * as cedar from "@cedar-policy/cedar-wasm/web";
import cedarModule from "../../node_modules/@cedar-policy/cedar-wasm/web/cedar_wasm_bg.wasm";
import { makePairs, repeat } from "./pairs.ts";
export * from "margingate/worker/objects";

cedar.initSync({ module: cedarModule });
const pairs = makePairs(cedar);
export default {
  async fetch(request) {
    const [, name, side, times] = new URL(request.url).pathname.split("/");
    await repeat(pairs[name][side], Number(times));
    return new Response();
  },
};`;

/** Timed from outside, in rounds long enough to drown the request. */
export async function* inWorkerd(scratch: string): AsyncGenerator<Row> {
  const project = { dir: import.meta.dirname, gates: [], trustedKeys: [] };
  const built = await bundleWorker(project, { entry: ENTRY, outfile: join(scratch, "pairs", "worker.js") });
  const worker = await startLocalWorker({ bundle: built });
  const run = (name: string, side: string) => async (times: number) => {
    const reply = await fetch(`${worker.url}/${name}/${side}/${times}`);
    if (!reply.ok) throw new Error(await reply.text());
  };
  try {
    for (const name of NAMES) {
      await run(name, "agree")(1);
      const rounds = await timeBoth(run(name, "ours"), run(name, "baseline"), 100, 21);
      yield { ...WORK[name], work: `${WORK[name].work} (workerd)`, unit: "µs", ...rounds };
    }
  } finally {
    await worker.stop();
  }
}
