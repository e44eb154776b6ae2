import { tool as langchainTool } from "@langchain/core/tools";
import {
  Command,
  entrypoint,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
  task,
} from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { RunContext, RunState } from "@openai/agents";
import {
  tool as aiTool,
  convertToModelMessages,
  generateText,
  readUIMessageStream,
  stepCountIs,
  streamText,
  validateUIMessages,
} from "ai";
import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { gateTools } from "../../client/adapters/ai.ts";
import { gateTools as gateLangchain } from "../../client/adapters/langchain.ts";
import { gatedTool } from "../../client/adapters/openai-agents.ts";
import * as ai from "./agents/ai.ts";
import { callsMessage, newThread, toldIn } from "./agents/langchain.ts";
import { agentWith, runner, toldTo } from "./agents/openai-agents.ts";
import { keyedSchema, rigFor, schema } from "./agents/rig.ts";
import { fillCall, serveTank } from "./served.ts";
import { DECLINED, PENDING, USED } from "./tank.ts";

// The ways in which a harness stores, changes and resumes a paused run.

const served = serveTank({
  "gates/any/gate.ts": `
import { defineRuleGate } from "margingate";
export default defineRuleGate({ rules: [{ name: "ask", verdict: "ASK", message: "Ask.", fires: () => true }] });`,
});
const rig = (world = { night: true }) => rigFor({ url: served.url, world });
const numbered = (litres) => ({ id: "call_0", args: { litres } });

/** Approves the last that was opened, and gives the arguments that its approver saw. */
async function approveLast({ approvals }) {
  const { action } = await served.approval(approvals.at(-1));
  await served.answer(approvals.at(-1), "approve");
  return action.args;
}

