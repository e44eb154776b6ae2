import http, { type IncomingMessage } from "node:http";
import https from "node:https";
import { createParser } from "eventsource-parser";
import type { Endpoint } from "./endpoint.ts";
import { MESSAGE_BYTES, OVER_THE_LIMIT } from "./lines.ts";
import { Message } from "./messages.ts";
import { Failure } from "./upstream.ts";

const CONNECT_MS = 10_000;
const UNKNOWN_ISSUER = /SELF_SIGNED_CERT|UNABLE_TO_(GET_ISSUER|VERIFY_LEAF)/;

export interface HttpRequest {
  method: "POST" | "GET" | "DELETE";
  headers: Record<string, string>;
  body?: Buffer;
  signal: AbortSignal;
}

/** Where and when to resume an event stream that has ended. */
export interface Cursor {
  lastEventId?: string;
  retryMs: number;
}

/** Sends one request. `fetch` is avoided: it resends after a 421, and gives up after five minutes of silence. */
export function exchange(endpoint: Endpoint, { method, headers, body, signal }: HttpRequest): Promise<IncomingMessage> {
  const isSecure = endpoint.url.protocol === "https:";
  return new Promise((resolve, reject) => {
    let isConnected = false;
    // Connections are not reused. If an idle one closed just as a call was sent, nobody could say whether the call ran.
    const options = {
      method,
      // A firewall may refuse a request that names no user agent.
      headers: { "user-agent": "margingate", ...endpoint.headers, ...headers, connection: "close" },
      timeout: CONNECT_MS,
      signal,
    };
    const request = (isSecure ? https : http).request(endpoint.url, options, resolve);
    request.on("socket", (socket) => {
      isConnected = !socket.connecting;
      socket.once(isSecure ? "secureConnect" : "connect", () => {
        isConnected = true;
      });
    });
    request.on("timeout", () => isConnected || request.destroy(Object.assign(new Error(), { code: "ETIMEDOUT" })));
    request.on("error", (error) => {
      const what = isConnected ? "broke off the connection" : "could not be reached";
      // Report only the error's code, since its message could quote a header.
      const code = (error as NodeJS.ErrnoException).code ?? "unknown error";
      const remedy = UNKNOWN_ISSUER.test(code) ? ": to trust its certificate, set NODE_EXTRA_CA_CERTS" : "";
      reject(new Failure(`the MCP server ${what} (${code})${remedy}`, { mayHaveRun: isConnected }));
    });
    request.end(body);
  });
}

export function isEventStream({ headers }: IncomingMessage): boolean {
  return /^text\/event-stream\b/i.test(headers["content-type"] ?? "");
}

/** Removes line breaks, since stdio carries one message per line. Latin-1 leaves every other byte unchanged. */
function onOneLine(latin1: string): Message {
  return new Message(Buffer.from(latin1.replace(/\r?\n$/, "").replace(/[\r\n]/g, " "), "latin1"));
}

/** The messages of a response: its events, or its whole body. */
export async function* messagesOf(response: IncomingMessage, cursor: Cursor): AsyncGenerator<Message> {
  const tooLarge = new Failure(`the MCP server sent a message that is ${OVER_THE_LIMIT}`, { mayHaveRun: true });
  const events: string[] = [];
  const parser = createParser({
    maxBufferSize: MESSAGE_BYTES,
    onEvent: ({ id, event = "message", data }) => {
      if (id) cursor.lastEventId = id;
      if (event === "message" && data) events.push(data);
    },
    onRetry: (ms) => {
      cursor.retryMs = ms;
    },
    onError: ({ type }) => {
      if (type === "max-buffer-size-exceeded") throw tooLarge;
    },
  });

  // The parser holds back a last CR until it sees whether LF follows, which may be never.
  let endedWithCr = false;
  function feed(chunk: string): void {
    const rest = endedWithCr ? chunk.replace(/^\n/, "") : chunk;
    endedWithCr = chunk.endsWith("\r");
    parser.feed(endedWithCr ? `${rest}\n` : rest);
  }

  let body = "";
  try {
    for await (const chunk of response.setEncoding("latin1")) {
      if (isEventStream(response)) feed(chunk);
      else body += chunk;
      if (body.length > MESSAGE_BYTES) throw tooLarge;
      yield* events.splice(0).map(onOneLine);
    }
  } catch (error) {
    // A stream that breaks is treated like one that ends: what counts is whether the reply came.
    if (error === tooLarge) throw error;
    return;
  }
  if (body) yield onOneLine(body);
}
