/** @module-tag long */
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../client/index.ts";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { allPages, approvalStorage, checkFrom, copyEntry, REGIONS } from "../../testkit/ledger.ts";
import { deployProject, eventually, inFlight, tokenOf } from "../../testkit/worker.ts";

// Reads of much data, with a Worker's heap. The bulk is made of copies, put straight into the objects' databases.

const MB = 1_000_000;
const BY_TASK = scoreSource().replace("alpha:", 'groupLoss: "mean", alpha:');
const idsOf = (items) => items.map(({ id }) => id);

let worker;

beforeAll(async () => {
  process.env.MINIFLARE_WORKERD_V8_FLAGS = "--max-old-space-size=128";
  const gates = ["scored", "busy", "crowded", "wide", "long"];
  worker = await deployProject(
    Object.fromEntries(gates.map((name) => [`gates/${name}/gate.ts`, name === "long" ? BY_TASK : scoreSource()])),
    {
      episodes: { crowded: scoreEpisodes(100, 1, { doer: "calibrated" }) },
      keys: [{ name: "only-b", scopes: ["approve"], doers: ["b"] }],
      bindings: { MARGINGATE_SHARDS: "4" },
      inspectObjects: true,
    },
  );
});
afterAll(() => worker.stop());

describe("approvals", () => {
  async function open(gate, doer, text = "") {
    const action = { name: "call", args: { text } };
    const { id } = await worker.check(scoreCheck(0.5, { gate, doer, candidates: [{ ...action, score: 0.5 }] }));
    return (await worker.ok("harness", "POST /approvals", { decisionId: id, action })).id;
  }

  async function listed(query, key = "reviewer") {
    const approvals = [];
    for (let cursor = ""; cursor !== null; ) {
      const page = await worker.ok(key, `GET /approvals?${query}${cursor}`);
      expect(JSON.stringify(page).length).toBeLessThan(3.1 * MB);
      approvals.push(...page.approvals);
      cursor = page.next ? `&cursor=${page.next}` : null;
    }
    return approvals;
  }

  test("large ones are all listed, in order, across gates and in every state", async () => {
    const ids = [];
    for (let n = 0; n < 12; n++) ids.push(await open(n % 3 ? "scored" : "wide", "a", "x".repeat(n < 5 ? MB : 0)));
    expect(idsOf(await listed(""))).toEqual(ids);
    const client = createClient({ url: worker.url, key: tokenOf("reviewer") });
    expect(idsOf(await Array.fromAsync(client.approvals()))).toEqual(ids);
    const env = { MARGINGATE_URL: worker.url, MARGINGATE_KEY: tokenOf("reviewer") };
    expect((await worker.project.run(["approvals"], { env })).stdout.match(/^\w+\.\w{32}/gm)).toEqual(ids);
    await worker.ok("reviewer", `POST /approvals/${ids[0]}/approve`);
    await worker.ok("reviewer", `POST /approvals/${ids[10]}/deny`);
    expect(idsOf(await listed("state=all&limit=2"))).toEqual(ids.toReversed());
    expect(idsOf(await listed("state=closed&limit=1"))).toEqual([ids[10], ids[0]]);
    expect(idsOf(await listed("state=approved"))).toEqual([ids[0]]);
    expect(idsOf(await listed("gate=wide&limit=1"))).toEqual([ids[3], ids[6], ids[9]]);
    expect((await worker.call("reviewer", "GET /approvals?cursor=x")).body.field).toBe("cursor");
  });

  test("a confined key finds its own among 6,000 of another doer's, opened in one millisecond", async () => {
    const before = await open("busy", "b");
    const copied = await open("busy", "a");
    await (await approvalStorage(worker, "busy")).exec(
      `WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < 5999)
       INSERT INTO approvals (id, key, call, waiting, due, record)
       SELECT id || n, 'other', call, waiting, due, json_set(record, '$.id', id || n) FROM approvals, copy WHERE id = ?`,
      copied,
    );
    const after = await open("busy", "b");
    expect(idsOf(await listed("", "only-b"))).toEqual([before, after]);
    expect(idsOf(await listed("state=all", "only-b"))).toEqual([after, before]);
    const all = idsOf(await listed("gate=busy&limit=500"));
    expect([all.length, new Set(all).size]).toEqual([6002, 6002]);
  });

  test("an object that starts with work overdue sets its alarm for it", async () => {
    const id = await open("long", "a", "a secret");
    const overdue = "UPDATE approvals SET due = 1, record = json_set(record, '$.expiresAt', 1) WHERE id = ?";
    await (await approvalStorage(worker, "long")).exec(overdue, id);
    await worker.restart();
    const isGone = async () => (await worker.call("reviewer", `GET /approvals/${id}`)).status === 404;
    expect(await eventually(isGone)).toBe(true);
  });
});

test("made-up doers do not push out the counts of a calibrated doer, or of a busy one", async () => {
  const send = (doer) => worker.check(scoreCheck(0.5, { gate: "crowded", doer }));
  const counts = async () => {
    const { doers } = await worker.ok("admin", "GET /admin/gates/crowded");
    const checks = doers.map(({ doer, verdicts }) => [doer, Object.values(verdicts).reduce((a, b) => a + b)]);
    return Object.fromEntries(checks);
  };
  for (const doer of ["calibrated", "busy", "busy", "busy"]) await send(doer);
  await counts();
  await inFlight(Array.from({ length: 1100 }), (_, n) => send(`made-up-${n}`), 32);
  await counts();
  await send("newcomer");
  const kept = await counts();
  expect(kept).toMatchObject({ calibrated: 1, busy: 3, newcomer: 1 });
  expect(Object.keys(kept)).toHaveLength(1000);
});

test("pages of large decisions stay small over many shards", async () => {
  const request = scoreCheck(0.5, { gate: "wide", doer: "large", context: { text: "x".repeat(60_000) } });
  const ids = idsOf(await inFlight(Array.from({ length: 100 }), (_, n) => checkFrom(worker, REGIONS[n % 9], request)));
  const first = await worker.ok("admin", "GET /admin/gates/wide/decisions?doer=large&limit=1000");
  expect(JSON.stringify(first).length).toBeLessThan(3 * MB);
  const all = await allPages(worker, "wide", "doer=large&order=oldest&limit=1000");
  expect(idsOf(all).sort()).toEqual(ids.sort());
  expect(all.map(({ at }) => at)).toEqual(all.map(({ at }) => at).sort());
});

test("a sample of tasks that are too long is refused, and a few of them can still be drawn", async () => {
  const [group, callId] = [`${"g".repeat(240)}0`, "c".repeat(240)];
  const { id } = await checkFrom(worker, "oc", scoreCheck(0.5, { gate: "long", doer: "grouped", group, callId }));
  const entries = 150_000;
  await copyEntry(
    worker,
    id,
    entries,
    "'$.group', rtrim(head ->> 'group', '0') || (n % 150), '$.callId', (head ->> 'callId') || n",
  );
  const draw = (size) => worker.call("admin", "POST /admin/gates/long/samples", { size, doer: "grouped" });
  expect(await draw(1000)).toMatchObject({ status: 400, body: { code: "LimitExceeded", field: "size" } });
  expect((await draw(2)).body).toMatchObject({ tasks: 2, count: expect.closeTo((2 * entries) / 150, -1) });
});
