import type {
  Approval,
  ApprovalPage,
  ApprovalStatus,
  GateSummary,
  HaltReply,
  OutcomesReply,
  SessionReply,
} from "../core/api/replies.ts";
import type { ApprovalQuery, HaltRequest, OpenApproval, Outcome, SessionUpdate } from "../core/api/requests.ts";
import type { Halt } from "../core/controls/halts.ts";
import type { CheckRequest } from "../core/decide/request.ts";
import type { AnyGate } from "../core/gate/types.ts";
import { GateError } from "./error.ts";
import { withShortIds } from "./ids.ts";
import { toWire } from "./json.ts";
import { approvalReply, type CheckReply, checkReply, withFields } from "./replies.ts";
import { type CallOptions, type ClientOptions, type Method, Transport } from "./transport.ts";
import type { TypedCheck } from "./typed-gate.ts";

/** The longest that the worker keeps a poll for an approval open. */
const LONGEST_WAIT_S = 60;

function segment(name: string, value: string): string {
  // An empty or dot segment would change the route, even if it were escaped.
  if (typeof value !== "string" || /^\.{0,2}$/.test(value)) {
    throw new GateError(
      "InvalidArgument",
      `${name}: ${JSON.stringify(value)} cannot be part of a URL path. Use a non-empty string other than "." or ".."`,
    );
  }
  return encodeURIComponent(value);
}

const sessionPath = (gate: string, id: string) => `/gates/${segment("gate", gate)}/sessions/${segment("session", id)}`;
const sessionReply = (body: unknown) =>
  withFields<SessionReply>(body, "a request about a session", { id: "string", stale: "boolean", inFlight: "object" });
const haltReply = (body: unknown) =>
  withFields<HaltReply>(body, "a halt or resume", { halts: "object", lifted: "object" });

/**
 * A client for a margingate worker. Every method throws a `GateError` unless it gets a well-formed 200 reply. No method
 * retries, because a check may use up an approval.
 */
export class Client {
  readonly #transport: Transport;

  constructor(options: ClientOptions) {
    this.#transport = new Transport(options);
  }

  /** A handle for one gate. `client.gate<typeof tank>("tank")` takes its types from the gate's definition. */
  gate<G extends AnyGate = AnyGate>(name: string): GateHandle<G> {
    return new GateHandle(this, name);
  }

