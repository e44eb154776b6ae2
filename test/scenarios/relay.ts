import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const ROUTES = {
  check: /^POST \/check$/,
  open: /^POST \/approvals$/,
  wait: /^GET \/approvals\/[^/]+\?wait=/,
  refresh: /^PUT \/gates\/[^/]+\/sessions\/[^/]+$/,
};
const JSON_TYPE = { "content-type": "application/json" };

/**
 * Stands between an agent and the worker for one call, and lists in `sent` what it asked for. `faults` spoils requests
 * by their number, from 1. `onWait` gets the id of an approval that the agent has begun to wait for.
 */
export async function startRelay(workerUrl, faults, onWait) {
  const sent = [];
  const failures = [];

  async function relay(request, response) {
    const { method, url, headers } = request;
    const route = Object.keys(ROUTES).find((name) => ROUTES[name].test(`${method} ${url}`)) ?? `${method} ${url}`;
    const fault = faults[sent.push(route)];
    const body = (await text(request)) || undefined;
    if (fault === "drop") return response.destroy();
    if (fault === "stall") return response.writeHead(200, JSON_TYPE).write("{");
    if (fault?.body !== undefined)
      return response.writeHead(fault.status, { ...JSON_TYPE, ...fault.headers }).end(fault.body);

    const forwarded = { authorization: headers.authorization, "content-type": headers["content-type"] ?? "" };
    const [reply] = await Promise.all([
      fetch(workerUrl + url, { method, headers: forwarded, body }),
      route === "wait" && onWait(decodeURIComponent(url.split(/[/?]/)[2])),
    ]);
    const document = { ...(await reply.json()), ...fault?.change };
    if (fault === "lose the reply") return response.destroy();
    delete document[fault?.remove];
    response.writeHead(fault?.status ?? reply.status, JSON_TYPE).end(JSON.stringify(document));
  }

  const server = createServer((request, response) =>
    relay(request, response).catch((error) => {
      failures.push(error);
      // An agent would wait out a 5xx.
      response.writeHead(400).end();
    }),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    sent,
    failures,
    stop: () => server.close().closeAllConnections(),
  };
}
