import { once } from "node:events";
import { createServer, request as send } from "node:http";
import { buffer } from "node:stream/consumers";

/**
 * A bad network between a browser and a worker. `rule` is given each request, as "POST /outcomes", with headers
 * that it may change, and may take its time.
 * It gives "cut" to drop the request, "lose" to drop the reply, or nothing to let both through.
 */
export async function startNetwork(worker) {
  const network = {
    rule: (_route, _headers) => undefined,
    url: "",
    hold,
    close: () => server.close().closeAllConnections(),
  };

  /** Holds back the requests that match, until the function that it gives is called. */
  function hold(pattern) {
    const { promise, resolve } = Promise.withResolvers();
    network.rule = (route) => (pattern.test(route) ? promise : undefined);
    return () => resolve(undefined);
  }

  async function relay(request, response) {
    const { method, url, headers } = request;
    const body = await buffer(request);
    const fault = await network.rule(`${method} ${url}`, headers);
    if (fault === "cut") return response.destroy();
    const [reply] = await once(send(worker.url + url, { method, headers, agent: false }).end(body), "response");
    const content = await buffer(reply);
    if (fault === "lose") return response.destroy();
    // A browser sends a request again by itself if a connection that it has used before breaks.
    response.writeHead(reply.statusCode, { ...reply.headers, connection: "close" }).end(content);
  }

  const server = createServer((request, response) => relay(request, response).catch(() => response.destroy()));
  await once(server.listen(0, "127.0.0.1"), "listening");
  network.url = `http://127.0.0.1:${server.address().port}`;
  return network;
}
