import { type IncomingMessage, STATUS_CODES } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { containsSecret, type Endpoint } from "./endpoint.ts";
import { type Cursor, exchange, type HttpRequest, isEventStream, messagesOf } from "./http-exchange.ts";
import { argumentHeaders, faultOfAnnotations, routingHeaders, versionOf } from "./http-headers.ts";
import type { JsonSource } from "./json-source.ts";
import { ERROR_CODE, Message, ownRequest, withTools } from "./messages.ts";
import { Failure, type Receiver, report, type Upstream } from "./upstream.ts";
import { within } from "./within.ts";

const RETRY_MS = 1000;
const LONGEST_RETRY_MS = 30_000;
const FAILED_RESUMPTIONS = 2;
const CLOSE_MS = 1000;
const TOOL_PAGES = 100;
const POST_HEADERS = { accept: "application/json, text/event-stream", "content-type": "application/json" };
const INITIALIZED = new Message(Buffer.from('{"jsonrpc":"2.0","method":"notifications/initialized"}'));

const isOk = ({ statusCode = 0 }: IncomingMessage) => statusCode >= 200 && statusCode < 300;

function isUsable(tool: JsonSource): boolean {
  const fault = faultOfAnnotations(tool.get("inputSchema"));
  if (fault)
    report(
      `the tool ${tool.get("name")?.text} is hidden from the client until the server fixes its schema, since ${fault}`,
    );
  return !fault;
}

function pause({ retryMs }: Cursor, failures: number, signal: AbortSignal): Promise<void> {
  const backoff = failures === 0 ? 0 : RETRY_MS * 2 ** (failures - 1);
  return sleep(Math.min(Math.max(retryMs, backoff), LONGEST_RETRY_MS), undefined, { signal });
}

/** A Streamable HTTP server. Each message is one POST, which is never repeated and never redirected. */
export class HttpUpstream implements Upstream {
  /** Never resolves, since an HTTP server that is down may come back. */
  readonly ended = new Promise<string>(() => {});
  readonly #endpoint: Endpoint;
  readonly #receiver: Receiver;
  readonly #posts = new Map<Message, { stop: AbortController; done: Promise<void> }>();
  readonly #inputSchemas = new Map<string | undefined, JsonSource | undefined>();
  /** Later messages wait for the handshake, as they would on a pipe. */
  #handshake: Promise<unknown> = Promise.resolve();
  #initialize?: Message;
  #session?: string;
  #isSessionLost = false;
  #version?: string;
  #listening?: AbortController;

  constructor(endpoint: Endpoint, receiver: Receiver) {
    this.#endpoint = endpoint;
    this.#receiver = receiver;
  }

