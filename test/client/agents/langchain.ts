import { AIMessage, ToolMessage } from "@langchain/core/messages";
import { fakeModel } from "@langchain/core/testing";
import { tool } from "@langchain/core/tools";
import { MemorySaver } from "@langchain/langgraph";
import { createAgent } from "langchain";
import { gateTools } from "../../../client/adapters/langchain.ts";

for (const name of ["LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"]) process.env[name] = "false";
delete process.env.LANGCHAIN_TRACING;

export const newThread = () => ({ configurable: { thread_id: crypto.randomUUID() } });

export const callsMessage = (calls) =>
  new AIMessage({ content: "", tool_calls: calls.map((call) => ({ name: "fill", type: "tool_call", ...call })) });

export const toldIn = (messages) => messages.filter(ToolMessage.isInstance).map(({ content }) => content);

// MemorySaver keeps JSON as bytes.
const save = ({ storage, writes }) =>
  JSON.stringify({ storage, writes }, (_, value) =>
    value instanceof Uint8Array ? { utf8: new TextDecoder().decode(value) } : value,
  );
const load = (saved) =>
  JSON.parse(saved, (_, value) =>
    value?.utf8 === undefined ? (value ?? undefined) : new TextEncoder().encode(value.utf8),
  );

export async function drive({ fill, schema, options, turns, saved, conversation }) {
  const model = fakeModel();
  for (const message of [...turns.map(callsMessage), new AIMessage("done")]) model.respond(message);
  const checkpointer = Object.assign(new MemorySaver(), saved && load(saved));
  const agent = createAgent({ model, checkpointer, tools: gateTools([tool(fill, { name: "fill", schema })], options) });
  const result = await agent.invoke(saved ? null : { messages: "Fill the tank." }, {
    configurable: { thread_id: conversation ?? Object.keys(checkpointer.storage)[0] ?? crypto.randomUUID() },
  });
  return { told: toldIn(model.calls.at(-1)?.messages ?? []), saved: result.__interrupt__ && save(checkpointer) };
}
