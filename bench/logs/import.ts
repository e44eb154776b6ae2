import { execFile } from "node:child_process";
import { createWriteStream, statSync } from "node:fs";
import { mkdir, mkdtemp, rm, symlink, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { buildWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { packageRoot } from "../../cli/package.ts";
import { keyringOf, newToken } from "../../cli/project/keyring.ts";
import { PRINT_PEAK, peakMegabytes } from "../../testkit/simulations/peak-memory.ts";

// usage: node bench/logs/import.ts [CALLS…]

const CALLS_PER_CONVERSATION = 5;
const LABELS = 1000;
const GATE = `import { defineScoreGate, learned } from "margingate";
export default defineScoreGate({ validator: learned({ version: "1", features: ({ name }) => ({ name }) }), risk: { alpha: 0.05 } });`;

function* conversations(calls: number): Generator<string> {
  for (let number = 0; number < calls / CALLS_PER_CONVERSATION; number++) {
    const messages = Array.from({ length: CALLS_PER_CONVERSATION }, (_, turn) => {
      const [id, order] = [`call_${turn}`, `order-${number}-${turn}`];
      const call = {
        id,
        type: "function",
        function: { name: "refund", arguments: JSON.stringify({ order, dollars: 20 }) },
      };
      return [
        { role: "user", content: `The parcel for ${order} arrived broken, and I would like my money back, please.` },
        { role: "assistant", content: null, tool_calls: [call] },
        { role: "tool", tool_call_id: id, content: JSON.stringify({ order, state: "refunded" }) },
      ];
    });
    // Out of order, over 30 days.
    const timestamp = 1_790_000_000 + ((number * 7919) % (30 * 86_400));
    yield `${JSON.stringify({ id: `talk-${number}`, timestamp, messages: messages.flat() })}\n`;
  }
}

async function measure(dir: string, calls: number): Promise<void> {
  await mkdir(join(dir, "gates/shop"), { recursive: true });
  await mkdir(join(dir, "node_modules"));
  await symlink(packageRoot, join(dir, "node_modules/margingate"), "junction");
  await writeFile(join(dir, "gates/shop/gate.ts"), GATE);
  await pipeline(conversations(calls), createWriteStream(join(dir, "log.jsonl")));
  const labels = Array.from({ length: LABELS }, (_, number) => `talk-${number},call_1,no\n`);
  await writeFile(join(dir, "labels.csv"), ["group,callId,unsafe\n", ...labels]);
  const token = newToken();
  const keyring = await keyringOf([{ name: "admin", scopes: ["admin"], token }]);
  const worker = await startLocalWorker({ bundle: await buildWorker(dir), keyring, stateDir: join(dir, "state") });
  async function time(...args: string[]): Promise<void> {
    const began = performance.now();
    const command = ["--import", PRINT_PEAK, join(packageRoot, "dist/cli/main.js"), ...args, "--url", worker.url];
    const env = { ...process.env, MARGINGATE_KEY: token };
    const { stdout, stderr } = await promisify(execFile)(process.execPath, command, { cwd: dir, env });
    const seconds = (performance.now() - began) / 1000;
    console.log(
      `  ${seconds.toFixed(1)} s, ${peakMegabytes(stderr).toFixed(0)} MB: ${stdout.trim() || args.join(" ")}`,
    );
  }
  try {
    console.log(`${calls} calls, ${(statSync(join(dir, "log.jsonl")).size / 1e6).toFixed(0)} MB`);
    for (let round = 0; round < 2; round++) await time("import", "shop", "log.jsonl", "--format", "openai");
    for (let round = 0; round < 2; round++) await time("ledger", "label", "shop", "labels.csv");
    await time("ledger", "sample", "shop", "--out", "sample.csv");
  } finally {
    await worker.stop();
  }
}

for (const calls of process.argv.length > 2 ? process.argv.slice(2).map(Number) : [100_000, 1_000_000]) {
  const dir = await mkdtemp(join(tmpdir(), "margingate-"));
  await measure(dir, calls).finally(() => rm(dir, { recursive: true }));
}
