import { tool as langchainTool } from "@langchain/core/tools";
import { Command, entrypoint, MemorySaver, MessagesAnnotation, START, StateGraph, task } from "@langchain/langgraph";
import { ToolNode } from "@langchain/langgraph/prebuilt";
import { Agent, Runner, RunState, setTraceProcessors, setTracingDisabled, withTrace } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { gateTools } from "../../client/adapters/langchain.ts";
import { gatedTool } from "../../client/adapters/openai-agents.ts";
import { callsMessage, newThread } from "./agents/langchain.ts";
import { agentWith, runner } from "./agents/openai-agents.ts";
import { keyedSchema, rigFor, schema } from "./agents/rig.ts";
import { fillCall, serveTank } from "./served.ts";

// Several agents in one run, trace or thread: each call goes by its own approval.

const served = serveTank();
const rig = () => rigFor({ url: served.url, world: { night: true } });
const numbered = (litres) => ({ id: "call_0", args: { litres } });

/** Approves each that has no answer yet, and gives the arguments that their approvers saw. */
async function approveAll({ approvals }) {
  const all = await Promise.all([...new Set(approvals)].map(served.approval));
  const pending = all.filter(({ state }) => state === "pending");
  for (const { id } of pending) await served.answer(id, "approve");
  return pending.map(({ action }) => action.args);
}

describe("openai-agents", () => {
  function gatedFill(parameters = schema) {
    const { fill, record, options } = rig();
    return { record, tool: gatedTool({ name: "fill", description: "", parameters, execute: fill }, options) };
  }

  /** An agent whose tools are agents, each of which makes one of `calls`. `messages` says which it starts together. */
  function managerOf(tool, calls, messages) {
    const tools = calls.map((call, n) =>
      agentWith(tool, [[call]])
        .clone({ name: `helper${n}` })
        .asTool({ toolDescription: "" }),
    );
    const start = (n) => functionCall(`helper${n}`, { input: "Fill." }, { callId: `start-${n}` });
    const model = new ScriptedModel([...messages.map((together) => together.map(start)), [assistantMessage("done")]]);
    return new Agent({ name: "manager", tools, model });
  }

  async function runToEnd(agent, record) {
    const approved = [];
    let result = await runner.run(agent, "Fill the tanks.");
    for (let pauses = 0; result.interruptions.length > 0 && pauses < 4; pauses++) {
      approved.push(await approveAll(record));
      const state = await RunState.fromString(agent, `${result.state}`);
      for (const interruption of state.getInterruptions()) state.approve(interruption);
      result = await runner.run(agent, state);
    }
    return approved;
  }

  test.each([
    ["in turn, with one id", [numbered(1), numbered(2)], [[0], [1]], keyedSchema],
    ["in turn, with one id and like arguments", [numbered(3), numbered(3)], [[0], [1]], schema],
    ["at once, with one id", [numbered(4), numbered(5)], [[0, 1]], keyedSchema],
    ["at once, with like arguments", [fillCall(6), fillCall(6)], [[0, 1]], schema],
  ])("agents that are tools call %s", async (_, calls, messages, parameters) => {
    const { tool, record } = gatedFill(parameters);
    const approved = await runToEnd(managerOf(tool, calls, messages), record);
    expect(approved.map(({ length }) => length)).toEqual(messages.map(({ length }) => length));
    expect(record.executions.map(JSON.stringify).sort()).toEqual(approved.flat().map(JSON.stringify).sort());
  });

  test("a like call with the same id that the gate passes runs with a default of its own", async () => {
    const { fill, record, options } = rig();
    const context = () => ({ level: 50, night: record.executions.length === 0 });
    const definition = { name: "fill", description: "", parameters: keyedSchema, execute: fill };
    await runToEnd(
      managerOf(gatedTool(definition, { ...options, context }), [numbered(3), numbered(3)], [[0], [1]]),
      record,
    );
    expect([record.approvals.length, new Set(record.executions.map(({ pin }) => pin)).size]).toEqual([1, 2]);
  });

  test("a like call in a later message of another agent leaves the first its approval", async () => {
    const { tool, record } = gatedFill();
    const slow = agentWith(tool, [[fillCall("not a number")], [fillCall(7)]]).clone({ name: "slow" });
    const manager = managerOf(tool, [fillCall(7), fillCall(7)], [[0, 1]]);
    manager.tools[1] = slow.asTool({ toolName: "helper1", toolDescription: "" });
    expect([await runToEnd(manager, record), record.executions.length]).toEqual([[[{ litres: 7 }, { litres: 7 }]], 2]);
  });

  test("runs that share a trace do not share an approval across contexts", async () => {
    setTraceProcessors([]);
    setTracingDisabled(false);
    onTestFinished(() => setTracingDisabled(true));
    const { fill, record, options } = rig();
    const context = ({ runtime }) => ({ night: true, ...runtime.context });
    const tool = gatedTool(
      { name: "fill", description: "", parameters: schema, execute: fill },
      { ...options, context },
    );
    const traced = new Runner();
    await withTrace("every customer", async () => {
      await traced.run(agentWith(tool, [[fillCall(8)]]), "Fill Ann's tank.", { context: { level: 51 } });
      await approveAll(record);
      await traced.run(agentWith(tool, [[fillCall(8)]]), "Fill Bob's tank.", { context: { level: 52 } });
    });
    const [first, second] = await Promise.all(record.approvals.map(served.approval));
    expect([record.executions, first.group, second?.group]).toEqual([
      [],
      expect.stringMatching(/^trace_/),
      first.group,
    ]);
  });
});

