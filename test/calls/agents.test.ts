import { setTimeout as sleep } from "node:timers/promises";
import { Agent, RunState } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { tool as aiTool, generateText, stepCountIs } from "ai";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { gateTools } from "../../client/adapters/ai.ts";
import { gatedTool } from "../../client/adapters/openai-agents.ts";
import { scripted } from "../client/agents/ai.ts";
import { agentWith, runner } from "../client/agents/openai-agents.ts";
import { keyedSchema, schema } from "../client/agents/rig.ts";
import { serveGates } from "./served.ts";

// Providers that number each message's calls, under the real frameworks.

const served = serveGates();
const CALL = { id: "call_0", args: { litres: 5 } };

describe("two parallel OpenAI agents that send call_0 with equal arguments", () => {
  /** Each helper serves the customer whom the manager names. */
  function managerOf(parameters, options, more = {}) {
    const [ran, approvals] = [[], []];
    const execute = (_, { toolInput }) => ran.push(toolInput.customer);
    const tool = gatedTool(
      { name: "fill", description: "", parameters, execute, ...more },
      { onApproval: (approval) => approvals.push(approval), ...options },
    );
    const customers = ["Ann", "Bob"];
    const asTool = { toolDescription: "", parameters: z.object({ customer: z.string() }) };
    const tools = customers.map((name) =>
      agentWith(tool, [[CALL]])
        .clone({ name })
        .asTool(asTool),
    );
    const starts = customers.map((customer) => functionCall(customer, { customer }, { callId: customer }));
    const model = new ScriptedModel([starts, [assistantMessage("done")]]);
    return { ran, approvals, agent: new Agent({ name: "manager", tools, model }) };
  }

  test.each([
    ["Ann", schema],
    ["Bob", schema],
    ["Ann", keyedSchema],
    ["Bob", keyedSchema],
  ])("are two approvals, and the tool runs for %s, who was approved: %#", async (customer, parameters) => {
    const context = ({ runtime }) => ({ ...runtime.toolInput, ask: true });
    const { ran, approvals, agent } = managerOf(parameters, { gate: served.client().gate("desk"), context });
    const paused = await runner.run(agent, "Fill the tanks.");
    const shown = await Promise.all(approvals.map(served.approval));
    expect(shown.map(({ context }) => context.customer).sort()).toEqual(["Ann", "Bob"]);
    await served.answer(
      shown.find(({ context }) => context.customer === customer),
      "approve",
    );
    const state = await RunState.fromString(agent, `${paused.state}`);
    for (const interruption of state.getInterruptions()) state.approve(interruption);
    await runner.run(agent, state);
    expect([ran, new Set(approvals.map(({ id }) => id)).size]).toEqual([[customer], 2]);
  });

  test("are two approvals too where the tool's own needsApproval paused them first", async () => {
    const context = async ({ runtime: { toolInput } }) =>
      sleep(toolInput.customer === "Bob" ? 200 : 0, { ...toolInput, ask: true });
    const { ran, approvals, agent } = managerOf(
      schema,
      { gate: served.client().gate("desk"), context },
      { needsApproval: true },
    );
    const { state, interruptions } = await runner.run(agent, "Fill the tanks.");
    for (const interruption of interruptions) state.approve(interruption);
    await runner.run(agent, state);
    const shown = await Promise.all(approvals.map(served.approval));
    expect([ran, shown.map(({ context }) => context.customer)]).toEqual([[], ["Ann", "Bob"]]);
  });

  test.each(["Ann", "Bob"])("do not run on each other's pass: only %s has one", async (customer) => {
    const context = ({ runtime: { toolInput } }) => ({ ask: toolInput.customer !== customer });
    const { ran, agent } = managerOf(schema, { gate: served.client().gate("desk"), context, askOn: [] });
    await runner.run(agent, "Fill the tanks.");
    expect(ran).toEqual([customer]);
  });
});

test.each([true, false])(
  "two AI SDK conversations with ids like call_0 are two groups, with pause %s",
  async (pause) => {
    async function groupsOfOne() {
      const ids = [];
      const options = { gate: served.client().gate("desk"), pause, onDecision: ({ id }) => ids.push(id) };
      const gated = gateTools({ fill: aiTool({ inputSchema: schema, execute: () => "filled" }) }, options);
      const messages = [];
      for (const content of ["Fill the tank.", "Again."]) {
        messages.push({ role: "user", content });
        const settings = { model: scripted([[CALL], [CALL]]), messages, stopWhen: stepCountIs(9), ...gated };
        const { responseMessages } = await generateText({ ...settings, telemetry: { isEnabled: false } });
        messages.push(...JSON.parse(JSON.stringify(responseMessages)));
      }
      const records = await Promise.all(ids.map((id) => served.ok("admin", `GET /admin/gates/desk/decisions/${id}`)));
      return records.map(({ group }) => group);
    }
    const [first, second] = [await groupsOfOne(), await groupsOfOne()];
    expect([first, second]).toEqual([Array(4).fill(first[0]), Array(4).fill(second[0])]);
    expect(new Set([first[0], second[0], undefined]).size).toBe(3);
  },
);

