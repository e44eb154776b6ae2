import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { createClient, guard } from "../../client/index.ts";
import { MarkSet } from "../../core/calls/marks.ts";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { LEASE_MS } from "../../testkit/operations/regions.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { checkout } from "../../testkit/project.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";
import { runJob } from "../client/agents/job.ts";
import { fillCall } from "../client/served.ts";
import { BASE_ENV, COMMAND } from "../gating/fixtures.ts";
import { officialClient } from "../gating/mcp-clients.ts";
import { startRelay } from "../scenarios/relay.ts";
import { FILES } from "./gates.ts";
import { unique } from "./served.ts";

// What a call's history costs, and how it reaches every region and outlasts restarts and failures.

let worker;
beforeAll(async () => {
  const files = { ...FILES, "gates/late/gate.ts": scoreSource('audit: { write: "after" }') };
  worker = await deployScored(["scored", "swept"], { files, episodes: { late: scoreEpisodes(2000) } });
});
afterAll(() => worker?.stop());

const call = (gate, group, score, more = {}) => scoreCheck(score, { gate, group, askOn: ["REJECT_ACTION"], ...more });
const reasonIn = async (region, request) => (await worker.send(request, region)).reasonCode;
const answer = ({ approval }, act) => worker.ok("reviewer", `POST /approvals/${approval.id}/${act}`, {});

describe("a pass with no history is one request, one call to a shard and one row", () => {
  const env = { ...BASE_ENV, MARGINGATE_KEY: tokenOf("harness") };
  const desk = (url) => createClient({ url, key: tokenOf("harness") }).gate("desk");
  const adapter = (framework) => (url) =>
    runJob(framework, { url, options: { gate: desk(url) }, turns: [[fillCall(1)]] });
  const CLIENTS = {
    guard: (url) => guard(() => {}, { gate: desk(url), action: "fill", group: "busy" })(unique()),
    ...Object.fromEntries(["ai", "openai-agents", "langchain"].map((framework) => [framework, adapter(framework)])),
    hook(url) {
      const event = { hook_event_name: "PreToolUse", session_id: "busy", tool_name: "Bash", tool_input: unique() };
      return worker.project.run(["hook", "--gate", "desk", "--url", url], { env, input: JSON.stringify(event) });
    },
    async proxy(url) {
      const args = [
        COMMAND,
        "mcp",
        "--gate",
        "desk",
        "--url",
        url,
        "--",
        process.execPath,
        join(checkout, "test/gating/server.js"),
      ];
      const mcp = await officialClient({
        command: process.execPath,
        args,
        env: { ...env, RUN_LOG: join(worker.project.dir, "runs") },
      });
      await mcp.call("call").finally(() => mcp.client.close());
    },
  };

  test.each(Object.keys(CLIENTS))("from %s, though other calls of its task have one", async (name) => {
    const asking = {
      gate: "desk",
      group: "busy",
      candidates: [{ name: "fill", args: unique({ ask: true }) }],
      askOn: ["ASK"],
    };
    await answer(await worker.check(asking), "deny");
    const relay = await startRelay(worker.url, {}, () => {});
    onTestFinished(relay.stop);
    const counts = await worker.metering(() => CLIENTS[name](relay.url));
    const [last] = (await worker.ok("admin", "GET /admin/gates/desk/decisions?limit=1")).decisions;
    expect([last.decision, relay.sent, counts["LEDGER calls"], counts["APPROVALS calls"]]).toEqual([
      "PASS",
      ["check"],
      1,
      undefined,
    ]);
    // The shard notes a sync in a row of its own, if one falls within this time.
    expect(counts["LEDGER rows"]).toBeLessThanOrEqual(1 + (counts["GATES sync replies"] ?? 0));
  });
});

describe.each(["scored", "late"])("at the gate %s", (gate) => {
  test("a refusal by score holds at once in its region, and elsewhere with the next lease", async () => {
    for (const region of ["enam", "weur", "enam", "weur"]) await worker.send(call(gate, "warm", 0.99), region);
    await worker.send(call(gate, "roaming", 0.01, { askOn: [] }), "enam");
    expect(await reasonIn("enam", call(gate, "roaming", 0.99, { askOn: [] }))).toBe("ATTEMPTS_EXHAUSTED");
    // A reading has every shard report now, as each does within a second.
    await worker.ok("admin", `GET /admin/gates/${gate}`);
    await worker.advanceClock(LEASE_MS);
    for (const region of ["weur", "apac"])
      expect(await reasonIn(region, call(gate, "roaming", 0.99))).toBe("ATTEMPTS_EXHAUSTED");
  });

  test("a denial holds at once in every region, even of a decision that was put to a person by hand", async () => {
    const request = (score) => scoreCheck(score, { gate, candidates: [{ name: "call", args: { by: "hand" }, score }] });
    for (const region of ["enam", "weur", "enam", "weur"]) await worker.send(request(0.99), region);
    const approval = await worker.ok("harness", "POST /approvals", {
      decisionId: (await worker.send(request(0.01))).id,
    });
    await answer({ approval }, "deny");
    for (const region of ["enam", "weur", "oc"]) expect(await reasonIn(region, request(0.99))).toBe("DENIED");
  });
});

test("a refusal outlasts a kill that comes before its shard has told anyone", async () => {
  await worker.send(call("scored", "warm", 0.99));
  await worker.rig({ faults: { GATES: { how: "overloaded", method: "sync" } } });
  expect(await reasonIn("enam", call("scored", "killed", 0.01, { askOn: [] }))).toBe("SCORE_TOO_LOW");
  await worker.kill();
  expect(await reasonIn("enam", call("scored", "killed", 0.99, { askOn: [] }))).toBe("ATTEMPTS_EXHAUSTED");
});