  send(message: Message): void {
    if (message.cancels !== undefined && !this.#cancel(message.cancels)) return;
    if (this.#isSessionLost && message.isRequest && message.method !== "initialize") this.#renewSession();
    this.#start(message, (reply) => this.#receiver.fromServer(reply));
  }

  async close(hurry: Promise<unknown>): Promise<void> {
    const posts = [...this.#posts];
    const deliveries = posts.filter(([{ isRequest }]) => !isRequest).map(([, { done }]) => done);
    await within(CLOSE_MS, Promise.all(deliveries), hurry);
    for (const [, { stop }] of posts) stop.abort();
    this.#listening?.abort();
    if (this.#session === undefined) return;
    await this.#exchange({ method: "DELETE", headers: {}, signal: AbortSignal.timeout(CLOSE_MS) }).then(
      (response) => response.destroy(),
      report,
    );
  }

  #start(message: Message, onReply: (reply: Message) => void): void {
    const stop = new AbortController();
    // Replies are sent at once, since the handshake itself may be waiting for one.
    const ready = message.method === undefined ? Promise.resolve() : this.#handshake;
    const done = ready
      .then(() => this.#relay(message, stop.signal))
      .then((reply) => reply && onReply(reply))
      .catch((error) => {
        if (stop.signal.aborted) return;
        // Any other error means that Node rejected a header before sending anything.
        const failure =
          error instanceof Failure
            ? error
            : new Failure(`the message contains a value that is not valid in an HTTP header (${error.code})`, {
                mayHaveRun: false,
              });
        if (message.isRequest) this.#receiver.fail(message, failure);
        else report(`${message.method ?? "a reply"} was not delivered: ${failure.message}`);
      })
      .finally(() => this.#posts.delete(message));
    this.#posts.set(message, { stop, done });
    if (message.method === "initialize" || message.method === INITIALIZED.method) this.#handshake = done;
  }

  /** Closes the request's stream. Returns whether the server must also be told, as in versions with a handshake. */
  #cancel(key: string): boolean {
    const [request, post] = [...this.#posts].find(([each]) => each.isRequest && each.key === key) ?? [];
    post?.stop.abort();
    return request ? versionOf(request) === undefined : this.#initialize !== undefined;
  }

  /** Repeats the handshake on the client's behalf, since a client on stdio does not know about sessions. */
  #renewSession(): void {
    const initialize = this.#initialize;
    if (!initialize) return;
    this.#isSessionLost = false;
    this.#start(ownRequest("initialize", initialize.params?.parse() ?? {}, initialize), () => {});
    this.#start(new Message(INITIALIZED.bytes), () => {});
  }

  async #relay(message: Message, signal: AbortSignal): Promise<Message | undefined> {
    const { method } = message;
    if (method === "tools/list") this.#inputSchemas.clear();
    const headers = method === "tools/call" && versionOf(message) ? await this.#argumentHeaders(message, signal) : {};
    const reply = await this.#post(message, headers, signal);
    if (method === "initialize" && reply?.get("result")) {
      this.#initialize = message;
      this.#version = reply.get("result")?.get("protocolVersion")?.string;
    } else if (method === INITIALIZED.method) this.#listen();
    else if (reply?.get("error")?.get("code")?.parse() === ERROR_CODE.headerMismatch) this.#inputSchemas.clear();
    return reply && method === "tools/list" && versionOf(message) ? withTools(reply, isUsable) : reply;
  }

  /** Fetches the tool's schema before the call, since a call that is refused for a missing header is not resent. */
  async #argumentHeaders(call: Message, signal: AbortSignal): Promise<Record<string, string>> {
    const tool = call.params?.get("name")?.string;
    let cursor: string | undefined;
    for (let page = 0; page < TOOL_PAGES && !this.#inputSchemas.has(tool); page++) {
      // A server that cannot list its tools may still accept the call.
      const reply = await this.#post(ownRequest("tools/list", { cursor }, call), {}, signal).catch(() => undefined);
      for (const { value } of reply?.get("result")?.get("tools")?.members ?? []) {
        this.#inputSchemas.set(value.get("name")?.string, value.get("inputSchema"));
      }
      cursor = reply?.get("result")?.get("nextCursor")?.string;
      if (cursor === undefined) break;
    }
    const schema = this.#inputSchemas.get(tool);
    const fault = faultOfAnnotations(schema);
    if (fault) throw new Failure(`the MCP server's schema of this tool is invalid: ${fault}`, { mayHaveRun: false });
    return argumentHeaders(schema, call.params?.get("arguments"));
  }

  /** Returns a request's reply, and relays whatever else comes with it. */
  async #post(message: Message, more: Record<string, string>, signal: AbortSignal): Promise<Message | undefined> {
    signal.throwIfAborted();
    const isHandshake = message.method === "initialize";
    const session = isHandshake ? undefined : this.#session;
    const headers = { ...POST_HEADERS, ...routingHeaders(message), ...more };
    const request = { method: "POST", headers, body: message.bytes, signal } as const;
    const response = await (isHandshake ? exchange(this.#endpoint, request) : this.#exchange(request));
    if (session !== undefined && (await this.#hasEnded(session, response, message, signal))) {
      response.destroy();
      if (session === this.#session) this.#isSessionLost = true;
      throw new Failure(
        `the MCP server has ended the session (HTTP ${response.statusCode}), and the next request will start a new one`,
        {
          mayHaveRun: false,
        },
      );
    }
    if (!isOk(response)) return this.#errorOf(response, message);
    if (isHandshake) {
      this.#session = response.headers["mcp-session-id"] as string | undefined;
      this.#isSessionLost = false;
    }
    if (message.isRequest) return this.#replyTo(message, response, signal);
    response.destroy();
    return undefined;
  }

  /** Whether the session is lost. Many servers report that with 400, so a ping rules out a merely bad request. */
  async #hasEnded(
    session: string,
    { statusCode }: IncomingMessage,
    cause: Message,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (statusCode !== 400) return statusCode === 404;
    const headers = { ...POST_HEADERS, "mcp-session-id": session };
    const body = ownRequest("ping", {}, cause).bytes;
    const response = await this.#exchange({ method: "POST", headers, body, signal }).catch(() => undefined);
    response?.destroy();
    return response?.statusCode === 400 || response?.statusCode === 404;
  }

  /** The server's own JSON-RPC error, if it sent one. No other body is passed on, since it may echo a credential. */
  async #errorOf(response: IncomingMessage, message: Message): Promise<Message> {
    const { statusCode: status = 0 } = response;
    let detail = "";
    if (status === 401 || status === 403)
      detail = ": check the credentials in MARGINGATE_UPSTREAM_HEADERS or --upstream-header";
    else if (status < 400) detail = ": no redirect is followed, so give --upstream the final address";
    else {
      for await (const body of messagesOf(response, { retryMs: RETRY_MS })) {
        const said = body.get("error")?.get("message")?.string;
        if (said === undefined || containsSecret(`${said} ${body.text}`, this.#endpoint)) break;
        if (message.isRequest && body.key === message.key) return body;
        detail = `: ${JSON.stringify(said.slice(0, 300))}`;
      }
    }
    response.destroy();
    const mayHaveRun = status >= 500 || status === 303;
    throw new Failure(`the MCP server answered HTTP ${status} (${STATUS_CODES[status] ?? "unknown"})${detail}`, {
      mayHaveRun,
    });
  }

  /** Waits for a request's reply. A stream that ends early is resumed with a GET, if its events have ids. */
  async #replyTo(request: Message, first: IncomingMessage, signal: AbortSignal): Promise<Message> {
    const cursor: Cursor = { retryMs: RETRY_MS };
    let response: IncomingMessage | undefined = first;
    for (let failures = 0; failures < FAILED_RESUMPTIONS; failures = response ? 0 : failures + 1) {
      for await (const line of response ? messagesOf(response, cursor) : []) {
        if (!line.isClosed) continue;
        const messages = line.unbatched();
        const reply = messages.find((each) => each.isReply && each.key === request.key);
        for (const other of messages)
          if (other !== reply && (other.isReply || other.method)) this.#receiver.fromServer(other);
        if (reply) return reply;
      }
      if (cursor.lastEventId === undefined) break;
      await pause(cursor, failures, signal);
      response = await this.#openStream(cursor, signal).catch(() => undefined);
    }
    throw new Failure(`the MCP server's response (HTTP ${first.statusCode}) contained no reply`, { mayHaveRun: true });
  }

  /** Keeps a stream open for the messages that the server sends unprompted. */
  async #listen(): Promise<void> {
    this.#listening?.abort();
    this.#listening = new AbortController();
    const { signal } = this.#listening;
    const cursor: Cursor = { retryMs: RETRY_MS };
    for (let failures = 0; !signal.aborted; await pause(cursor, failures, signal).catch(() => {})) {
      try {
        const response = await this.#openStream(cursor, signal);
        if (!response) return;
        failures = 0;
        for await (const line of messagesOf(response, cursor)) if (line.isClosed) this.#receiver.fromServer(line);
      } catch (error) {
        if (failures++ === 0 && !signal.aborted) report(error);
      }
    }
  }

  /** Opens an event stream. Returns undefined if the server offers none, and throws if a retry may succeed. */
  async #openStream({ lastEventId }: Cursor, signal: AbortSignal): Promise<IncomingMessage | undefined> {
    const headers = { accept: "text/event-stream", ...(lastEventId && { "last-event-id": lastEventId }) };
    const response = await this.#exchange({ method: "GET", headers, signal });
    if (isOk(response) && isEventStream(response)) return response;
    response.destroy();
    const { statusCode: status = 0 } = response;
    // 409 means that the server has not yet noticed that the last stream broke.
    if (status >= 500 || [409, 429].includes(status))
      throw new Error(`the MCP server opened no stream (HTTP ${status})`);
    return undefined;
  }

  #exchange(request: HttpRequest): Promise<IncomingMessage> {
    const headers = {
      ...(this.#session && { "mcp-session-id": this.#session }),
      ...(this.#version && { "mcp-protocol-version": this.#version }),
      ...request.headers,
    };
    return exchange(this.#endpoint, { ...request, headers });
  }
}
