import { generateText, stepCountIs, tool } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { gateTools } from "../../../client/adapters/ai.ts";

export const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } };

export const callPart = ({ id, args }) => ({
  type: "tool-call",
  toolCallId: id,
  toolName: "fill",
  input: JSON.stringify(args),
});

export function scripted(turns) {
  const steps = [
    ...turns.map((calls) => ({ content: calls.map(callPart), finishReason: { unified: "tool-calls" } })),
    { content: [{ type: "text", text: "done" }], finishReason: { unified: "stop" } },
  ];
  return new MockLanguageModelV4({ doGenerate: steps.map((step) => ({ ...step, usage, warnings: [] })) });
}

/** The messages, with a yes to every request for approval that has no answer yet. */
export function approved(messages) {
  const parts = messages.flatMap(({ content }) => (typeof content === "string" ? [] : content));
  const isAnswered = (id) =>
    parts.some(({ type, approvalId }) => type === "tool-approval-response" && approvalId === id);
  const content = parts
    .filter(({ type, approvalId }) => type === "tool-approval-request" && !isAnswered(approvalId))
    .map(({ approvalId }) => ({ type: "tool-approval-response", approvalId, approved: true }));
  return [...messages, { role: "tool", content }];
}

export const toldTo = ({ prompt }) =>
  prompt
    .flatMap(({ role, content }) => (role === "tool" ? content : []))
    .map(({ output }) => output.value ?? output.reason);

export async function drive({ fill, schema, options, turns, saved }) {
  const model = scripted(turns);
  const messages = saved ? approved(JSON.parse(saved)) : [{ role: "user", content: "Fill the tank." }];
  const gated = gateTools({ fill: tool({ inputSchema: schema, execute: fill }) }, options);
  const result = await generateText({
    model,
    messages,
    ...gated,
    stopWhen: stepCountIs(9),
    telemetry: { isEnabled: false },
  });
  const paused = result.text !== "done";
  return {
    told: toldTo(model.doGenerateCalls.at(-1)),
    saved: paused ? JSON.stringify([...messages, ...result.responseMessages]) : undefined,
  };
}
