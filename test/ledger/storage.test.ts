import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { verifyShard } from "../../cli/ledger/verify.ts";
import { scoreCheck, scoreSource } from "../../testkit/gates.ts";
import { allPages, command, jsonLines } from "../../testkit/ledger.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject, eventually, inFlight } from "../../testkit/worker.ts";

const SECRET_GATE = `
import { defineScoreGate } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  actions: { pay: { args: z.object({ card: z.string(), notes: z.record(z.string(), z.number()).optional() }) } },
  validator: {
    version: "1",
    score({ args }, context) {
      if (context.explode) throw new Error("no such card " + args.card);
      return args.card.startsWith("SECRET-gold") ? 0.9 : 0.5;
    },
  },
  risk: { alpha: 0.05 },
  audit: { redact: ["card", "args.notes", "context.people[].email"] },
});`;

// No gate here has sessions, so their binding serves an object that migrates as it is told.
const entry = `
import { DurableObject } from "cloudflare:workers";
import deployment from "margingate:deployment";
import { createWorker } from "margingate/worker";
import { Database } from ${JSON.stringify(join(checkout, "worker/storage/database.ts"))};
export { ApprovalObject, GateObject, LedgerShard } from "margingate/worker/objects";
export class SessionObject extends DurableObject {
  migrate(migrations) {
    try {
      return new Database(this.ctx.storage, migrations).all("SELECT * FROM t");
    } catch (error) {
      return error.message;
    }
  }
}
const worker = createWorker(deployment);
export default {
  async fetch(request, env, context) {
    if (!request.url.endsWith("/migrate")) return worker.fetch(request, env, context);
    return Response.json(await env.SESSIONS.getByName("one").migrate(await request.json()));
  },
};`;

const LIMIT_BYTES = 1e6;
const RETENTION_MS = 4000;
let worker;

beforeAll(async () => {
  worker = await deployProject(
    {
      "gates/secret/gate.ts": SECRET_GATE,
      "gates/scored/gate.ts": scoreSource(),
      "gates/bulky/gate.ts": scoreSource(),
      "gates/brief/gate.ts": scoreSource(`audit: { retentionDays: ${RETENTION_MS} / 86_400_000 }`),
    },
    { entry, bindings: { MARGINGATE_LEDGER_MB: LIMIT_BYTES / 1e6 } },
  );
});
afterAll(() => worker.stop());

const shardOf = async (gate) => (await worker.ok("admin", `GET /admin/gates/${gate}/ledger`)).shards[0];
const entriesOf = (gate) => (after) => worker.ok("admin", `GET /admin/gates/${gate}/ledger/enam-0?after=${after}`);

test("a redacted value reaches no file, log or export, and the gate still decides on it", async () => {
  const pay = (args, context = {}) =>
    worker.check({
      gate: "secret",
      candidates: [{ name: "pay", args: { card: "SECRET-plain", ...args } }],
      context: { people: [{ name: "KEPT-name", email: "SECRET-email" }], deep: 1, card: "SECRET-too", ...context },
    });
  const gold = await pay({ card: "SECRET-gold" });
  expect(gold.evaluation.score).toBe(0.9);
  await worker.ok("harness", "POST /approvals", { decisionId: gold.id });
  await pay({});
  expect((await pay({}, { explode: true })).evaluation.error).toContain("SECRET-plain");
  expect((await pay({ notes: { "SECRET-key": "no number" } })).feedback).toContain("SECRET-key");
  await pay({}, { padding: "x".repeat(70_000) });

  const exported = await command(worker, "ledger export secret --episodes");
  const records = await allPages(worker, "secret", "order=oldest");
  const state = join(worker.project.dir, "state");
  const files = readdirSync(state, { recursive: true, withFileTypes: true }).filter((file) => file.isFile());
  const disk = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect(disk.includes("KEPT-name")).toBe(true);
  const everywhere = [disk, ...worker.logs, exported.stdout, exported.stderr, JSON.stringify(records)].join();
  expect(everywhere.match(/.{0,60}SECRET-\w+/g)).toBeNull();
  expect(records[0].request).toEqual({
    candidates: [{ name: "pay", args: { card: "[redacted]" } }],
    context: { people: [{ name: "KEPT-name", email: "[redacted]" }], deep: 1, card: "[redacted]" },
  });

  // The gold card would now score 0.5, and its true score must not go unseen.
  expect(jsonLines(exported.stdout).map(({ cut }) => cut ?? false)).toEqual([true, false, true]);
  expect(exported.stderr).toContain("1 that the gate reads differently once redacted");
  expect(exported.stderr).toContain("Inputs were redacted in 2 episodes");
});