describe("ai", () => {
  const asked = [{ role: "user", content: "Fill the tank." }];
  const quiet = { stopWhen: stepCountIs(9), telemetry: { isEnabled: false } };
  const generate = (gated, turns, messages) =>
    generateText({ model: ai.scripted(turns), messages, ...quiet, ...gated });
  function gatedFill(inputSchema) {
    const { fill, record, options } = rig();
    return { record, gated: gateTools({ fill: aiTool({ inputSchema, execute: fill }) }, options) };
  }

  test("a streamed call resumes from the messages that a browser sends back", async () => {
    const { gated, record } = gatedFill(keyedSchema);
    const finish = { type: "finish", finishReason: { unified: "tool-calls" }, usage: ai.usage };
    const stream = convertArrayToReadableStream([ai.callPart(numbered(1)), finish]);
    const result = streamText({
      model: new MockLanguageModelV4({ doStream: { stream } }),
      messages: asked,
      ...quiet,
      ...gated,
    });
    const shown = (await Array.fromAsync(readUIMessageStream({ stream: result.toUIMessageStream() }))).at(-1);
    const args = await approveLast(record);
    const parts = shown.parts.map((part) =>
      part.approval ? { ...part, state: "approval-responded", approval: { ...part.approval, approved: true } } : part,
    );
    const sent = JSON.parse(JSON.stringify([{ ...shown, id: "1", parts }]));
    const messages = await convertToModelMessages(await validateUIMessages({ messages: sent, tools: gated.tools }));
    const model = ai.scripted([]);
    await generateText({ model, messages: [...asked, ...messages], ...quiet, ...gated });
    expect(record).toMatchObject({ executions: [args], approvals: [expect.any(String)] });
    expect(JSON.stringify(model.doGenerateCalls)).not.toContain("margingate");
  });

  test("a streamed call that is checked twice has one turn", async () => {
    const { fill, record, options } = rig({});
    const ids = [];
    using now = vi.spyOn(Date, "now");
    const gated = gateTools(
      { fill: aiTool({ inputSchema: schema, execute: fill }) },
      { ...options, onDecision: ({ id }) => ids.push(id) },
    );
    const finish = { type: "finish", finishReason: { unified: "tool-calls" }, usage: ai.usage };
    const stream = convertArrayToReadableStream([ai.callPart(numbered(1)), finish]);
    const model = new MockLanguageModelV4({ doStream: { stream } });
    const onToolExecutionStart = () => now.mockReturnValue(Date.now() + 11_000);
    await streamText({
      model,
      messages: asked,
      telemetry: quiet.telemetry,
      onToolExecutionStart,
      ...gated,
    }).consumeStream();
    const turns = await Promise.all(
      ids.map(async (id) => (await served.ok("admin", `GET /admin/gates/tank/decisions/${id}`)).turn),
    );
    expect([record.executions.length, turns]).toEqual([1, [expect.any(String), turns[0]]]);
  });

  test("runs whose prepareStep gives the very same messages are two conversations", async () => {
    const { gated, record } = gatedFill(schema);
    const settings = { ...gated, prepareStep: () => ({ messages: asked }) };
    await generate(settings, [[numbered(2)]], asked);
    await approveLast(record);
    await generate(settings, [[numbered(2)]], asked);
    expect([record.executions, record.approvals.length]).toEqual([[], 2]);
  });

  test("two runs from the very same messages are two conversations", async () => {
    const { gated, record } = gatedFill(schema);
    await Promise.all([1, 2].map(() => generate(gated, [[numbered(2)]], asked)));
    expect(new Set(record.approvals).size).toBe(2);
  });

  test.each([
    ["runs if only its approval has that id and context", 1, [{ litres: 31 }]],
    ["does not run if another conversation's has too", 2, []],
  ])("if the request's reason is dropped, a call %s", async (_, conversations, executions) => {
    const { gated, record } = gatedFill(schema);
    let responseMessages;
    for (let made = 0; made < conversations; made++)
      ({ responseMessages } = await generate(gated, [[numbered(30 + conversations)]], asked));
    await approveLast(record);
    const stored = JSON.parse(
      JSON.stringify(responseMessages, (name, value) => (name === "reason" ? undefined : value)),
    );
    await generate(gated, [], ai.approved([...asked, ...stored]));
    expect(record.executions).toEqual(executions);
  });

  test("the model gets the tool's own schema, and nested defaults are kept", async () => {
    const inputSchema = schema.extend({ pin: z.string().optional(), notes: z.array(keyedSchema).optional() });
    const plain = ai.scripted([]);
    const model = ai.scripted([[{ id: "call_0", args: { litres: 4, notes: [{ litres: 1 }] } }]]);
    const { fill, record, options } = rig();
    const tools = { fill: aiTool({ inputSchema, execute: fill }) };
    const gated = gateTools(tools, { ...options, gate: options.gate.client.gate("any"), context: undefined });
    await generateText({ model: plain, messages: asked, ...quiet, tools });
    const { responseMessages } = await generateText({ model, messages: asked, ...quiet, ...gated });
    const shown = (model) => JSON.stringify(model.doGenerateCalls[0].tools).replace(/"default":"[^"]+"/, "");
    expect(shown(model)).toBe(shown(plain));
    expect(gated.tools.fill.inputSchema.parse({ litres: 4 })).toEqual({ litres: 4 });
    const args = await approveLast(record);
    await generate(gated, [], ai.approved([...asked, ...responseMessages]));
    expect([record.executions, args.notes]).toEqual([[args], [{ litres: 1, pin: expect.any(String) }]]);
  });
});

