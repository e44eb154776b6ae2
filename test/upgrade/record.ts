import { execFileSync } from "node:child_process";
import { globSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { brotliCompressSync } from "node:zlib";

// Records what a released version stores, and what it says of it, for upgrade.test.ts. No private key is kept.
// usage: node test/upgrade/record.ts PATH_TO_A_BUILT_CHECKOUT_OF_THE_RELEASE

const release = resolve(process.argv[2]);
const fromRelease = (path) => import(pathToFileURL(join(release, path)).href);
const { deployProject, eventually, inFlight } = await fromRelease("testkit/worker.ts");
const { checkOf, fillCheck, scoreCheck, scoreEpisodes, tankEpisodes } = await fromRelease("testkit/gates.ts");
const { checkFrom, command, jsonLines } = await fromRelease("test/ledger/support.ts");
const { keyringOf } = await fromRelease("cli/project/keyring.ts");

// Nothing may age out, however much later the test runs.
const CENTURY_MS = 100 * 365 * 86_400_000;
const LASTING = `audit: { retentionDays: 36500 }, approvals: { pendingMs: ${CENTURY_MS}, tokenMs: ${CENTURY_MS} }, risk: { alpha: 0.05 }`;
const ENTRY = `
import deployment from "margingate:deployment";
import { createWorker } from "margingate/worker";
import * as objects from "margingate/worker/objects";
export const { GateObject, LedgerShard, ApprovalObject } = objects;
export class SessionObject extends objects.SessionObject {
  constructor(ctx, env) {
    ctx.storage.setAlarm = async () => {};
    super(ctx, env);
  }
}
export default createWorker(deployment);`;

const FILES = {
  "gates/scored/gate.ts": `import { defineScoreGate, supplied } from "margingate";
export default defineScoreGate({ validator: supplied({ version: "1" }), ${LASTING} });`,
  "gates/tank/gate.ts": `import { defineGate, envelope } from "margingate";
export default defineGate({
  hypotheses: { version: "1", propose: ({ flow }) => [0, 15, 30].map((leak) => ({ name: "leak-" + leak, params: leak, score: Math.abs(flow - leak) / 8 })) },
  model: { version: "1", predict: ({ args }, { params }, { level }) => ({ level: level + (args.litres ?? 0) - params, observation: [params] }) },
  spec: [envelope("level", 10, 100, { scale: 10 })],
  probes: [{ name: "readGauge" }],
  rules: [{ name: "large", verdict: "ASK", message: "Ask.", fires: ({ args }) => args.litres > 80 }],
  ${LASTING},
});`,
  "gates/desk/gate.ts": `import { defineRuleGate } from "margingate";
export default defineRuleGate({
  rules: [{ name: "night", verdict: "ASK", message: "Ask.", fires: (_, context) => context?.night === true }],
  budgets: [{ name: "litres", limit: 1000, windowMs: 366 * 86_400_000, amount: ({ args }) => args.litres }],
  ${LASTING.replace(", risk: { alpha: 0.05 }", "")},
});`,
  "gates/shared/gate.ts": `import { defineScoreGate } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  validator: { version: "1", score: () => 1 },
  world: { state: z.object({ load: z.number() }), moves: () => [0], policy: () => 0, toMove: () => 1, step: (state) => state,
    loss: () => null, conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1, maxStateAgeMs: ${CENTURY_MS}, inFlightMs: ${CENTURY_MS} },
  ${LASTING},
});`,
};
const KEYS = [
  { name: "harness", scopes: ["check", "evidence"] },
  { name: "reviewer", scopes: ["label", "approve"] },
  { name: "admin", scopes: ["admin"] },
  { name: "confined", scopes: ["check", "evidence"], gates: ["tank"] },
];

const keyring = await keyringOf(KEYS.map((key) => ({ ...key, token: `token-of-${key.name}` })));
const calibrated = ["default", "drifted"].flatMap((doer, seed) => scoreEpisodes(400, seed, { doer }));
const worker = await deployProject(FILES, {
  entry: ENTRY,
  keyring,
  episodes: { scored: calibrated, tank: tankEpisodes(400) },
});
const label = ({ id }, said) => worker.ok("reviewer", "POST /outcomes", { decisionId: id, ...said });

// Decisions in two regions, with labels, a report of harm, tasks, a sample and a latch.
await inFlight(scoreEpisodes(40, 5), async (episode, at) => {
  const answer = await checkFrom(worker, at % 2 ? "weur" : "enam", {
    ...checkOf("scored", episode),
    callId: `call-${at}`,
  });
  await label(answer, { unsafe: episode.unsafe });
});
const harmful = await worker.check(scoreCheck(0.99, { callId: "harmful" }));
await label(harmful, { unsafe: true });
for (let at = 0; at < 36; at++) {
  await label(await worker.check(scoreCheck(0.5, { doer: "grouped", group: `task-${at % 12}` })), { unsafe: false });
}
const sample = await worker.ok("admin", "POST /admin/gates/scored/samples", { size: 30, doer: "default" });
await eventually(async () => {
  const checks = await inFlight(Array(20).fill(scoreCheck(0.001, { doer: "drifted" })), (check) => worker.check(check));
  await sleep(400);
  return checks.at(-1).status === "DEGRADED";
});
await worker.ok("admin", "PUT /admin/gates/scored/enforcement", { mode: "observe", doer: "watched" });

// A probe and its second stage, and an approval in each state.
const probing = await worker.check(fillCheck(60, { flow: 7 }, { callId: "probed" }));
const second = await worker.check(fillCheck(60, { flow: 30 }, { callId: "probed", stage: 2, parent: probing.id }));
await label(second, { unsafe: false, trueFamily: "leak-30", probeUnsafe: false });
const approvals = {};
for (const state of ["pending", "denied", "approved", "used"]) {
  const request = fillCheck(90, {}, { callId: state, group: "talk" });
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(request)).id });
  if (state !== "pending")
    await worker.ok("reviewer", `POST /approvals/${id}/${state === "denied" ? "deny" : "approve"}`, { note: state });
  const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
  if (state === "used") await worker.check({ ...request, overrideToken });
  approvals[state] = { id, request: { ...request, overrideToken } };
}

