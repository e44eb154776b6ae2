const events = (list) => list.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join("");
const textOf = (content) => (typeof content === "string" ? content : content.map(({ text }) => text).join(""));

const anthropic = {
  path: /^\/v1\/messages$/,
  results: ({ messages }) =>
    messages
      .flatMap(({ content }) => content)
      .filter(({ type }) => type === "tool_result")
      .map(({ content }) => textOf(content)),
  reply(call, id) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const block = call
      ? { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} }
      : { type: "text", text: "" };
    const delta = call
      ? { type: "input_json_delta", partial_json: JSON.stringify(call.input) }
      : { type: "text_delta", text: "Done." };
    const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model: "scripted", usage };
    return events([
      { type: "message_start", message: { ...message, content: [] } },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ]);
  },
};

const openai = {
  path: /^\/v1\/responses$/,
  results: ({ input }) => input.filter(({ type }) => /_call_output$/.test(type)).map(({ output }) => textOf(output)),
  reply(call, id) {
    const { input, ...tool } = call ?? {};
    const item = !call
      ? { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] }
      : typeof input === "string"
        ? { type: "custom_tool_call", call_id: `call_${id}`, ...tool, input }
        : { type: "function_call", call_id: `call_${id}`, ...tool, arguments: JSON.stringify(input) };
    const response = { id: `resp_${id}`, status: "completed", output: [item] };
    return events([
      { type: "response.created", response },
      { type: "response.output_item.done", item },
      { type: "response.completed", response },
    ]);
  },
};

const google = {
  path: /:streamGenerateContent$/,
  results: ({ contents }) =>
    contents
      .flatMap(({ parts }) => parts)
      .filter(({ functionResponse }) => functionResponse)
      .map(({ functionResponse: { response } }) => response.error ?? response.output),
  reply(call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: "Done." };
    const candidate = { content: { role: "model", parts: [part] }, finishReason: "STOP" };
    return `data: ${JSON.stringify({ candidates: [candidate] })}\n\n`;
  },
};

/** For each provider: the tools' results in a request, and the stream that makes a call or ends the run. */
export const MODEL_APIS = [anthropic, openai, google];