describe("openai-agents", () => {
  async function paused(call, parameters) {
    const { fill, record, options } = rig();
    const agent = agentWith(gatedTool({ name: "fill", description: "", parameters, execute: fill }, options), [[call]]);
    const { state } = await runner.run(agent, "Fill the tank.");
    return { agent, record, state };
  }

  test.each([
    ["merge", numbered(5), keyedSchema],
    ["replace", fillCall(5), schema],
  ])("a call resumes with a context of the harness's own: %s", async (contextStrategy, call, parameters) => {
    const { agent, record, state } = await paused(call, parameters);
    const args = await approveLast(record);
    const resumed = await RunState.fromStringWithContext(agent, `${state}`, new RunContext({}), { contextStrategy });
    resumed.approve(resumed.getInterruptions()[0]);
    await runner.run(agent, resumed);
    expect([record.executions, toldTo(agent)]).toEqual([[args], ["filled"]]);
  });

  test("a call that is resumed with no answer given goes by the gate's", async () => {
    const { agent, record, state } = await paused(numbered(6), keyedSchema);
    const again = await runner.run(agent, await RunState.fromString(agent, `${state}`));
    expect([again.interruptions.length, record.approvals.length]).toEqual([1, 1]);
    const args = await approveLast(record);
    await runner.run(agent, await RunState.fromString(agent, `${again.state}`));
    expect(record).toMatchObject({ executions: [args], approvals: [expect.any(String)] });
  });

  test.each([true, false])("a default that another library's schema generates runs; answered: %s", async (answered) => {
    const { validate, jsonSchema } = keyedSchema["~standard"];
    const { agent, record, state } = await paused(numbered(6), {
      "~standard": { version: 1, vendor: "other", validate, jsonSchema },
    });
    const args = await approveLast(record);
    const resumed = await RunState.fromString(agent, `${state}`);
    if (answered) resumed.approve(resumed.getInterruptions()[0]);
    await runner.run(agent, resumed);
    expect(record).toMatchObject({ executions: [args], approvals: [expect.any(String)] });
  });

  test("a field's schema is not troubled by values that the model never gave", async () => {
    const parameters = schema.extend({ pin: z.preprocess((pin) => pin.trim(), z.string()) });
    const { record } = await paused({ id: "call_0", args: { litres: 6, pin: " 12 " } }, parameters);
    expect(await approveLast(record)).toEqual({ litres: 6, pin: "12" });
  });

  test("a nested default does not make a repeat of a denied call a new question", async () => {
    const { fill, record, options } = rig();
    const parameters = z.object({ first: keyedSchema, rest: z.array(keyedSchema) });
    const anyGate = { ...options, gate: options.gate.client.gate("any"), context: undefined };
    const tool = gatedTool({ name: "fill", description: "", parameters, execute: fill }, anyGate);
    const args = { first: { litres: 1 }, rest: [{ litres: 2 }] };
    const agent = agentWith(tool, [[{ id: "call_0", args }], [{ id: "call_1", args }]]);
    const { state, interruptions } = await runner.run(agent, "Fill the tank.");
    await served.answer(record.approvals[0], "deny");
    state.approve(interruptions[0]);
    await runner.run(agent, state);
    expect([record.approvals.length, toldTo(agent)]).toEqual([1, [DECLINED, DECLINED]]);
  });

  test("what the model gave is never replaced by what was noted", async () => {
    const { agent, record, state } = await paused(numbered(7), keyedSchema);
    await approveLast(record);
    const edited = await RunState.fromString(agent, `${state}`.replaceAll('{\\"litres\\":7}', '{\\"litres\\":8}'));
    edited.approve(edited.getInterruptions()[0]);
    await runner.run(agent, edited);
    expect([record.executions, (await approveLast(record)).litres]).toEqual([[], 8]);
  });
});