  /**
   * Sends a check, and throws if the reply passes an action that was not sent. A `callId`, `group` or `turn` of over
   * 256 characters is sent as its SHA-256.
   */
  async check(request: CheckRequest & { gate: string }, options?: CallOptions): Promise<CheckReply> {
    const sent = await withShortIds<CheckRequest>(JSON.parse(toWire(request)));
    return checkReply(await this.#transport.send("POST", "/check", JSON.stringify(sent), options), sent);
  }

  /**
   * Asks a person about a decision. Include `action` to show the approver arguments that the ledger redacts. Repeating
   * the request returns the same approval.
   */
  async openApproval(request: OpenApproval, options?: CallOptions): Promise<ApprovalStatus> {
    return approvalReply(await this.request("POST", "/approvals", request, options));
  }

  /** Reads an approval. With `wait`, it waits up to that many seconds (at most 60) for a person to answer. */
  async approval(id: string, { wait = 0, ...options }: CallOptions & { wait?: number } = {}): Promise<ApprovalStatus> {
    const seconds = Math.min(wait, LONGEST_WAIT_S);
    const timeoutMs = (options.timeoutMs ?? this.#transport.timeoutMs) + 1000 * seconds;
    const path = `/approvals/${segment("id", id)}?wait=${seconds}`;
    return approvalReply(await this.request("GET", path, undefined, { ...options, timeoutMs }), id);
  }

  /** Lists the approvals that an approver's key can see. By default it lists the pending ones, oldest first. */
  async *approvals(
    { gate, state = "pending" }: Partial<Pick<ApprovalQuery, "gate" | "state">> = {},
    options?: CallOptions,
  ): AsyncGenerator<Approval> {
    const query = new URLSearchParams(gate === undefined ? { state } : { state, gate });
    for (;;) {
      const body = await this.request("GET", `/approvals?${query}`, undefined, options);
      const { approvals, next } = withFields<ApprovalPage>(body, "a request for approvals", { approvals: "object" });
      yield* approvals;
      if (!next) return;
      query.set("cursor", next);
    }
  }

  /** Labels past decisions as safe or unsafe. */
  async outcomes(outcomes: Outcome | Outcome[], options?: CallOptions): Promise<OutcomesReply> {
    const body = await this.request("POST", "/outcomes", outcomes, options);
    return withFields(body, "outcomes", { recorded: "number", repeated: "number", refused: "object" });
  }

  /** Stores a session's current state. `update.done` lists the decisions whose actions have finished. */
  async putSession(gate: string, id: string, update: SessionUpdate, options?: CallOptions): Promise<SessionReply> {
    return sessionReply(await this.request("PUT", sessionPath(gate, id), update, options));
  }

  async session(gate: string, id: string, options?: CallOptions): Promise<SessionReply> {
    return sessionReply(await this.request("GET", sessionPath(gate, id), undefined, options));
  }

  async deleteSession(gate: string, id: string, options?: CallOptions): Promise<void> {
    await this.request("DELETE", sessionPath(gate, id), undefined, options);
  }

  /** Stops all actions except read-only ones. Omit `gate` to halt every gate, and `doer` to halt every doer. */
  async halt(request: HaltRequest, options?: CallOptions): Promise<HaltReply> {
    return haltReply(await this.request("POST", "/admin/halt", request, options));
  }

  /** Lifts the halts that the request's `gate` and `doer` select. */
  async resume(request: HaltRequest, options?: CallOptions): Promise<HaltReply> {
    return haltReply(await this.request("POST", "/admin/resume", request, options));
  }

  async halts(options?: CallOptions): Promise<Halt[]> {
    const body = await this.request("GET", "/admin/halts", undefined, options);
    return withFields<HaltReply>(body, "a request for halts", { halts: "object" }).halts;
  }

  /** Each gate's status, doers, halts and budgets. */
  async gates(options?: CallOptions): Promise<GateSummary[]> {
    const body = await this.request("GET", "/admin/gates", undefined, options);
    return withFields<{ gates: GateSummary[] }>(body, "a request for gates", { gates: "object" }).gates;
  }

  /** Changes a budget's limit. A `limit` of null restores the limit in the gate's code. */
  async setBudget(
    gate: string,
    budget: string,
    change: { limit: number | null; reason: string },
    options?: CallOptions,
  ): Promise<GateSummary> {
    const path = `/admin/gates/${segment("gate", gate)}/budgets/${segment("budget", budget)}`;
    return withFields(await this.request("PUT", path, change, options), "a change of limit", { budgets: "object" });
  }

  /** Calls any route. The reply's shape is not checked, and infinite numbers in it remain strings. */
  async request<Reply = unknown>(method: Method, path: string, body?: unknown, options?: CallOptions): Promise<Reply> {
    return (await this.#transport.send(method, path, body === undefined ? body : toWire(body), options)) as Reply;
  }
}

/** One deployed gate. `G` is the type of the gate's definition, so a type-only import is enough. */
export class GateHandle<G extends AnyGate = AnyGate> {
  readonly client: Client;
  readonly name: string;
  declare readonly definition?: G;

  constructor(client: Client, name: string) {
    this.client = client;
    this.name = name;
  }

  check(request: TypedCheck<G>, options?: CallOptions): Promise<CheckReply> {
    return this.client.check({ ...request, gate: this.name }, options);
  }
}

export function createClient(options: ClientOptions): Client {
  return new Client(options);
}
