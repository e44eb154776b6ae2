import { tool as langchainTool } from "@langchain/core/tools";
import { Command, interrupt, MemorySaver, MessagesAnnotation, Send, START, StateGraph } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { tool as agentsTool, RunState } from "@openai/agents";
import { tool as aiTool, generateText, stepCountIs, streamText } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV4 } from "ai/test";
import { beforeEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { gateTools } from "../../client/adapters/ai.ts";
import { gateTools as gateLangchain } from "../../client/adapters/langchain.ts";
import { gatedTool } from "../../client/adapters/openai-agents.ts";
import * as ai from "./agents/ai.ts";
import * as langchain from "./agents/langchain.ts";
import { callsMessage, newThread, toldIn } from "./agents/langchain.ts";
import * as agents from "./agents/openai-agents.ts";
import { agentWith, runner, toldTo } from "./agents/openai-agents.ts";
import { rigFor, schema } from "./agents/rig.ts";
import { fillCall, serveTank } from "./served.ts";
import { DECLINED, LITRES, PENDING, REJECTED } from "./tank.ts";

// What is particular to each framework. Tests marked "ungated" pin the behaviour that its adapter is built around.

const served = serveTank();
const rig = (job = {}) => rigFor({ url: served.url, ...job });
const safe = { litres: LITRES.safe };
const night = { night: true };
const doubling = z.object({ litres: z.number().overwrite((litres) => 2 * litres) });

describe("ai", () => {
  const asked = [{ role: "user", content: "Fill the tank." }];
  const generate = (settings, turns = [], messages = asked) =>
    generateText({
      model: ai.scripted(turns),
      messages,
      stopWhen: stepCountIs(9),
      telemetry: { isEnabled: false },
      ...settings,
    });
  const resume = (settings, paused) => generate(settings, [], ai.approved([...asked, ...paused.responseMessages]));

  test("ungated: an undefined approval runs the tool, and on resuming only a denial stops it", async () => {
    const { fill, record } = rig();
    const answering = (status) => ({
      tools: { fill: aiTool({ inputSchema: schema, execute: fill }) },
      toolApproval: () => status,
    });
    const paused = await generate(answering("user-approval"), [[fillCall(1)]]);
    await resume(answering("denied"), paused);
    expect(record.executions).toEqual([]);
    await resume(answering("user-approval"), paused);
    await generate(answering(undefined), [[fillCall(2)]]);
    expect(record.executions).toEqual([{ litres: 1 }, { litres: 2 }]);
  });

  test("the tools are gated even if toolApproval is left out or replaced", async () => {
    const { fill, record, options } = rig({ world: night });
    const { tools } = gateTools({ fill: aiTool({ inputSchema: schema, execute: fill }) }, options);
    for (const toolApproval of [undefined, () => "approved"]) {
      const { steps } = await generate({ tools, toolApproval }, [[fillCall(1)]]);
      expect(`${steps[0].content.find(({ type }) => type === "tool-error").error}`).toBe(PENDING);
    }
    expect(record.executions).toEqual([]);
  });

  test("a tool's own needsApproval still pauses it, and the gate is asked afterwards", async () => {
    const { fill, record, options } = rig();
    const gated = gateTools({ fill: aiTool({ inputSchema: schema, execute: fill, needsApproval: true }) }, options);
    const paused = await generate(gated, [[fillCall(LITRES.safe)]]);
    expect(record).toMatchObject({ executions: [], decisions: [] });
    await resume(gated, paused);
    expect(record).toMatchObject({ executions: [safe], decisions: ["PASS"] });
  });

  test("the gate sees the arguments after the schema has changed them", async () => {
    const { fill, record, options } = rig();
    await generate(gateTools({ fill: aiTool({ inputSchema: doubling, execute: fill }) }, options), [[fillCall(45)]]);
    expect(record).toMatchObject({ executions: [], decisions: ["REJECT_ACTION"] });
  });

  test("a pass that has waited long for its turn is checked again", async () => {
    const world = { level: 50 };
    const { fill, record, options } = rig({ world });
    const { tools, toolApproval } = gateTools({ fill: aiTool({ inputSchema: schema, execute: fill }) }, options);
    const call = { toolCallId: crypto.randomUUID(), messages: [] };
    await toolApproval.fill(safe, call);
    world.level = 150;
    using _ = vi.spyOn(Date, "now").mockReturnValue(Date.now() + 11_000);
    await expect(tools.fill.execute(safe, call)).rejects.toThrow(REJECTED);
    expect(record).toMatchObject({ executions: [], decisions: ["PASS", "REJECT_ACTION"] });
  });

  test("streamText gates a streaming tool and passes on its progress", async () => {
    const { record, options } = rig();
    const calls = [LITRES.overflowing, LITRES.safe].map(fillCall).map(ai.callPart);
    const finish = { type: "finish", finishReason: { unified: "tool-calls" }, usage: ai.usage };
    const model = new MockLanguageModelV4({ doStream: { stream: convertArrayToReadableStream([...calls, finish]) } });
    async function* execute({ litres }) {
      yield* ["filling", litres];
    }
    const gated = gateTools({ fill: aiTool({ inputSchema: schema, execute }) }, options);
    const parts = await Array.fromAsync(
      streamText({ model, messages: asked, telemetry: { isEnabled: false }, ...gated }).fullStream,
    );
    expect(parts.filter(({ type }) => type === "tool-result").map(({ output }) => output)).toEqual([
      "filling",
      LITRES.safe,
      LITRES.safe,
    ]);
    expect(record.decisions).toEqual(["REJECT_ACTION", "PASS"]);
  });

  test("a tool that runs elsewhere is refused at once", () => {
    expect(() => gateTools({ fill: aiTool({ inputSchema: schema }) }, rig().options)).toThrow('"fill" has no execute');
  });
});

describe("openai-agents", () => {
  const definition = (execute, more = {}) => ({ name: "fill", description: "", parameters: schema, execute, ...more });
  const rejecting = () => ({
    name: "no",
    run: vi.fn(async () => ({ behavior: { type: "rejectContent", message: "no" } })),
  });

  test("ungated: a person is asked before a guardrail has run", async () => {
    const guardrail = rejecting();
    const agent = agentWith(agentsTool(definition(() => "", { needsApproval: true, inputGuardrails: [guardrail] })), [
      [fillCall(1)],
    ]);
    const { state, interruptions } = await runner.run(agent, "Fill the tank.");
    expect(guardrail.run).not.toHaveBeenCalled();
    state.approve(interruptions[0]);
    await runner.run(agent, state);
    expect(toldTo(agent)).toEqual(["no"]);
  });

  test("a guardrail that stops a resumed call leaves its token unspent", async () => {
    const { fill, record, options } = rig({ world: night });
    const agent = agentWith(gatedTool(definition(fill, { inputGuardrails: [rejecting()] }), options), [[fillCall(1)]]);
    const state = await RunState.fromString(agent, `${(await runner.run(agent, "Fill the tank.")).state}`);
    await served.answer(record.approvals[0], "approve");
    state.approve(state.getInterruptions()[0]);
    await runner.run(agent, state);
    expect(toldTo(agent)).toEqual(["no"]);
    expect((await served.approval(record.approvals[0])).used).toBe(false);
  });

  test.each([false, true])("a denial holds for a call resumed with no answer given, trial %s", async (trial) => {
    const world = { ...night };
    const { fill, record, options } = rig({ world, options: { runUncheckedWhenGateIsDown: trial } });
    const agent = agentWith(gatedTool(definition(fill), options), [[fillCall(1), fillCall(2)]]);
    const state = await RunState.fromString(agent, `${(await runner.run(agent, "Fill the tank.")).state}`);
    for (const id of record.approvals) await served.answer(id, "deny");
    world.night = false;
    state.approve(state.getInterruptions()[0]);
    await runner.run(agent, state);
    expect(record.executions).toEqual([]);
    expect(toldTo(agent)).toEqual([DECLINED, DECLINED]);
  });

  test("alwaysApprove does not let later calls past the gate", async () => {
    const { fill, record, options } = rig({ world: night });
    const agent = agentWith(gatedTool(definition(fill), options), [[fillCall(1)], [fillCall(2)]]);
    const { state, interruptions } = await runner.run(agent, "Fill the tank.");
    await served.answer(record.approvals[0], "approve");
    state.approve(interruptions[0], { alwaysApprove: true });
    await runner.run(agent, state);
    expect(toldTo(agent)).toEqual(["filled", PENDING]);
    expect(record.executions).toEqual([{ litres: 1 }]);
  });

  test("the gate sees the arguments after the schema has changed them", async () => {
    const { fill, record, options } = rig();
    await runner.run(
      agentWith(gatedTool(definition(fill, { parameters: doubling }), options), [[fillCall(45)]]),
      "Fill.",
    );
    expect(record).toMatchObject({ executions: [], decisions: ["REJECT_ACTION"] });
  });

  test("a tool with an outputSchema gives its refusal through errorFunction", async () => {
    const { fill, options } = rig();
    const structured = definition(fill, { outputSchema: z.object({ note: z.string() }) });
    expect(() => gatedTool(structured, options)).toThrow("needs an errorFunction");
    const errorFunction = (_, { message }) => ({ note: message });
    const agent = agentWith(gatedTool({ ...structured, errorFunction }, options), [[fillCall(LITRES.overflowing)]]);
    await runner.run(agent, "Fill the tank.");
    expect(JSON.parse(toldTo(agent)[0]).note).toMatch(REJECTED);
  });
});

describe("langchain", () => {
  let thread;
  beforeEach(() => {
    thread = newThread();
  });
  const graphOf = (tools, route = () => "tools", checkpointer = new MemorySaver()) =>
    new StateGraph(MessagesAnnotation)
      .addNode("tools", new ToolNode(tools))
      .addConditionalEdges(START, route)
      .compile({ checkpointer });
  const eachAlone = ({ messages }) =>
    messages.at(-1).tool_calls.map((call) => new Send("tools", { lg_tool_call: call }));
  const calling = (...litres) => ({ messages: [callsMessage(litres.map(fillCall))] });

  function gatedFill(fields = {}) {
    const { fill, record, options } = rig({
      options: { context: ({ action }) => ({ level: 50, night: action.args.litres === 2 }) },
    });
    return { record, tools: gateLangchain([langchainTool(fill, { name: "fill", schema, ...fields })], options) };
  }

  test("ungated: resuming runs a node's other calls again, and only calls sent alone have interrupts of their own", async () => {
    const { fill, record } = rig();
    const tools = [
      langchainTool((args) => (args.litres === 1 ? fill(args) : interrupt(args)), { name: "fill", schema }),
    ];
    const graph = graphOf(tools);
    await graph.invoke(calling(1, 2), thread);
    await graph.invoke(new Command({ resume: "yes" }), thread);
    expect(record.executions).toEqual([{ litres: 1 }, { litres: 1 }]);
    const idsFrom = async (route) =>
      (await graphOf(tools, route).invoke(calling(2, 3), thread)).__interrupt__.map(({ id }) => id);
    expect(new Set(await idsFrom(undefined)).size).toBe(1);
    expect(new Set(await idsFrom(eachAlone)).size).toBe(2);
  });

  test("a call that shares its node is not paused, and the model is told to make it alone", async () => {
    const { tools, record } = gatedFill();
    const { messages } = await graphOf(tools).invoke(calling(1, 2), thread);
    expect(toldIn(messages)).toEqual(["filled", expect.stringMatching(/Ask at night.*make this call by itself\.$/)]);
    expect(record).toMatchObject({ executions: [{ litres: 1 }], approvals: [] });
  });

  test.each([
    [[], 2, false],
    [["REJECT_ACTION"], LITRES.overflowing, true],
  ])("with askOn %j, it is told so only if a person would be asked", async (askOn, litres, isTold) => {
    const { fill, options } = rig({ world: { night: litres === 2 }, options: { askOn } });
    const tools = gateLangchain([langchainTool(fill, { name: "fill", schema })], options);
    const { messages } = await graphOf(tools).invoke(calling(litres, litres), thread);
    expect(toldIn(messages).map((text) => text.endsWith("by itself."))).toEqual([isTold, isTold]);
  });

  test.each([
    ["alone in a ToolNode", undefined, [2]],
    ["sent to a ToolNode by itself", eachAlone, [1, 2]],
  ])("a call %s pauses until a person answers, whatever it is resumed with", async (_, route, litres) => {
    const { tools, record } = gatedFill();
    const graph = graphOf(tools, route);
    const [{ value }] = (await graph.invoke(calling(...litres), thread)).__interrupt__;
    expect(value).toMatchObject({ approval: { state: "pending" }, action: { name: "fill", args: { litres: 2 } } });
    for (const resume of ["approve", true]) {
      expect((await graph.invoke(new Command({ resume }), thread)).__interrupt__).toHaveLength(1);
    }
    await served.answer(value.approval.id, "approve");
    await graph.invoke(new Command({ resume: "answered" }), thread);
    expect(record.executions).toEqual(litres.map((each) => ({ litres: each })));
  });

  test("with no checkpointer the model is told that a person has been asked", async () => {
    const { messages } = await graphOf(gatedFill().tools, undefined, false).invoke(calling(2));
    expect(toldIn(messages)).toEqual([PENDING]);
  });

  test("a tool that streams events is gated and gives its result", async () => {
    async function* fill({ litres }) {
      yield "filling";
      return `filled ${litres}`;
    }
    const [gated] = gateLangchain([langchainTool(fill, { name: "fill", schema })], rig().options);
    expect(await gated.invoke({ litres: 3 })).toBe("filled 3");
    expect(await gated.invoke({ litres: LITRES.overflowing })).toMatch(REJECTED);
  });

  test("a tool that takes one string is checked with it as `input`", async () => {
    const { fill, record, options } = rig();
    const [gated] = gateLangchain([langchainTool(fill, { name: "readGauge" })], options);
    expect(await gated.invoke("all")).toMatch(/not a valid call.*input/);
    expect(record.executions).toEqual([]);
  });

  test("outside a graph a tool is gated too, on what its schema made of the arguments", async () => {
    const { tools, record } = gatedFill({ schema: doubling, responseFormat: "content_and_artifact" });
    const message = await tools[0].invoke({ ...fillCall(45), name: "fill", type: "tool_call" });
    expect(message).toMatchObject({ status: "error", content: expect.stringMatching(REJECTED) });
    expect(await tools[0].invoke({ litres: 45 })).toMatch(REJECTED);
    expect(record.executions).toEqual([]);
  });
});

describe("a transcript", () => {
  const said = { role: "user", content: "Fill the tank." };
  async function sentBy(run, transcript) {
    const sent = [];
    const { fill, options, record } = rig();
    const check = (request, ...rest) => sent.push(request.transcript) && options.gate.check(request, ...rest);
    await run(fill, { ...options, transcript, gate: { ...options.gate, check } });
    return { sent, ran: record.executions.length, errors: record.errors };
  }
  const turns = [[fillCall(LITRES.safe)], [fillCall(LITRES.safe, 1)]];
  const withAi = (fill, options) => ai.drive({ fill, schema, options, turns });
  const withLangchain = (fill, options) => langchain.drive({ fill, schema, options, turns });
  const withAgents = (fill, options) => agents.drive({ fill, schema, options, turns });

  test.each([withAi, withLangchain])(
    "is the conversation before each call, and is sent only when asked for (%#)",
    async (run) => {
      const earlier = [
        { role: "tool_call", name: "fill", content: JSON.stringify(safe) },
        { role: "tool", name: "fill", content: "filled" },
      ];
      expect((await sentBy(run, true)).sent).toEqual([[said], [said, ...earlier]]);
      expect((await sentBy(run, undefined)).sent).toEqual([undefined, undefined]);
    },
  );

  test("needs a function where tools get no conversation", async () => {
    expect(await sentBy(withAgents, () => [said])).toEqual({ sent: [[said], [said]], ran: 2, errors: [] });
    expect(await sentBy(withAgents, true)).toMatchObject({ ran: 0, errors: ["InvalidArgument", "InvalidArgument"] });
  });
});
