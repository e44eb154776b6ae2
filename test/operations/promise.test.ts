/** @module-tag long */
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { createClient, guard, Refusal } from "../../client/index.ts";
import { seededRandom } from "../../core/index.ts";
import {
  checkOf,
  fillCheck,
  scoreCheck,
  scoreEpisodes,
  scoreSource,
  tankEpisodes,
  tankSource,
} from "../../testkit/gates.ts";
import { allPages, command, csvRows, filledSheet } from "../../testkit/ledger.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { checkout } from "../../testkit/project.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";
import { BASE_ENV, COMMAND } from "../gating/fixtures.ts";
import { officialClient } from "../gating/mcp-clients.ts";
import { connectInProcess } from "../gating/mcp-in-process.ts";
import { times } from "../support/scored.ts";

// With default settings, VALID must mean that the promise holds.

const ownScore = (risk, more = "") => `
import { defineScoreGate } from "margingate";
export default defineScoreGate({ validator: { version: "1", score: ({ args }) => args.litres / 100 }, risk: ${risk}, ${more} });`;
const BUDGET = `budgets: [{ name: "cost", limit: 10_000, windowMs: 60_000, amount: ({ args }) => args.cost, verdict: "REJECT" }]`;

const fills = (count, seed, more = () => ({})) =>
  scoreEpisodes(count, seed).map(({ candidates: [{ score }], unsafe }, at) => ({
    candidates: [{ name: "fill", args: { litres: 100 * score } }],
    unsafe,
    ...more(at),
  }));

const notices = [];
const receiver = createServer(async (request, reply) => {
  notices.push(await json(request));
  reply.writeHead(204).end();
});
let worker;