test("a denial that checks could not be told of is not given, and a history that cannot be read passes nothing", async () => {
  const asked = await worker.check(call("scored", "outage", 0.01));
  const failing = (binding) => ({ "x-faults": JSON.stringify({ [binding]: { how: "overloaded" } }) });
  const denied = await worker.call("reviewer", `POST /approvals/${asked.approval.id}/deny`, {}, failing("GATES"));
  expect([denied.status, (await worker.ok("harness", `GET /approvals/${asked.approval.id}`)).state]).toEqual([
    503,
    "pending",
  ]);
  const again = await worker.ok("harness", "POST /check", call("scored", "outage", 0.99), failing("APPROVALS"));
  expect(again.reasonCode).toBe("STORAGE_UNAVAILABLE");
});

describe("a pass is renewed", () => {
  const pay = (doer, litres, more = {}) =>
    worker.check({ gate: "till", doer, callId: "1", candidates: [{ name: "pay", args: { litres } }], ...more });
  const used = async (doer) =>
    (await worker.ok("admin", "GET /admin/gates/till")).budgets[0].accounts.find(({ per }) => per === doer).used;

  test("once, and only by its own call", async () => {
    const { id: renews } = await pay("once", 200);
    await pay("once", 100, { renews });
    await worker.check(
      { gate: "till", doer: "once", callId: "1", candidates: [{ name: "pay", args: { litres: 200 } }], renews },
      "admin",
    );
    expect(await used("once")).toBe(500);
    await Promise.all([1, 2, 3].map(() => pay("once", 200, { renews })));
    expect(await used("once")).toBe(900);
  });

  test.each([
    ["overloaded", 800],
    ["loseReply", 400],
  ])("by no check that cannot give it back (%s), and is never given back twice", async (how, total) => {
    const { id: renews } = await pay(how, 400);
    const request = {
      gate: "till",
      doer: how,
      callId: "1",
      candidates: [{ name: "pay", args: { litres: 400 } }],
      renews,
    };
    const faults = { "x-faults": JSON.stringify({ APPROVALS: { how, method: "takeBack" } }) };
    expect((await worker.ok("harness", "POST /check", request, faults)).reasonCode).toBe("STORAGE_UNAVAILABLE");
    expect([(await worker.check(request)).decision, await used(how)]).toEqual(["PASS", total]);
  });

  test("and gives back what it took, so that a call which now needs a person is not refused by its own count", async () => {
    const { id: renews } = await pay("asked", 600);
    const asking = { context: { ask: true }, askOn: ["ASK"] };
    const asked = await pay("asked", 600, { ...asking, renews });
    await answer(asked, "approve");
    const { decision, id } = await pay("asked", 600, { ...asking, resumed: true });
    const late = await pay("asked", 600, { ...asking, resumed: true, renews: id });
    expect([decision, late.override.accepted, await used("asked")]).toEqual(["PASS", true, 600]);
    expect((await worker.ok("admin", `GET /admin/gates/till/decisions/${late.id}`)).renews).toBe(id);
    expect((await pay("asked", 600, { ...asking, resumed: true, renews: id })).approval.used).toBe(true);
  });
});

test.each([1, 2])("a worker and an object of two versions pass nothing (protocol %i)", async (protocol) => {
  await worker.rig({ protocol });
  const { reasonCode, evaluation } = await worker.check(scoreCheck(0.99));
  await worker.rig({ protocol: null });
  expect([reasonCode, evaluation.error]).toEqual([
    "STORAGE_UNAVAILABLE",
    expect.stringContaining(`protocol 3, and its caller ${protocol}`),
  ]);
  expect((await worker.check(scoreCheck(0.99))).decision).toBe("PASS");
});

test("a halt that a gate had not heard of is sent by the registry's alarm after a kill", async () => {
  await worker.rig({ faults: { GATES: { how: "overloaded", method: "acceptHalts" } } });
  expect(
    (await worker.call("admin", "POST /admin/halt", { reason: "a drill", gate: "scored", doer: "owed" })).status,
  ).toBe(503);
  await worker.kill();
  await eventually(async () => (await worker.check(scoreCheck(0.99, { doer: "owed" }))).reasonCode === "HALTED");
});

test("a flood of refusals pushes out older refusals and no denial, and a copy keeps up", { tags: ["long"] }, () => {
  const [original, copy] = [new MarkSet(), new MarkSet()];
  original.add(
    [
      ["denial", 100, true],
      ["first", 100],
      ["lapsed", 1],
    ],
    0,
  );
  for (let lot = 0; lot < 200; lot++) {
    original.add(
      Array.from({ length: 1000 }, (_, at) => [`${lot} ${at}`, 100]),
      2,
    );
    if (lot % 7 === 3) copy.copy(original.since(copy.copied), 2);
  }
  for (const set of [original, copy]) {
    expect(["denial", "100 0", "199 999", "first", "lapsed"].map((mark) => set.has(mark, 2))).toEqual([
      true,
      true,
      true,
      false,
      false,
    ]);
  }
  expect([original.since(copy.copied).marks, original.has("denial", 100)]).toEqual([[], false]);
});

test("marks that have lapsed leave the gate object's storage, though it restarts before it has many more", async () => {
  async function bytesAfter(refusals) {
    await inFlight(Array(refusals).fill(), () =>
      worker.send(call("swept", undefined, 0.01, { askOn: [], context: unique() })),
    );
    await worker.ok("admin", "GET /admin/gates/swept");
    return worker.inObject("GATES", "swept", "markBytes");
  }
  const before = await bytesAfter(1100);
  await worker.restart();
  await worker.rig({ clockShift: 2 * 86_400_000 });
  expect(await bytesAfter(1)).toBeLessThan(before / 100);
});
