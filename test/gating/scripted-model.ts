import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** A tool call, or a function that is given the results so far and returns one, or nothing to end the run. */
type Step = object | ((results: string[]) => object | Promise<object>);

function stream(block) {
  const isCall = block.type === "tool_use";
  const usage = { input_tokens: 1, output_tokens: 1 };
  const delta = isCall
    ? { type: "input_json_delta", partial_json: JSON.stringify(block.input) }
    : { type: "text_delta", text: block.text };
  const message = { id: `msg_${crypto.randomUUID()}`, type: "message", role: "assistant", model: "scripted", usage };
  return [
    { type: "message_start", message: { ...message, content: [] } },
    { type: "content_block_start", index: 0, content_block: { ...block, ...(isCall ? { input: {} } : { text: "" }) } },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: isCall ? "tool_use" : "end_turn" }, usage },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

const textOf = (content) => (typeof content === "string" ? content : content.map(({ text }) => text).join(""));

/** A Messages API whose model makes these calls, one a turn. */
export async function scriptedModel(steps: Step[]) {
  const model = {
    url: "",
    results: [],
    failure: undefined,
    stop: () => server.close().closeAllConnections(),
  };
  async function reply({ messages, tools = [] }) {
    // Requests with no tools are asides, such as naming the session.
    if (tools.length === 0) return { type: "text", text: "Done." };
    const blocks = messages.flatMap(({ content }) => content);
    model.results = blocks.filter(({ type }) => type === "tool_result").map(({ content }) => textOf(content));
    const step = steps[model.results.length];
    const call = typeof step === "function" ? await step(model.results) : step;
    if (!call) return { type: "text", text: "Done." };
    return { type: "tool_use", id: `toolu_${model.results.length}`, ...call };
  }
  const server = createServer(async (request, response) => {
    if (request.url.split("?")[0] !== "/v1/messages") return response.writeHead(404).end();
    try {
      const block = await reply(await json(request));
      response.writeHead(200, { "content-type": "text/event-stream" }).end(stream(block));
    } catch (error) {
      model.failure ??= error;
      response.writeHead(400).end();
    }
  }).listen(0, "127.0.0.1");
  // It is the program's proxy too, so that a request for another host stops here.
  server.on("connect", (request, socket) => {
    model.failure ??= new Error(`Claude Code tried to reach ${request.url}`);
    socket.destroy();
  });
  await once(server, "listening");
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