test("an AI SDK call whose response was cut off is not run again when its messages come back", async () => {
  const ran = [];
  const gated = gateTools(
    { fill: aiTool({ inputSchema: schema, execute: (args) => ran.push(args) }) },
    { gate: served.client().gate("desk") },
  );
  const generate = (turns, messages) =>
    generateText({ model: scripted(turns), messages, telemetry: { isEnabled: false }, ...gated });
  const asked = [{ role: "user", content: "Fill the tank." }];
  const { responseMessages } = await generate([[CALL]], asked);
  const cutOff = responseMessages.map(({ role, content }) => ({
    role,
    content: content.filter(({ type }) => type !== "tool-result"),
  }));
  await generate([], [...asked, ...cutOff]);
  expect(ran).toEqual([CALL.args]);
});

test("spelling out a default earns no new roll of the score", async () => {
  const [ran, scores] = [[], [0.01, 0.99]];
  const inputSchema = schema.extend({ unit: z.string().default("l") });
  const options = {
    gate: served.client().gate("scored"),
    askOn: [],
    fields: () => ({ score: scores.shift(), versions: { validator: "1" } }),
  };
  const gated = gateTools({ fill: aiTool({ inputSchema, execute: (args) => ran.push(args) }) }, options);
  const model = scripted([[CALL], [{ id: "call_1", args: { ...CALL.args, unit: "l" } }]]);
  await generateText({ model, prompt: "Fill.", stopWhen: stepCountIs(9), telemetry: { isEnabled: false }, ...gated });
  expect([ran, scores]).toEqual([[], []]);
});

test("an OpenAI tool with its own needsApproval runs once on one approval, however often its state is resumed", async () => {
  const [ran, approvals, context] = [[], [], { ask: true }];
  const tool = gatedTool(
    { name: "fill", description: "", parameters: schema, needsApproval: true, execute: (args) => ran.push(args) },
    { gate: served.client().gate("desk"), context: () => context, onApproval: (approval) => approvals.push(approval) },
  );
  const saved = `${(await runner.run(agentWith(tool, [[CALL]]), "Fill.")).state}`;
  async function runsAfterResuming() {
    const agent = agentWith(tool, []);
    const state = await RunState.fromString(agent, saved);
    for (const interruption of state.getInterruptions()) state.approve(interruption);
    await runner.run(agent, state);
    return ran.length;
  }
  await runsAfterResuming();
  context.ask = false;
  expect(await runsAfterResuming()).toBe(0);
  await served.answer(approvals[0], "approve");
  expect([await runsAfterResuming(), await runsAfterResuming(), approvals.length]).toEqual([1, 1, 1]);
});

describe("an OpenAI tool with its own needsApproval", () => {
  const fill = (execute, options, more) =>
    gatedTool(
      { name: "fill", description: "", parameters: schema, needsApproval: true, execute, ...more },
      { gate: served.client().gate("desk"), ...options },
    );
  async function resume(agent, saved) {
    const state = await RunState.fromString(agent, saved);
    for (const interruption of state.getInterruptions()) state.approve(interruption);
    await runner.run(agent, state);
  }

  test("makes identical calls in one message two approvals", async () => {
    const approvals = [];
    const tool = fill(() => "ran", { context: () => ({ ask: true }), onApproval: ({ id }) => approvals.push(id) });
    const { state } = await runner.run(agentWith(tool, [[CALL, { ...CALL, id: "call_1" }]]), "Fill.");
    await resume(agentWith(tool, []), `${state}`);
    expect(new Set(approvals).size).toBe(2);
  });

  test("does not run on another agent's approval when they are resumed in another order", async () => {
    const [ran, approvals, customers] = [[], {}, ["Ann", "Bob"]];
    const done = [assistantMessage("done")];
    let delays = { start: { Bob: 300 }, context: {} };
    const helpers = customers.map((name) => {
      const wait = { name: "wait", run: () => sleep(delays.start[name] ?? 0, { behavior: { type: "allow" } }) };
      const context = () => sleep(delays.context[name] ?? 0, { name, ask: true });
      const onApproval = (approval) => Object.assign(approvals, { [name]: approval });
      const tool = fill(() => ran.push(name), { context, onApproval }, { inputGuardrails: [wait] });
      const model = new ScriptedModel([[functionCall("fill", CALL.args, { callId: CALL.id })], done, done]);
      return new Agent({ name, tools: [tool], model }).asTool({ toolDescription: "" });
    });
    const starts = customers.map((name) => functionCall(name, { input: "Fill." }, { callId: name }));
    const agent = new Agent({ name: "manager", tools: helpers, model: new ScriptedModel([starts, done, done]) });
    const saved = `${(await runner.run(agent, "Fill the tanks.")).state}`;
    await resume(agent, saved);
    await served.answer(approvals.Bob, "approve");
    delays = { start: { Ann: 300 }, context: { Bob: 600 } };
    await resume(agent, saved);
    expect(ran).toEqual(["Bob"]);
  });
});
