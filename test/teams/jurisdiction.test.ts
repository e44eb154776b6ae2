import { afterAll, beforeAll, expect, test } from "vitest";
import { deployScored } from "../operations/support/rig.ts";
import { scoreCheck } from "../support/gates.ts";
import { yardState } from "../support/yard.ts";
import { YARD_SOURCE } from "../support/yard-worker.ts";

// workerd has no jurisdictions. The rig gives each its own objects, as Cloudflare does.

const BUDGET = 'budgets: [{ name: "calls", limit: 1, windowMs: 1e9, verdict: "REJECT" }],';
let worker;
beforeAll(async () => {
  worker = await deployScored(["old", "new"], { more: BUDGET, files: { "gates/yard/gate.ts": YARD_SOURCE } });
});
afterAll(() => worker?.stop());

const deployIn = (jurisdiction) => worker.restart({ bindings: { MARGINGATE_JURISDICTION: jurisdiction } });
const check = (gate) => worker.check(scoreCheck(0.9, { gate }));

test("with a jurisdiction, every object is in it", async () => {
  await deployIn("eu");
  expect((await check("new")).decision).toBe("PASS");
  await worker.ok("harness", "PUT /gates/yard/sessions/s", { actors: ["north"], state: yardState() });
  const { bytes } = await worker.rig();
  const outside = Object.keys(bytes).filter((object) => !object.includes(" eu:"));
  expect([outside, (await worker.rig()).jurisdictions]).toEqual([
    ["GATES new"],
    { GATES: "eu", LEDGER: "eu", SESSIONS: "eu", APPROVALS: "eu" },
  ]);
});

test.each([
  ["old", "", "eu"],
  ["new", "eu", ""],
  ["new", "eu", "us"],
])("the gate %s began in %j, and in %j does not pass as if nothing had been spent", async (gate, began, moved) => {
  await deployIn(began);
  await check(gate);
  await worker.ok("admin", `GET /admin/gates/${gate}`);
  await deployIn(moved);
  const { decision, evaluation } = await check(gate);
  expect([decision, evaluation.error]).toEqual(["ASK", expect.stringContaining("set MARGINGATE_JURISDICTION back")]);
  await deployIn(began);
  expect((await check(gate)).decision).toBe("REJECT_BUDGET");
});

test("a jurisdiction that does not exist passes nothing", async () => {
  await deployIn("europe");
  expect(await check("new")).toMatchObject({
    decision: "ASK",
    evaluation: { error: expect.stringContaining("must be one of eu") },
  });
});
