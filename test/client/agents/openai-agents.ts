import { Agent, Runner, RunState, setTracingDisabled } from "@openai/agents";
import { assistantMessage, functionCall, ScriptedModel } from "@openai/agents/testing";
import { gatedTool } from "../../../client/adapters/openai-agents.ts";

setTracingDisabled(true);

export const runner = new Runner({ tracingDisabled: true });

export function agentWith(tool, turns) {
  const steps = turns.map((calls) => calls.map(({ id, args }) => functionCall("fill", args, { callId: id })));
  return new Agent({
    name: "operator",
    tools: [tool],
    model: new ScriptedModel([...steps, [assistantMessage("done")]]),
  });
}

export const toldTo = ({ model }) =>
  model.lastCall.request.input.filter(({ type }) => type === "function_call_result").map(({ output }) => output.text);

export async function drive({ fill, schema, options, turns, saved }) {
  const agent = agentWith(
    gatedTool({ name: "fill", description: "", parameters: schema, execute: fill }, options),
    turns,
  );
  const state = saved && (await RunState.fromString(agent, saved));
  for (const interruption of state?.getInterruptions() ?? []) state.approve(interruption);
  const result = await runner.run(agent, state ?? "Fill the tank.");
  return { told: toldTo(agent), saved: result.interruptions.length > 0 ? result.state.toString() : undefined };
}