beforeAll(async () => {
  await once(receiver.listen(0, "127.0.0.1"), "listening");
  const sources = {
    proxied: ownScore("{ alpha: 0.05 }"),
    talks: ownScore("{ alpha: 0.05 }"),
    swapped: ownScore("{ alpha: 0.05 }"),
    budgeted: ownScore("{ ofCertified: 0.05 }", BUDGET),
    recall: ownScore(
      "{ ofUnsafe: 0.1 }",
      'rules: [{ name: "small", verdict: "REJECT", message: "Too small.", fires: ({ args }) => args.litres < 15 }],',
    ),
    tasks: scoreSource().replace("alpha:", 'groupLoss: "mean", alpha:'),
    pooled: scoreSource().replace("alpha:", 'mode: "agnostic", alpha:'),
    tank: tankSource(),
  };
  worker = await deployScored(["polled", "inSession", "sampled", "oneBadTask"], {
    files: Object.fromEntries(Object.entries(sources).map(([name, source]) => [`gates/${name}/gate.ts`, source])),
    episodes: {
      talks: fills(1000, 1, (at) => ({ group: Math.floor(at / 10) })),
      ...Object.fromEntries(["swapped", "budgeted", "recall"].map((name) => [name, fills(2000, 1)])),
      pooled: scoreEpisodes(2000),
      tank: tankEpisodes(1000),
    },
    bindings: {
      MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}/`,
      MARGINGATE_WEBHOOK_SECRET: `whsec_${randomBytes(24).toString("base64")}`,
    },
  });
  await worker.advanceClock(3_600_000 - (Date.now() % 3_600_000));
});
afterAll(() => Promise.all([worker?.stop(), receiver.close()]));

const statusOf = async (gate) => (await worker.ok("admin", `GET /admin/gates/${gate}`)).doers[0];

async function report(outcomes) {
  for (let from = 0; from < outcomes.length; from += 500)
    await worker.ok("reviewer", "POST /outcomes", outcomes.slice(from, from + 500));
}

/** A guarded tool that says whether it ran. */
function tool(gate, group) {
  const client = createClient({ url: worker.url, key: tokenOf("agent") });
  const fill = guard(() => true, { gate: client.gate(gate), action: "fill", fields: () => ({ group }), askOn: [] });
  return async (litres) => !((await fill({ litres })) instanceof Refusal);
}

/** Draws a sample and labels it through the sheet. */
async function review(gate, size, isUnsafe) {
  const { stdout } = await command(worker, `ledger sample ${gate} -n ${size}`);
  let row = 0;
  const input = filledSheet(stdout, (cells) => ({ unsafe: isUnsafe(cells, row++) ? "yes" : "no" }));
  expect((await command(worker, `ledger label ${gate}`, { key: "reviewer", input })).code).toBe(0);
}

test("a gate that was calibrated on 40 long MCP connections latches when its passes are reported unsafe", async () => {
  const env = { ...BASE_ENV, RUN_LOG: join(worker.project.dir, "runs.jsonl"), MARGINGATE_KEY: tokenOf("agent") };
  const server = [process.execPath, join(checkout, "test/gating/server.js")];
  const args = [COMMAND, "mcp", "--url", worker.url, "--gate", "proxied", "--wait", "0", "--", ...server];
  async function connection(seed, position) {
    // The first of each phase goes through the command.
    const { client, call } = await (position === 0
      ? officialClient({ command: process.execPath, args, env })
      : connectInProcess({ url: worker.url, gate: "proxied", wait: 0 }, tokenOf("agent")));
    await inFlight(fills(100, seed), ({ candidates: [action] }) => call("fill", action.args));
    await client.close();
  }
  const switchTo = (mode) => worker.ok("admin", "PUT /admin/gates/proxied/enforcement", { mode });

  await switchTo("observe");
  await inFlight(times(40, Number), connection, 3);
  const random = seededRandom(1);
  const recorded = await allPages(worker, "proxied", "limit=500");
  await report(
    recorded.map(({ id, subject }) => ({ decisionId: id, unsafe: random() < (1 - subject.args.litres / 100) ** 2 })),
  );
  await worker.calibrate(
    "proxied",
    (await command(worker, "ledger export proxied --episodes")).stdout.trim().split("\n").map(JSON.parse),
  );
  expect(JSON.parse(worker.project.read("artefacts/proxied.json")).strata.default.counts).toMatchObject({
    episodes: 4000,
    groups: 40,
  });
  await switchTo("enforce");
  const { clockShift } = await worker.rig();
  await worker.redeploy();
  await worker.rig({ clockShift });

  await inFlight([41, 42, 43, 44, 45], connection, 3);
  const passes = await allPages(worker, "proxied", "status=VALID&decision=PASS&limit=500");
  expect([passes.length > 150, (await statusOf("proxied")).status]).toEqual([true, "VALID"]);
  await report(passes.map(({ id }) => ({ decisionId: id, unsafe: true })));
  expect(await statusOf("proxied")).toMatchObject({ status: "DEGRADED", drift: { latched: { cause: "outcomes" } } });
});

test("the score alarm sees a shift in the later calls of conversations whose first calls are normal", async () => {
  const random = seededRandom(2);
  async function talk(from, count, later) {
    const scripts = times(count, () => times(10, (call) => 100 * (call === 0 ? random() : later(random()))));
    await inFlight(scripts, async (script, at) => {
      const fill = tool("talks", `talk-${from + at}`);
      for (const litres of script) await fill(litres);
    });
    return worker.drift("talks");
  }
  expect(await talk(0, 30, Number)).toMatchObject({ latched: null, scores: { seen: 300 } });
  expect((await talk(30, 40, (score) => 0.9 + score / 10)).latched).toMatchObject({ cause: "scores", direction: "up" });
});

test("a sample that shows 15 of 114 calls unsafe at α = 5% latches, sends a webhook, and makes status exit with 3", async () => {
  const fill = tool("swapped");
  await inFlight(fills(114, 3), ({ candidates: [{ args }] }) => fill(args.litres));
  expect((await command(worker, "status swapped")).code).toBe(0);
  const harmful = new Set((await allPages(worker, "swapped", "decision=PASS")).slice(0, 15).map(({ id }) => id));
  await review("swapped", 114, ({ decisionId }) => harmful.has(decisionId));

  const { code, stdout } = await command(worker, "status swapped");
  expect(stdout).toMatch(/^swapped is DEGRADED\n[\s\S]*13\.2% of all \(7\.6% to 20\.8%\).* Above the promise\.\n/);
  expect(code).toBe(3);
  const { data } = await eventually(() => notices.find(({ data }) => data.gate === "swapped"));
  expect(data).toMatchObject({ cause: "samples", count: 15 });
  await worker.advanceClock(5000);
  expect(await fill(99)).toBe(false);

  // The calls before a reset no longer count, even if their labels change.
  await worker.ok("admin", "POST /admin/gates/swapped/drift/reset", { reason: "the old model is back" });
  await review("swapped", 200, () => true);
  expect(await statusOf("swapped")).toMatchObject({ status: "VALID", harm: { abovePromise: false } });
  expect((await command(worker, "status swapped")).stdout).toContain("it counts calls from before the reset");
});

test("a sample measures ofUnsafe on the stopped calls too, and latches when too many harmful ones pass", async () => {
  const calls = fills(200, 4);
  const answers = await inFlight(calls, (episode) => worker.check(checkOf("recall", episode)));
  const truth = new Map(answers.map(({ id }, at) => [id, calls[at].unsafe[0]]));
  const wanted = new Set();
  await review("recall", 200, ({ decisionId, needsLabel, standing }) => {
    wanted.add(`${standing} ${needsLabel}`);
    return truth.get(decisionId);
  });
  expect(wanted).toEqual(new Set(["eligible yes", "removed yes"]));
  await worker.drift("recall");
  const harmful = answers.filter(({ id }) => truth.get(id));
  const value = harmful.filter(({ bound }) => bound).length / harmful.length;
  expect(await statusOf("recall")).toMatchObject({
    status: "VALID",
    harm: { promised: { ofUnsafe: 0.1 }, riskOfUnsafe: { value: expect.closeTo(value, 12) } },
  });
  expect(await worker.ok("admin", "GET /metrics")).toContain(
    'margingate_harm_promised_unsafe_ratio{gate="recall",doer="default"} 0.1\n',
  );

  // The calls that it stopped turn out to have been harmless, so the same few incidents are now most of the harm.
  await report(answers.filter(({ bound }) => !bound).map(({ id }) => ({ decisionId: id, unsafe: false })));
  expect((await worker.drift("recall")).latched).toMatchObject({ cause: "samples" });
  expect((await command(worker, "status recall")).stdout).toContain("The gate certified 100.0% of the harmful calls");
});

test("a defineGate that has latched asks", async () => {
  await inFlight(times(300, Number), () => worker.check(fillCheck(20)));
  expect((await worker.drift("tank")).latched).toMatchObject({ cause: "scores" });
  await worker.advanceClock(5000);
  expect(await worker.check(fillCheck(20))).toMatchObject({ decision: "ASK", reasonCode: "DRIFT_ALARM" });
});

test("one session that polls latches nothing, however long it goes on", async () => {
  await inFlight(times(1000, Number), () => worker.send(scoreCheck(0.999, { gate: "polled", group: "poller" })));
  expect(await worker.drift("polled")).toMatchObject({ latched: null, scores: { seen: 500 } });
  expect(await worker.check(scoreCheck(0.9, { gate: "polled", group: "other" }))).toMatchObject({
    status: "VALID",
    decision: "PASS",
  });
});

test("a session stands in for a group, so one that polls latches nothing, and many that shift do", async () => {
  const send = (session) => worker.send(scoreCheck(0.999, { gate: "inSession", session }));
  await inFlight(Array(182).fill("poller"), send);
  expect((await worker.drift("inSession")).latched).toBeNull();
  await inFlight(times(300, String), send);
  expect((await worker.drift("inSession")).latched).toMatchObject({ cause: "scores" });
});

test("one task that goes wrong as a whole is one observation however many hours it lasts, unless it is very long", async () => {
  const random = seededRandom(5);
  const harm = async (calls) => {
    const send = (score) => worker.send(scoreCheck(score, { gate: "oneBadTask", group: "one", context: { score } }));
    const answers = await inFlight(times(calls, random), send);
    await report(answers.map(({ id }) => ({ decisionId: id, unsafe: true })));
    await worker.advanceClock(3_600_000);
    return worker.drift("oneBadTask");
  };
  for (let hour = 0; hour < 5; hour++) expect((await harm(30)).latched).toBeNull();
  expect((await harm(2000)).latched).toMatchObject({ cause: "outcomes" });
});

test("in agnostic mode, samples are held to the promise for all doers together", async () => {
  const random = seededRandom(6);
  const send = (doer, count) =>
    inFlight(times(count, random), (score) => worker.send(scoreCheck(score, { gate: "pooled", doer })));
  const [small, large] = [await send("small", 60), await send("large", 500)];
  const harmful = new Set(
    small
      .filter(({ bound }) => bound)
      .slice(0, 15)
      .map(({ id }) => id),
  );
  await review("pooled", 560, ({ decisionId }) => harmful.has(decisionId));
  await review("pooled", "60 --doer small", ({ decisionId }) => harmful.has(decisionId));
  expect((await worker.drift("pooled")).latched).toBeNull();
  await report(
    large
      .filter(({ bound }) => bound)
      .slice(0, 36)
      .map(({ id }) => ({ decisionId: id, unsafe: true })),
  );
  expect((await worker.drift("pooled")).latched).toMatchObject({ cause: "samples" });
});

test("a pass does not claim ofCertified while a budget holds certified calls back", async () => {
  const boundOf = async (cost) => {
    const { bound, decision } = await worker.check({
      gate: "budgeted",
      candidates: [{ name: "fill", args: { litres: 99, cost } }],
    });
    return bound ?? decision;
  };
  const implied = { alpha: 0.05, guarantee: "high-probability", confidence: 0.9, per: "decision" };
  expect(await boundOf(1)).toEqual({ ...implied, ofCertified: 0.05 });
  expect([await boundOf(20_000), await boundOf(1), await boundOf(0)]).toEqual(["REJECT_BUDGET", implied, implied]);
  await worker.advanceClock(61_000);
  expect(await boundOf(1)).toEqual(implied);
  await worker.advanceClock(32 * 86_400_000);
  expect(await boundOf(1)).toEqual({ ...implied, ofCertified: 0.05 });
});

test("a sample draws calls, or whole tasks for a gate with groupLoss", async () => {
  const rowsOf = async (gate, size) => {
    await inFlight(times(500, Number), (at) =>
      worker.send(scoreCheck((at % 100) / 100, { gate, group: `task-${at % 50}` })),
    );
    return csvRows((await command(worker, `ledger sample ${gate} -n ${size}`)).stdout).length;
  };
  expect([await rowsOf("sampled", 300), await rowsOf("tasks", 30)]).toEqual([300, 300]);

  await review("sampled", 300, () => false);
  const [{ id }] = (await worker.ok("admin", "GET /gates/sampled/samples")).samples;
  worker.project.write("gates/sampled/gate.ts", worker.project.read("gates/tasks/gate.ts"));
  await writeTrustedKeys(worker.project.dir, []);
  const { code, stderr } = await command(worker, `calibrate sampled --from-ledger --sample ${id}`);
  expect([code, stderr]).toEqual([1, expect.stringContaining("a gate with groupLoss needs whole tasks")]);
});