describe("langchain", () => {
  /** Each subgraph or task has a context of its own, unless they are `alike`. */
  function gatedFill(alike = false) {
    const { fill, record, options } = rig();
    const places = [];
    function context({ runtime: { configurable } }) {
      if (!places.includes(configurable.checkpoint_ns)) places.push(configurable.checkpoint_ns);
      return { night: true, level: 50 + (alike ? 0 : places.indexOf(configurable.checkpoint_ns)) };
    }
    return { record, tools: gateTools([langchainTool(fill, { name: "fill", schema })], { ...options, context }) };
  }

  test("like calls of two subgraphs are each approved, and each run", async () => {
    const { tools, record } = gatedFill();
    const helper = () =>
      new StateGraph(MessagesAnnotation)
        .addSequence({ model: () => ({ messages: [callsMessage([fillCall(9)])] }), tools: new ToolNode(tools) })
        .addEdge(START, "model")
        .compile();
    const graph = new StateGraph(MessagesAnnotation)
      .addNode({ north: helper(), south: helper() })
      .addEdge(START, "north")
      .addEdge(START, "south")
      .compile({ checkpointer: new MemorySaver() });
    const thread = newThread();
    await graph.invoke({ messages: "Fill the tanks." }, thread);
    const approved = await approveAll(record);
    await graph.invoke(null, thread);
    expect([approved.length, record.executions]).toEqual([2, approved]);
  });

  function functional(tools, messages) {
    const callTool = task("call", (call) => tools[0].invoke({ ...call, name: "fill", type: "tool_call" }));
    return entrypoint({ name: "agent", checkpointer: new MemorySaver() }, async () => {
      for (const calls of messages) await Promise.all(calls.map((call) => callTool(call)));
    });
  }

  test("so are those of two tasks", async () => {
    const { tools, record } = gatedFill();
    const [agent, thread] = [functional(tools, [[numbered(10), numbered(10)]]), newThread()];
    await agent.invoke({}, thread);
    const approved = await approveAll(record);
    await agent.invoke(new Command({ resume: "now" }), thread);
    expect([approved.length, record.executions]).toEqual([2, approved]);
  });

  test("with equal contexts they share one approval, which lets one run", async () => {
    const { tools, record } = gatedFill(true);
    const [agent, thread] = [functional(tools, [[numbered(10), numbered(10)]]), newThread()];
    await agent.invoke({}, thread);
    const approved = await approveAll(record);
    await agent.invoke(new Command({ resume: "now" }), thread);
    expect([approved.length, record.executions]).toEqual([1, approved]);
  });

  test("one task's denial answers a repeat in another", async () => {
    const { tools, record } = gatedFill();
    const [agent, thread] = [functional(tools, [[fillCall(11)], [fillCall(11)]]), newThread()];
    await agent.invoke({}, thread);
    await served.answer(record.approvals[0], "deny");
    await agent.invoke(new Command({ resume: "now" }), thread);
    expect(record).toMatchObject({ executions: [], approvals: [expect.any(String)] });
  });
});
