import { expect, onTestFinished, test } from "vitest";
import { buildWorker } from "../../cli/bundle/worker.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { deployScored, ENTRY } from "../../testkit/operations/rig.ts";
import { yardState } from "../../testkit/yard.ts";
import { YARD_SOURCE } from "../../testkit/yard-worker.ts";

// workerd has no jurisdictions. The rig gives each its own objects, as Cloudflare does.

const BUDGETED = `import { defineRuleGate } from "margingate";
export default defineRuleGate({ budgets: [{ name: "calls", limit: 1, windowMs: 1e9, verdict: "REJECT" }] });`;

async function deployIn(jurisdiction, files = {}) {
  const settings = (name) => ({ bindings: { MARGINGATE_JURISDICTION: name } });
  const worker = await deployScored([], {
    files: { "gates/pay/gate.ts": BUDGETED, ...files },
    ...settings(jurisdiction),
  });
  onTestFinished(() => worker.stop());
  const check = (gate = "pay") => worker.check({ gate, candidates: [{ name: "pay" }] });
  return { ...worker, check, moveTo: (name) => worker.restart(settings(name)) };
}

const refused = (why) => ({ decision: "ASK", evaluation: { error: expect.stringContaining(why) } });
const MOVED = refused("set MARGINGATE_JURISDICTION back");

test("with a jurisdiction, every object that holds a gate's data is in it", async () => {
  const worker = await deployIn("eu", { "gates/yard/gate.ts": YARD_SOURCE });
  expect((await worker.check()).decision).toBe("PASS");
  await worker.ok("harness", "PUT /gates/yard/sessions/s", { actors: ["north"], state: yardState() });
  const { bytes, jurisdictions } = await worker.rig();
  // These are only asked whether the worker began elsewhere.
  expect(
    Object.keys(bytes)
      .filter((object) => !object.includes(" eu:"))
      .sort(),
  ).toEqual(["GATES /halts", "GATES pay"]);
  expect(jurisdictions).toEqual({ GATES: "eu", LEDGER: "eu", SESSIONS: "eu", APPROVALS: "eu" });
  await worker.moveTo("europe");
  expect(await worker.check()).toMatchObject(refused("must be one of eu"));
});

test("with a jurisdiction, no artefact goes to KV", async () => {
  const worker = await deployScored(["scored"], { bindings: { MARGINGATE_JURISDICTION: "eu" } });
  onTestFinished(() => worker.stop());
  expect(await worker.check(scoreCheck(0.9))).toMatchObject({ decision: "PASS", status: "VALID" });
  expect((await worker.rig()).counts).not.toHaveProperty(["ARTEFACTS calls"]);
});

test.each([
  ["", "eu"],
  ["eu", ""],
  ["eu", "us"],
])(
  "a worker that began in %j passes nothing and takes no halt in %j, until it is put back",
  { tags: ["long"] },
  async (began, moved) => {
    const worker = await deployIn(began);
    expect((await worker.check()).decision).toBe("PASS");
    worker.project.write("gates/later/gate.ts", BUDGETED);
    await buildWorker(worker.project.dir, { entry: ENTRY });
    await worker.moveTo(moved);
    expect([await worker.check(), await worker.check("later")]).toMatchObject([MOVED, MOVED]);
    const halt = await worker.call("admin", "POST /admin/halt", { reason: "a test" });
    expect(halt.body).toMatchObject({ status: 503, detail: expect.stringContaining("JURISDICTION back") });
    // It asks its shard whether the first check was recorded, and would give the amount back if another shard answered.
    await worker.advanceClock(6000);
    await worker.ringAlarm("APPROVALS", began ? `${began}:pay` : "pay", 0);
    await worker.moveTo(began);
    expect([(await worker.check()).decision, (await worker.check("later")).decision]).toEqual([
      "REJECT_BUDGET",
      "PASS",
    ]);
  },
);

test("a halt before any check fixes the jurisdiction too", async () => {
  const worker = await deployIn("");
  await worker.ok("admin", "POST /admin/halt", { reason: "a test" });
  await worker.moveTo("eu");
  expect(await worker.check()).toMatchObject(MOVED);
});