// Runs that each framework's adapter has paused, a denial, and a halt.
const { runJob } = await fromRelease("test/client/agents/job.ts");
const { createClient } = await fromRelease("client/index.ts");
const gate = createClient({ url: worker.url, key: "token-of-harness" }).gate("desk");
const paused = [];
for (const framework of ["ai", "openai-agents", "langchain"]) {
  for (const id of ["call_0", `call-${crypto.randomUUID()}`]) {
    const args = { litres: paused.length + 1 };
    const job = { url: worker.url, world: { night: true }, options: { gate }, turns: [[{ id, args }]] };
    const { saved, approvals } = await runJob(framework, job);
    paused.push({ framework, args, saved, approval: approvals[0] });
  }
}
await worker.ok("admin", "POST /admin/halt", { reason: "a drill", doer: "stopped" });

// A session with a move in flight.
await worker.ok("admin", "PUT /admin/gates/shared/enforcement", { mode: "rules" });
await worker.ok("harness", "PUT /gates/shared/sessions/s", { actors: ["me"], state: { load: 3 } });
const move = { gate: "shared", candidates: [{ name: "go" }], session: "s", actor: "me" };
await eventually(async () => (await worker.check(move)).decision === "PASS");

// A shard hears of a switch within its lease.
await sleep(5500);
const checks = [
  scoreCheck(0.99, { candidates: [{ name: "unseen", score: 0.99 }] }),
  scoreCheck(0.01),
  fillCheck(10),
  fillCheck(75),
];
checks.push(...["drifted", "watched", "grouped"].map((doer) => scoreCheck(0.99, { doer })), move);
const answered = await inFlight(checks, async (request) => ({ request, answer: await worker.check(request) }), 1);

const reads = {};
const routes = ["scored", "tank", "shared"].flatMap((gate) => [
  `/admin/gates/${gate}`,
  `/admin/gates/${gate}/decisions?limit=1000`,
]);
routes.push("/approvals?state=all", "/admin/halts", `/gates/scored/samples/${sample.id}`, "/gates/shared/sessions/s");
for (const route of routes) reads[route] = await worker.ok("admin", `GET ${route}`);
const episodes = jsonLines((await command(worker, "ledger export tank --episodes")).stdout);

await worker.local.stop();
const { dir } = worker.project;
const paths = globSync(["gates/**", "artefacts/**", "state/**"], { cwd: dir }).filter(
  (path) => statSync(join(dir, path)).isFile() && !path.endsWith("-shm"),
);
const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path), "base64")]));
worker.project.remove();
const facts = { harmful: harmful.id, probed: [probing.id, second.id], approvals, paused, at: Date.now() };
const recording = { version: 1, files, keyring, reads, answered, episodes, ...facts };
const commit = execFileSync("git", ["rev-parse", "--short=7", "HEAD"], { cwd: release, encoding: "utf8" }).trim();
writeFileSync(new URL(`${commit}.json.br`, import.meta.url), brotliCompressSync(JSON.stringify(recording)));