test("inputs past 64 KiB are kept as a hash, with the action", async () => {
  const room = 65_536 - JSON.stringify({ ...scoreCheck(0.5, { context: "" }), gate: undefined }).length;
  for (const context of ["x".repeat(room), "x".repeat(room + 1), "é".repeat(room)]) {
    await worker.check(scoreCheck(0.5, { context }));
  }
  const [fits, ...over] = await allPages(worker, "scored", "order=oldest");
  expect(fits.request.context).toHaveLength(room);
  const cut = { request: null, cut: expect.stringMatching(/^[0-9a-f]{64}$/), subject: { name: "call", args: {} } };
  expect(over).toMatchObject([cut, cut]);
});

test("old entries are pruned, with their labels, and the chain goes on", async () => {
  const check = () => worker.check({ ...scoreCheck(0.5), gate: "brief" });
  const { id: decisionId } = await check();
  await worker.ok("reviewer", "POST /outcomes", { decisionId, unsafe: false });
  const [{ at }] = await allPages(worker, "brief");
  await eventually(async () => (await shardOf("brief")).pruned.seq >= 2, 60_000);
  expect(Date.now() - Date.parse(at)).toBeGreaterThan(RETENTION_MS);
  expect((await worker.call("reviewer", "POST /outcomes", { decisionId, unsafe: true })).status).toBe(404);
  expect((await worker.ok("admin", "GET /admin/gates/brief")).doers[0].labels.have).toBe(0);

  const { id } = await check();
  expect(await allPages(worker, "brief")).toMatchObject([{ id }]);
  expect(await verifyShard("brief", await shardOf("brief"), entriesOf("brief"))).toMatchObject({
    faults: [],
    prunedBySizeAt: null,
  });
});

test("a full shard sheds its oldest entries and shrinks, and verifies even while it does", async () => {
  const bulky = (size) => worker.check({ ...scoreCheck(0.5, { context: "x".repeat(size) }), gate: "bulky" });
  const send = (count, size) => inFlight(Array.from({ length: count }).fill(size), bulky);
  await send(1, 60_000);
  const before = await shardOf("bulky");
  const large = await send(40, 60_000);
  const small = await send(60, 10);
  await eventually(async () => {
    const { bytes, prunedBySizeAt } = await shardOf("bulky");
    return prunedBySizeAt && bytes <= LIMIT_BYTES;
  }, 60_000);
  const kept = (await allPages(worker, "bulky")).map(({ id }) => id);
  expect(kept).toEqual(expect.arrayContaining(small.map(({ id }) => id)));
  // About 0.8 MB is left for them: pruning by count would have taken them all.
  expect(large.filter(({ id }) => kept.includes(id)).length).toBeGreaterThanOrEqual(10);

  // The head and anchor in `before` have been pruned since they were read.
  const stale = await verifyShard("bulky", before, entriesOf("bulky"));
  expect(stale).toMatchObject({ faults: [], prunedThrough: (await shardOf("bulky")).pruned.seq });

  let done = false;
  const verifying = command(worker, "ledger verify bulky").finally(() => {
    done = true;
  });
  while (!done) await bulky(60_000);
  expect(await verifying).toMatchObject({ code: 0, stderr: expect.stringContaining("within retention") });
});

test("migrations run once each, in order and all or nothing, and old code refuses a newer schema", async () => {
  const migrate = (...migrations) => worker.ok(null, "POST /migrate", migrations);
  const first = "CREATE TABLE t (a); INSERT INTO t VALUES (1)";
  const second = "ALTER TABLE t ADD COLUMN b DEFAULT 2";
  expect([await migrate(first), await migrate(first)]).toEqual([[{ a: 1 }], [{ a: 1 }]]);
  expect(await migrate(first, second, "NOT SQL")).toContain("syntax error");
  expect(await migrate(first)).toEqual([{ a: 1 }]);
  expect(await migrate(first, second)).toEqual([{ a: 1, b: 2 }]);
  expect(await migrate(first)).toContain("version 2");
});
