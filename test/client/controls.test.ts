import { Runner, RunState, setTraceProcessors, setTracingDisabled } from "@openai/agents";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { gatedTool } from "../../client/adapters/openai-agents.ts";
import { createClient, guard } from "../../client/index.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { DEPOT, NOTE, TOLD } from "../support/depot.ts";
import { runJob } from "./agents/job.ts";
import { agentWith } from "./agents/openai-agents.ts";
import { rigFor, schema } from "./agents/rig.ts";
import { fillCall } from "./served.ts";

let worker, admin;
beforeAll(async () => {
  worker = await deployProject({ "gates/tank/gate.ts": DEPOT });
  admin = createClient({ url: worker.url, key: tokenOf("admin") });
  await admin.halt({ reason: "a drill", doer: "stopped" });
});
afterAll(() => worker?.stop());

const approvalOf = (id) => worker.ok("reviewer", `GET /approvals/${id}`);
const answer = (id, act, body = {}) => worker.ok("reviewer", `POST /approvals/${id}/${act}`, body);
const oneByOne = (...amounts) => amounts.map((litres) => [fillCall(litres)]);

test("the client halts, resumes and sets a limit", async () => {
  const scope = { gate: "tank", doer: "other" };
  expect((await admin.halt({ ...scope, reason: "why" })).halts).toHaveLength(2);
  expect((await admin.halts())[1]).toMatchObject({ ...scope, reason: "why", by: "admin" });
  expect(await admin.resume({ ...scope, reason: "over" })).toMatchObject({
    lifted: [scope],
    halts: [{ doer: "stopped" }],
  });
  const { budgets } = await admin.setBudget("tank", "litres/task", { limit: 7, reason: "dry" });
  expect(budgets[0]).toMatchObject({ limit: 7, gateLimit: 100 });
  await admin.setBudget("tank", "litres/task", { limit: null, reason: "rain" });
  expect((await admin.gates())[0].budgets[0].limit).toBe(100);
});

test("guard sends a group and metadata, and an approval holds only with the metadata that it showed", async () => {
  const gate = createClient({ url: worker.url, key: tokenOf("agent") }).gate("tank");
  const fill = guard(() => "filled", {
    ...{ gate, action: "fill", waitMs: 0, group: "order-1" },
    metadata: ({ runtime }) => ({ cwd: "/prod", user: runtime, unset: undefined }),
  });
  const as = (runtime) => fill({ litres: 1 }, { callId: "one", resumed: true, runtime });
  const { id } = (await as("kim")).details.approval;
  expect(await approvalOf(id)).toMatchObject({ group: "order-1", metadata: { cwd: "/prod", user: "kim" } });
  await answer(id, "approve");
  const other = (await as("lee")).details;
  expect([other.why, other.approval.id === id]).toEqual(["pending", false]);
  await answer(other.approval.id, "approve");
  expect(await as("lee")).toBe("filled");
});

describe.each(["ai", "openai-agents", "langchain"])("%s", (framework) => {
  const task = () => {
    const group = crypto.randomUUID();
    return (job, options = {}) => runJob(framework, { url: worker.url, options: { group, ...options }, ...job });
  };

  test("a halt and a spent budget are refusals that say so, and ask nobody", async () => {
    const run = task();
    const halted = await run({ turns: oneByOne(1) }, { doer: "stopped", runUncheckedWhenGateIsDown: true });
    expect(halted).toMatchObject({ executions: [], approvals: [], told: [expect.stringMatching(TOLD.halted)] });
    const { executions, approvals, told } = await run({ turns: oneByOne(1, 5001) });
    expect([executions, approvals, told]).toEqual([
      [{ litres: 1 }],
      [],
      ["filled", expect.stringMatching(TOLD.overBudget)],
    ]);
  });

  test("a person may approve going over a budget, and each pass counts once", async () => {
    const run = task();
    const used = async () => (await admin.gates())[0].budgets[1].used;
    const before = await used();
    const paused = await run({ turns: oneByOne(60, 70) });
    expect(await approvalOf(paused.approvals[0])).toMatchObject({ reasonCode: "BUDGET_EXHAUSTED" });
    await answer(paused.approvals[0], "approve");
    expect((await run({ saved: paused.saved })).executions).toEqual([{ litres: 70 }]);
    expect((await used()) - before).toBe(130);
  });

  test("a denial's note reaches the model, also when it makes the call anew", async () => {
    const run = task();
    const { saved, approvals } = await run({ turns: oneByOne(50) });
    await answer(approvals[0], "deny", NOTE);
    const after = await run({ saved, turns: oneByOne(50) });
    expect(after).toMatchObject({ executions: [], approvals: [], decisions: ["REJECT_DENIED", "REJECT_DENIED"] });
    expect(after.told).toEqual(Array(2).fill(expect.stringMatching(TOLD.declined)));
  });

  test("once its attempts are used up, a harmless call goes to a person", async () => {
    const run = task();
    await run({ turns: oneByOne(50, 50) }, { askOn: [] });
    const { executions, approvals } = await run({ turns: oneByOne(1) });
    expect([executions, (await approvalOf(approvals[0])).reasonCode]).toEqual([[], "ATTEMPTS_EXHAUSTED"]);
  });
});

