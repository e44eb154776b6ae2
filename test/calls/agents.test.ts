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
  function managerOf(parameters, options) {
    const [ran, approvals] = [[], []];
    const execute = (_, { toolInput }) => ran.push(toolInput.customer);
    const tool = gatedTool(
      { name: "fill", description: "", parameters, execute },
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
