import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { MODEL_APIS } from "./model-apis.ts";

/** A tool call, or a function that is given the results so far and returns one, or nothing to end the run. */
type Step = object | ((results: string[]) => object | Promise<object>);

/** A model that makes these calls, one a turn, behind Anthropic's, OpenAI's and Google's APIs. */
export async function scriptedModel(steps: Step[]) {
  const model = {
    url: "",
    results: [],
    failure: undefined,
    stop: () => server.close().closeAllConnections(),
  };
  async function reply(api, body) {
    // Requests with no tools are asides, such as naming the session.
    if (!body.tools?.length) return api.reply();
    model.results = api.results(body);
    const step = steps[model.results.length];
    return api.reply(typeof step === "function" ? await step(model.results) : step, model.results.length);
  }
  const server = createServer(async (request, response) => {
    const api = MODEL_APIS.find(({ path }) => path.test(request.url.split("?")[0]));
    if (!api || request.method !== "POST") return response.writeHead(404).end();
    try {
      const stream = await reply(api, await json(request));
      response.writeHead(200, { "content-type": "text/event-stream" }).end(stream);
    } catch (error) {
      model.failure ??= error;
      response.writeHead(400).end();
    }
  }).listen(0, "127.0.0.1");
  // It is the program's proxy too, so that a request for another host stops here.
  server.on("connect", (request, socket) => {
    model.failure ??= new Error(`the agent tried to reach ${request.url}`);
    socket.destroy();
  });
  await once(server, "listening");
  model.url = `http://127.0.0.1:${server.address().port}`;
  return model;
}