describe("langchain", () => {
  const graphOf = (node, checkpointer = undefined) =>
    new StateGraph(MessagesAnnotation).addNode("tools", node).addEdge(START, "tools").compile({ checkpointer });
  const calling = (call) => ({ messages: [callsMessage([call])] });
  function gatedFill(fields, world = undefined) {
    const { fill, record, options } = rig(world);
    return { record, tools: gateLangchain([langchainTool(fill, { name: "fill", ...fields })], options) };
  }

  test.each([
    ["a node", (node) => node],
    ["a subgraph", graphOf],
  ])("a default generated in %s stays through several resumes", async (_, wrap) => {
    const { tools, record } = gatedFill({ schema: keyedSchema });
    const [graph, thread] = [graphOf(wrap(new ToolNode(tools)), new MemorySaver()), newThread()];
    await graph.invoke(calling(numbered(9)), thread);
    for (const input of [null, new Command({ resume: "now" }), null]) await graph.invoke(input, thread);
    const args = await approveLast(record);
    await graph.invoke(new Command({ resume: "now" }), thread);
    expect(record).toMatchObject({ executions: [args], approvals: [expect.any(String)] });
  });

  test("with the functional API, each task's call is its own", async () => {
    const { tools, record } = gatedFill({ schema: keyedSchema });
    const callTool = task("call", (call) => tools[0].invoke({ ...call, name: "fill", type: "tool_call" }));
    const agent = entrypoint({ name: "agent", checkpointer: new MemorySaver() }, async () => {
      for (const _ of [1, 2]) await callTool(numbered(10));
    });
    const thread = newThread();
    await agent.invoke({}, thread);
    const approved = [];
    for (const _ of [1, 2]) {
      approved.push(await approveLast(record));
      await agent.invoke(new Command({ resume: "now" }), thread);
    }
    expect([record.executions, record.approvals.length]).toEqual([approved, 2]);
  });

  const forks = {
    "its state is updated": (graph, thread) => graph.updateState(thread, { messages: [] }, START),
    "it is resumed from a named checkpoint": async (graph, thread) => (await graph.getState(thread)).config,
  };
  describe.each(Object.entries(forks))("when %s", (_, fork) => {
    async function answered(act, schema) {
      const world = { night: true };
      const { tools, record } = gatedFill({ schema }, world);
      const [graph, thread] = [graphOf(new ToolNode(tools), new MemorySaver()), newThread()];
      await graph.invoke(calling(numbered(11)), thread);
      const { action } = await served.approval(record.approvals[0]);
      await served.answer(record.approvals[0], act);
      world.night = act === "approve";
      const { messages } = await graph.invoke(null, await fork(graph, thread));
      return { ...record, args: action.args, told: toldIn(messages) };
    }

    test.each([schema, keyedSchema])("an approval still holds: %#", async (schema) => {
      const { executions, approvals, args } = await answered("approve", schema);
      expect([executions, approvals.length]).toEqual([[args], 1]);
    });

    test.each([schema, keyedSchema])("so does a denial, though the gate would pass the call: %#", async (schema) => {
      expect(await answered("deny", schema)).toMatchObject({ executions: [], told: [DECLINED] });
    });

    test("a call that is pending still waits, though the gate would pass it", async () => {
      const world = { night: true };
      const { tools, record } = gatedFill({ schema }, world);
      const [graph, thread] = [graphOf(new ToolNode(tools), new MemorySaver()), newThread()];
      await graph.invoke(calling(fillCall(11)), thread);
      world.night = false;
      const { __interrupt__ } = await graph.invoke(null, await fork(graph, thread));
      expect([record.executions, __interrupt__?.length]).toEqual([[], 1]);
    });
  });

  test.each([
    ["the gate still asks", true, () => "tools"],
    ["the gate would pass it", false, () => "tools"],
    ["it was sent alone", false, ({ messages }) => new Send("tools", { lg_tool_call: messages[0].tool_calls[0] })],
  ])("a call that has run is not run again by a replay, though %s", async (_, night, route) => {
    const world = { night: true };
    const { tools, record } = gatedFill({ schema }, world);
    const graph = new StateGraph(MessagesAnnotation)
      .addNode("tools", new ToolNode(tools))
      .addConditionalEdges(START, route)
      .compile({ checkpointer: new MemorySaver() });
    const thread = newThread();
    await graph.invoke(calling(fillCall(13)), thread);
    const { config } = await graph.getState(thread);
    await approveLast(record);
    await graph.invoke(null, thread);
    world.night = night;
    const { messages } = await graph.invoke(null, config);
    expect([record.executions.length, record.approvals.length, toldIn(messages)]).toEqual([1, 1, [USED]]);
  });

  test.each([
    ["a graph", (tools, input) => graphOf(new ToolNode(tools)).invoke(input)],
    ["a ToolNode", (tools, input) => new ToolNode(tools).invoke(input)],
    ["the tool", async ([tool], { messages }) => ({ messages: [await tool.invoke(messages[0].tool_calls[0])] })],
  ])("with no checkpointer, a call that is given to %s again runs on its approval", async (_, invoke) => {
    const { tools, record } = gatedFill({ schema });
    const told = async (input) => toldIn((await invoke(tools, input)).messages);
    const input = calling(fillCall(14));
    expect(await told(input)).toEqual([PENDING]);
    await approveLast(record);
    expect([await told(calling(fillCall(14))), await told(input), await told(input)]).toEqual([
      [PENDING],
      ["filled"],
      [USED],
    ]);
  });

  test("a call that is made again in place of a resume takes its approval", async () => {
    const { tools, record } = gatedFill({ schema });
    const [graph, thread] = [graphOf(new ToolNode(tools), new MemorySaver()), newThread()];
    await graph.invoke(calling(fillCall(12)), thread);
    await approveLast(record);
    await graph.invoke(calling(fillCall(12)), thread);
    expect(record).toMatchObject({ executions: [{ litres: 12 }], approvals: [expect.any(String)] });
  });
});
