import type { ProblemCode } from "../core/api/replies.ts";
import { GateError } from "./error.ts";
import { isRecord } from "./json.ts";
import { within } from "./time-limit.ts";

/** What is read of a `Response`. */
export interface HttpReply {
  status: number;
  headers: { get(name: string): string | null };
  text(): Promise<string>;
}

export interface ClientOptions {
  /** Where the worker is served. */
  url: string;
  /**
   * An API key or a person's token; null if a proxy says who is calling. It may be undefined so that an environment
   * variable can be passed as it is, but that throws.
   */
  key: string | null | undefined;
  /** More headers, such as a proxy's service token. A function is asked for each request, as a `traceparent` needs. */
  headers?: Record<string, string> | (() => Record<string, string>);
  /** In place of the global `fetch`, such as a service binding's. */
  fetch?: (url: string, init: RequestInit) => Promise<HttpReply>;
  /** For each request, its reply's body included. Default 10,000. */
  timeoutMs?: number;
}

export interface CallOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
}

export type Method = "GET" | "POST" | "PUT" | "DELETE";

const DEFAULT_TIMEOUT_MS = 10_000;

function baseOf(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password || parsed.search) {
    throw new GateError("InvalidArgument", "url: expected an http or https address with no credentials or query");
  }
  return parsed.origin + parsed.pathname.replace(/\/+$/, "");
}

function checkedTimeout(timeoutMs: number): number {
  if (timeoutMs > 0) return timeoutMs;
  throw new GateError("InvalidArgument", "timeoutMs: expected a positive number");
}

const OWN_HEADERS = ["content-type", "content-length", "transfer-encoding", "host", "connection"];

/** Left to fetch, a bad header's error would quote its secret. */
function headersWith(key: string | null, more: Record<string, string>): Record<string, string> {
  const entries = Object.entries(more).map(([given, value]) => {
    const name = given.toLowerCase();
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new GateError("InvalidArgument", "headers: one has an invalid name");
    const isTaken = OWN_HEADERS.includes(name) || (name === "authorization" && key !== null);
    if (!isTaken && typeof value === "string" && /^[\t -~]*$/.test(value)) return [name, value];
    const why = isTaken ? "the client sets it" : "expected ASCII text, with no line breaks";
    throw new GateError("InvalidArgument", `headers.${name}: ${why}`);
  });
  return { ...Object.fromEntries(entries), ...(key !== null && { authorization: `Bearer ${key}` }) };
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function bodyOf({ status, headers }: HttpReply, text: string, route: string): unknown {
  const isJson = /^application\/(problem\+)?json\b/i.test(headers.get("content-type") ?? "");
  const body = isJson ? parsed(text) : text;
  if (status === 200 && body !== undefined) return body;
  if (status >= 400 && isRecord(body) && typeof body.code === "string" && typeof body.detail === "string") {
    const field = typeof body.field === "string" ? body.field : undefined;
    throw new GateError(body.code as ProblemCode, body.detail, { status, field, body });
  }
  const what = status === 200 ? "JSON that does not parse" : `status ${status}`;
  const hint = status >= 300 && status < 400 ? ", and redirects are not followed" : "";
  throw new GateError("UnexpectedReply", `${route} was answered with ${what}${hint}`, { status });
}

/** Sends one request, once. Gives the body of a 200: parsed if it is JSON, else as text. */
export class Transport {
  readonly timeoutMs: number;
  readonly #base: string;
  readonly #headers: () => Record<string, string>;
  readonly #fetch: NonNullable<ClientOptions["fetch"]>;

  constructor({ url, key, headers = {}, fetch: send, timeoutMs = DEFAULT_TIMEOUT_MS }: ClientOptions) {
    if (key !== null && (typeof key !== "string" || !/^[!-~]+$/.test(key))) {
      throw new GateError("InvalidArgument", "key: expected an API key, with no spaces or line breaks");
    }
    this.timeoutMs = checkedTimeout(timeoutMs);
    this.#base = baseOf(url);
    const fixed = typeof headers === "function" ? undefined : headersWith(key, headers);
    this.#headers = () => fixed ?? headersWith(key, (headers as () => Record<string, string>)());
    // workerd refuses a fetch that is called as another object's method.
    this.#fetch = (address, init) => (send ?? fetch)(address, init);
  }

  async send(method: Method, path: string, body: string | undefined, options: CallOptions = {}): Promise<unknown> {
    if (!path.startsWith("/")) throw new GateError("InvalidArgument", 'path: expected it to start with "/"');
    const timeoutMs = checkedTimeout(options.timeoutMs ?? this.timeoutMs);
    const route = `${method} ${this.#base}${path}`;
    const [reply, text] = await within(route, timeoutMs, options.signal, (signal) =>
      this.#exchange(method, path, body, signal),
    );
    return bodyOf(reply, text, route);
  }

  async #exchange(method: Method, path: string, body: string | undefined, signal: AbortSignal) {
    const headers = { ...this.#headers(), ...(body && { "content-type": "application/json" }) };
    try {
      const reply = await this.#fetch(this.#base + path, { method, headers, body, signal, redirect: "manual" });
      return [reply, await reply.text()] as const;
    } catch (cause) {
      const { message } = Object((cause as Error | undefined)?.cause ?? cause);
      throw new GateError("Unreachable", `${this.#base} could not be reached: ${message}`, { cause });
    }
  }
}
