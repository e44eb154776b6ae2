import type { ProblemCode } from "../core/api/replies.ts";
import { GateError } from "./error.ts";
import { isRecord } from "./json.ts";
import { within } from "./time-limit.ts";

/** The parts of a `Response` that the client uses. */
export interface HttpReply {
  status: number;
  headers: { get(name: string): string | null };
  text(): Promise<string>;
}

export interface ClientOptions {
  /** The worker's base URL. */
  url: string;
  /**
   * An API key or a person's token. Use null if a proxy authenticates the caller. The type allows undefined so that you
   * can pass an environment variable directly, but an undefined key throws.
   */
  key: string | null | undefined;
  /** Extra headers, such as a proxy's service token. A function is called for each request, e.g. for `traceparent`. */
  headers?: Record<string, string> | (() => Record<string, string>);
  /** Replaces the global `fetch`. For a service binding, pass `(url, init) => env.GATE.fetch(url, init)`. */
  fetch?: (url: string, init: RequestInit) => Promise<HttpReply>;
  /** The time limit for each request, including reading the reply's body. Default 10,000. */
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

/** Validates headers here, because fetch's own error for a bad header would quote its secret value. */
function headersWith(key: string | null, more: Record<string, string>): Record<string, string> {
  const entries = Object.entries(more).map(([given, value]) => {
    const name = given.toLowerCase();
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name))
      throw new GateError(
        "InvalidArgument",
        "headers: a header has an invalid name. Use only letters, digits and hyphens",
      );
    const isTaken = OWN_HEADERS.includes(name) || (name === "authorization" && key !== null);
    if (!isTaken && typeof value === "string" && /^[\t -~]*$/.test(value)) return [name, value];
    const why = isTaken
      ? "the client sets it, so remove it from your headers"
      : "expected ASCII text, with no line breaks";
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
  const remedy = "Check the worker's URL, and any proxy in front of the worker";
  throw new GateError("UnexpectedReply", `${route} was answered with ${what}${hint}. ${remedy}`, { status });
}

/** Sends a request without retrying. Returns the body of a 200 reply, parsed if it is JSON and otherwise as text. */
export class Transport {
  readonly timeoutMs: number;
  readonly #base: string;
  readonly #headers: () => Record<string, string>;
  readonly #fetch: NonNullable<ClientOptions["fetch"]>;

  constructor({ url, key, headers = {}, fetch: send, timeoutMs = DEFAULT_TIMEOUT_MS }: ClientOptions) {
    if (key !== null && (typeof key !== "string" || !/^[!-~]+$/.test(key))) {
      throw new GateError(
        "InvalidArgument",
        "key: expected an API key, with no spaces or line breaks. If it comes from an environment variable, check that the variable is set",
      );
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
      const remedy = "Check the URL, and that the worker is running";
      throw new GateError("Unreachable", `${this.#base} could not be reached: ${message}. ${remedy}`, { cause });
    }
  }
}
