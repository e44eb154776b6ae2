import type { IncomingMessage } from "node:http";
import { createRequire } from "node:module";
import { buffer, text } from "node:stream/consumers";
import type { HttpReply } from "../../client/transport.ts";

// An `import` of node:http would evaluate its lazy exports, and so load fetch after all.
const load = createRequire(import.meta.url);

/** A minimal `fetch`, since the real one takes longer to load than Node takes to start. It follows no redirect. */
export async function send(url: string, { method, headers, body, signal }: RequestInit): Promise<HttpReply> {
  const { request }: typeof import("node:http") = load(url.startsWith("https:") ? "node:https" : "node:http");
  // A firewall may refuse a request that names no user agent.
  const sent = { accept: "*/*", "user-agent": "node", ...(headers as Record<string, string>) };
  const reply = await new Promise<IncomingMessage>((resolve, reject) => {
    request(url, { method, headers: sent, signal: signal ?? undefined }, resolve)
      .on("error", reject)
      .end(body);
  });
  return {
    status: reply.statusCode ?? 0,
    headers: { get: (name) => reply.headers[name]?.toString() ?? null },
    async text() {
      if (reply.headers["content-encoding"] !== "gzip") return text(reply);
      return load("node:zlib")
        .gunzipSync(await buffer(reply))
        .toString();
    },
  };
}
