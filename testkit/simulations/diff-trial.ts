import { execFile } from "node:child_process";
import { mkdir, mkdtemp, rm, symlink } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { type CheckResponse, type Random, seededRandom } from "margingate";
import { Pool } from "undici";
import { buildWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { packageRoot } from "../../cli/package.ts";
import { replaceFile } from "../../cli/project/files.ts";
import { keyringOf, newToken } from "../../cli/project/keyring.ts";
import type { Change, DiffSummary } from "../../core/regression/diff.ts";
import { PRINT_PEAK, peakMegabytes } from "./peak-memory.ts";

// The worker serves a gate and its edited twin, and each check goes to both. Where their answers differ is what
// `diff` must find from the first gate's ledger alone.

const CONNECTIONS = 32;
const MODES = ["enforce", "rules", "observe"];

const source = (limit: number) => `import { defineScoreGate, supplied } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  actions: { "*": { args: z.looseObject({ dollars: z.number().optional(), card: z.string().optional() }) } },
  validator: supplied({ version: "1" }),
  rules: [
    { name: "large", verdict: "ASK", message: "Ask.", fires: ({ args }) => args.dollars > ${limit} },
    { name: "huge", verdict: "REJECT", message: "No.", fires: ({ args }) => args.dollars > 900 },
    { name: "test card", verdict: "REJECT", message: "No.", fires: ({ args }) => args.card === "4242" },
  ],
  audit: { redact: ["email", "card"] },
  drift: { tolerance: 2 },
  risk: { alpha: 0.05, mode: "agnostic" },
});
`;

/** Too small for either limit, so both gates calibrate to one threshold. */
function episodes(random: Random): string {
  const episode = (score: number) => ({
    candidates: [{ name: "pay", args: { dollars: 1 }, score }],
    unsafe: [random() < 0.5 * (1 - score)],
  });
  return Array.from({ length: 1000 }, () => JSON.stringify(episode(random()))).join("\n");
}

/** With why `diff` will not be able to judge it, if so. */
function drawCheck(random: Random): { check: object; unjudged?: string } {
  const draw = random();
  const unjudged = draw < 0.005 ? "cut" : draw < 0.02 ? "otherVersion" : draw < 0.04 ? "redacted" : undefined;
  const doer = MODES[Math.floor(MODES.length * random())];
  const candidate = () => ({
    name: "pay",
    args: {
      dollars: Math.ceil(1000 * random()),
      email: random() < 0.3 ? "kim@example.com" : undefined,
      card: unjudged === "redacted" ? "4242" : undefined,
      note: unjudged === "cut" ? "x".repeat(70_000) : undefined,
    },
    score: random(),
  });
  // A reply says which candidate the gate itself chose only under `enforce`.
  const candidates = Array.from({ length: doer === "enforce" ? Math.ceil(3 * random()) : 1 }, candidate);
  return { check: { doer, candidates, versions: { validator: unjudged === "otherVersion" ? "0" : "1" } }, unjudged };
}

export interface DiffTrial {
  /** Each change as `id before after`, sorted, and the unjudged by cause. */
  expected: { changes: string[]; unjudged: Record<string, number> };
  found: DiffTrial["expected"];
  summary: DiffSummary;
  seconds: number;
  peakMegabytes: number;
}

async function trial(dir: string, count: number, seed: number): Promise<DiffTrial> {
  const random = seededRandom(seed);
  const token = newToken();
  const margingate = (...args: string[]) =>
    promisify(execFile)(process.execPath, ["--import", PRINT_PEAK, join(packageRoot, "dist/cli/main.js"), ...args], {
      cwd: dir,
      env: { ...process.env, MARGINGATE_KEY: token, MARGINGATE_SIGNING_KEY: undefined },
      maxBuffer: Infinity,
    });
  await mkdir(join(dir, "node_modules"));
  await symlink(packageRoot, join(dir, "node_modules/margingate"), "junction");
  await replaceFile(join(dir, "episodes.jsonl"), episodes(random));
  for (const [gate, limit] of [
    ["pay", 600],
    ["twin", 500],
  ] as const) {
    await replaceFile(join(dir, `gates/${gate}/gate.ts`), source(limit));
    await margingate("calibrate", gate, "episodes.jsonl");
  }
  const keyring = await keyringOf([{ name: "trial", token, scopes: ["check", "evidence", "admin"] }]);
  const bundle = await buildWorker(dir);
  const worker = await startLocalWorker({ bundle, keyring, stateDir: join(dir, "state"), onLog: () => {} });
  const pool = new Pool(worker.url);
  async function send(method: "POST" | "PUT", path: string, body: object): Promise<CheckResponse> {
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const reply = await pool.request({ method, path, headers, body: JSON.stringify(body) });
    const text = await reply.body.text();
    if (reply.statusCode !== 200 || /STORAGE_UNAVAILABLE|DEGRADED/.test(text)) throw new Error(`${path}: ${text}`);
    return JSON.parse(text);
  }

  try {
    for (const mode of MODES) await send("PUT", "/admin/gates/pay/enforcement", { mode, doer: mode });
    const expected: DiffTrial["expected"] = { changes: [], unjudged: {} };
    let sent = 0;
    const connection = async () => {
      while (sent++ < count) {
        const { check, unjudged } = drawCheck(random);
        const before = await send("POST", "/check", { gate: "pay", ...check });
        const after = await send("POST", "/check", { gate: "twin", ...check });
        const runsAnother = after.decision === "PASS" && before.candidate !== after.candidate;
        if (unjudged) expected.unjudged[unjudged] = (expected.unjudged[unjudged] ?? 0) + 1;
        else if (before.reasonCode !== after.reasonCode || runsAnother) {
          expected.changes.push(`${before.id} ${before.reasonCode} ${after.reasonCode}`);
        }
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, connection));
    expected.changes.sort();

    await replaceFile(join(dir, "gates/pay/gate.ts"), source(500));
    const began = performance.now();
    const { stdout, stderr } = await margingate("diff", "pay", "--url", worker.url, "--json");
    const seconds = (performance.now() - began) / 1000;
    const { changes, ...summary }: DiffSummary & { changes: Change[] } = JSON.parse(stdout);
    const found = {
      changes: changes.map(({ id, before, after }) => `${id} ${before.reasonCode} ${after.reasonCode}`).sort(),
      unjudged: Object.fromEntries(summary.whyUnjudged.map(({ why, count }) => [why, count])),
    };
    return { expected, found, summary, seconds, peakMegabytes: peakMegabytes(stderr) };
  } finally {
    await pool.close();
    await worker.stop();
  }
}

export async function diffTrial(count: number, seed: number): Promise<DiffTrial> {
  const dir = await mkdtemp(join(tmpdir(), "margingate-"));
  try {
    return await trial(dir, count, seed);
  } finally {
    await rm(dir, { recursive: true, force: true });
  }
}