describe("with no group given, a conversation is a task", () => {
  /** Gathers the groups that the ledger has for each run's checks. */
  function watched() {
    const ids = [];
    const recordOf = (id) => worker.ok("admin", `GET /admin/gates/tank/decisions/${id}`);
    const groups = async () => (await Promise.all(ids.splice(0).map(recordOf))).map(({ group }) => group);
    return { options: { onDecision: ({ id }) => ids.push(id) }, groups };
  }

  test.each(["ai", "langchain"])("%s: through parallel calls, later steps and a pause", async (framework) => {
    const { options, groups } = watched();
    const run = (job, conversation) => runJob(framework, { url: worker.url, options, conversation, ...job });
    const paused = await run({ turns: [[fillCall(1), fillCall(50)]] }, "first");
    await answer(paused.approvals[0], "approve");
    await run({ saved: paused.saved, turns: oneByOne(2) }, "first");
    const first = await groups();
    expect(first).toEqual(Array(4).fill(expect.any(String)));
    expect(new Set(first).size).toBe(1);
    await run({ turns: oneByOne(1) }, "second");
    expect(await groups()).toEqual([expect.not.stringContaining(first[0])]);
  });

  test("openai-agents: by its groupId, or else its trace, or else its run", async () => {
    // With no processor, no trace leaves the process.
    setTraceProcessors([]);
    setTracingDisabled(false);
    onTestFinished(() => setTracingDisabled(true));
    const { options, groups } = watched();
    const { fill, record, ...rig } = rigFor({ url: worker.url, options });
    const agent = (turns) =>
      agentWith(gatedTool({ name: "fill", description: "", parameters: schema, execute: fill }, rig.options), turns);

    const paused = await new Runner().run(agent(oneByOne(1, 50)), "Fill.");
    await answer(record.approvals[0], "approve");
    const resumed = agent([]);
    const state = await RunState.fromString(resumed, paused.state.toString());
    state.approve(state.getInterruptions()[0]);
    await new Runner().run(resumed, state);
    const traced = await groups();
    expect(traced).toEqual(Array(3).fill(traced[0]));
    expect(traced[0]).toMatch(/^trace_/);
    await new Runner({ groupId: "thread-7" }).run(agent(oneByOne(1)), "Fill.");
    await new Runner({ tracingDisabled: true }).run(agent(oneByOne(1)), "Fill.");
    expect(await groups()).toEqual(["thread-7", expect.stringMatching(/^[\da-f-]{36}$/)]);
  });

  test("a call that paused with no group still finds its denial", async () => {
    const job = { url: worker.url, conversation: "upgraded" };
    const options = { doer: "old" };
    const { saved, approvals } = await runJob("langchain", {
      ...job,
      turns: oneByOne(50),
      options: { ...options, group: () => undefined },
    });
    expect(await approvalOf(approvals[0])).not.toHaveProperty("group");
    await answer(approvals[0], "deny", NOTE);
    const { told, decisions } = await runJob("langchain", { ...job, saved, options });
    expect([told, decisions]).toEqual([[expect.stringMatching(TOLD.declined)], ["REJECT_DENIED"]]);
  });
});
