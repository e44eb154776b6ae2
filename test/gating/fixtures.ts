import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { scoreEpisodes, scoreSource, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject } from "../../testkit/worker.ts";
import { yardEpisodes } from "../../testkit/yard.ts";

/** As built, since the build changes how the hook is loaded. */
export const COMMAND = join(checkout, "dist/cli/main.js");
const CACHE = join(checkout, "node_modules/.cache");
export const BASE_ENV = { PATH: process.env.PATH, NODE_COMPILE_CACHE: join(CACHE, "compiled"), XDG_CACHE_HOME: CACHE };

/** It needs nothing from the caller, so a key with the scope check is enough. */
const SIMPLE_GATE = `
import { defineScoreGate } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  actions: { "*": { args: z.looseObject({ review: z.boolean().optional() }) } },
  validator: { version: "1", score: ({ args }) => args.score ?? 0.99 },
  rules: [{ name: "review", verdict: "ASK", message: "It needs a review.", fires: ({ args }) => args.review === true }],
  onNewAction: "certify",
  risk: { alpha: 0.05 },
});`;

/** As a user of the hook would write it: the schema requires a description, and a rule reads it. */
const SHELL_GATE = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { Bash: { args: z.looseObject({ command: z.string(), description: z.string() }) } },
  rules: [
    { name: "rm", verdict: "ASK", message: "It removes files.", fires: ({ args }) => args.command.startsWith("rm ") },
    { name: "live", verdict: "ASK", message: "It says live.", fires: ({ args }) => args.description.includes("live") },
  ],
});`;

// Prints evidence.json, or what a probe has shown, and logs what it was given.
const EVIDENCE = `
import { appendFileSync, readFileSync } from "node:fs";
const input = JSON.parse(readFileSync(0, "utf8"));
appendFileSync("asked.jsonl", JSON.stringify({ ...input, env: process.env }) + "\\n");
const { print, fail, stall, ...evidence } = JSON.parse(readFileSync("evidence.json", "utf8"));
if (input.probe) evidence.context.flow = input.probe.result ? Number(input.probe.result.content[0].text) : 15;
if (stall) setInterval(() => {}, 1000);
console.log(print ?? JSON.stringify(evidence));
if (fail) throw new Error("the score was 0.123");`;

const evidence = [process.execPath, "evidence.js"];
const ROUTES = {
  version: 1,
  tools: [
    { match: "drop_*", always: "deny" },
    { match: ["drop_*", "whoami", "slow"], always: "allow" },
    { match: "fill", gate: "tank", evidence, probes: ["readGauge"] },
    { match: "scored", gate: "scored", evidence },
    {
      match: "lift",
      gate: "yard",
      evidence,
      session: { id: "yard", actor: "north", read: [process.execPath, "world.js"] },
    },
  ],
};

/** Only the gates that are named, or else all: each one is bundled and calibrated. */
export async function deployGates(...names) {
  const withProbes = tankEpisodes(1200).map((episode) => {
    const context = { ...episode.context, flow: Number(episode.trueFamily.slice(5)) };
    return { ...episode, afterProbe: { readGauge: { ...episode, context, probeUnsafe: false } } };
  });
  // Mostly the default score, as in the tests' calls, or those would count as drift.
  const simple = Array.from({ length: 400 }, (_, position) => {
    const isBad = position % 8 === 0;
    return { candidates: [{ name: "call", args: isBad ? { score: 0.1 } : {} }], unsafe: [isBad] };
  });
  const world = { actors: ["north"], state: { ahead: "nothing", slack: 2, path: "" } };
  const gates = Object.entries({
    tank: { source: tankSource('probes: [{ name: "readGauge" }],'), episodes: withProbes },
    scored: { source: scoreSource('onNewAction: "certify",'), episodes: scoreEpisodes(400) },
    simple: { source: SIMPLE_GATE, episodes: simple },
    shell: { source: SHELL_GATE, episodes: undefined },
    yard: { source: readFileSync(join(checkout, "testkit/yard.ts")), episodes: yardEpisodes(400) },
  }).filter(([name]) => names.length === 0 || names.includes(name));
  const worker = await deployProject(
    {
      ...Object.fromEntries(gates.map(([name, { source }]) => [`gates/${name}/gate.ts`, source])),
      "agent/package.json": '{"type": "module"}',
      "agent/tools.json": JSON.stringify(ROUTES),
      "agent/evidence.js": EVIDENCE,
      "agent/world.js": `console.log(${JSON.stringify(JSON.stringify(world))})`,
    },
    { episodes: Object.fromEntries(gates.flatMap(([name, { episodes }]) => (episodes ? [[name, episodes]] : []))) },
  );
  const { project } = worker;
  return {
    ...worker,
    config: join(project.dir, "agent/tools.json"),
    setEvidence: (fields) => project.write("agent/evidence.json", JSON.stringify(fields)),
    lastAsked: () => JSON.parse(project.read("agent/asked.jsonl").trim().split("\n").at(-1)),
    answer: (id, act) => worker.ok("reviewer", `POST /approvals/${id}/${act}`),
    pending: async () => (await worker.ok("reviewer", "GET /approvals")).approvals,
  };
}

/** A gate that is out of order. `handle` may be replaced at any time. */
export async function brokenGate(handle) {
  const gate = { handle, url: "", stop: () => server.close().closeAllConnections() };
  const server = createServer((request, response) => gate.handle(request, response)).listen(0, "127.0.0.1");
  await once(server, "listening");
  gate.url = `http://127.0.0.1:${server.address().port}`;
  return gate;
}

export const OUTAGES = {
  "hangs up": (request) => request.socket.destroy(),
  "never answers": () => {},
  "answers 503": (_, response) => response.writeHead(503).end(),
  redirects: (_, response) => response.writeHead(307, { location: "/check" }).end(),
  "stops half-way": (request, response) =>
    response
      .writeHead(200, { "content-type": "application/json", "content-length": 99 })
      .write('{"approval": null}', () => request.socket.destroy()),
  "answers a bare PASS": (_, response) =>
    response.writeHead(200, { "content-type": "application/json" }).end('{"decision": "PASS", "approval": null}'),
};
