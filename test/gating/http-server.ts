import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { createMcpHandler, WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";

/** It keeps each request in `seen`. `handle` may be replaced at any time. `tls` is a key and its certificate. */
export async function httpServer(handle, tls = undefined) {
  const upstream = { handle, seen: [], url: "", stop: () => server.close().closeAllConnections() };
  const server = tls ? createSecureServer(tls) : createServer();
  server.on("request", async (request, response) => {
    const seen = { method: request.method, headers: request.headers, body: (await buffer(request)).toString() };
    upstream.seen.push(seen);
    upstream.handle(seen, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  upstream.url = `${tls ? "https" : "http"}://127.0.0.1:${server.address().port}/mcp`;
  return upstream;
}

function fromFetch(answer) {
  return async ({ method, headers, body }, response) => {
    const closed = new AbortController();
    response.on("close", () => closed.abort());
    const init = { method, headers, body: body || undefined, signal: closed.signal };
    const reply = await answer(new Request("http://127.0.0.1/mcp", init));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).flushHeaders();
    await pipeline(reply.body ? Readable.fromWeb(reply.body) : [], response).catch(() => {});
  };
}

/** The SDK's server for 2026-07-28, which takes older clients without a session. */
export const sessionless = (factory) => fromFetch(createMcpHandler(factory).fetch);

function eventStore() {
  const events = [];
  return {
    storeEvent: async (stream, message) => String(events.push({ stream, message })),
    async replayEventsAfter(last, { send }) {
      const { stream } = events[last - 1];
      for (const [index, event] of events.entries()) {
        if (index >= last && event.stream === stream) await send(String(index + 1), event.message);
      }
      return stream;
    },
  };
}

/** The SDK's server for the versions with a handshake. */
export function withSessions(factory, sessions = new Map(), { lostStatus = 404, ...options } = {}) {
  return fromFetch(async (request) => {
    const id = request.headers.get("mcp-session-id");
    if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: lostStatus });
    const transport = new WebStandardStreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (opened) => void sessions.set(opened, transport),
      onsessionclosed: (closed) => void sessions.delete(closed),
      eventStore: eventStore(),
      retryInterval: 10,
      ...options,
    });
    await factory().connect(transport);
    return transport.handleRequest(request);
  });
}
