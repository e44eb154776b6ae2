import { z } from "zod";
import { note } from "../../cli/terminal.ts";
import { isFresh } from "../../client/clear.ts";
import { type Action, type Pass, Refusal } from "../../client/index.ts";
import { actionDigest } from "../../core/calls/digests.ts";
import { actionSchema } from "../../core/decide/request.ts";
import { describeIssue, messageOf } from "../../core/errors.ts";
import { LIMITS } from "../../core/limits.ts";
import { admit, feedbackOf, type HostCall, refusalByHalt } from "../admit.ts";
import { routeOf } from "../routes.ts";
import type { Settings } from "../settings.ts";
import { ambiguousArgument, ambiguousLine, ambiguousMessage } from "./ambiguity.ts";
import { OVER_THE_LIMIT, OversizedMessage } from "./lines.ts";
import { batchOf, ERROR_CODE, errorReply, type Message, ownRequest, refusalReply } from "./messages.ts";
import { Task } from "./task.ts";
import { Failure, type Receiver, report } from "./upstream.ts";

const { name, args } = actionSchema.shape;
const callParamsSchema = z.object({ name, arguments: args.nullable() });

/** These stay open for as long as the client listens. */
const STREAMS = ["subscriptions/listen", "events/stream"];

/** Called once for each of the client's messages, with nothing if no reply is due. */
type Answer = (reply?: Message) => void;

/** A call that the gate has let through. */
interface Passed {
  action: Action;
  pass: Pass;
  callId: string;
  group: string;
}

const PAUSED_KEPT = 10_000;
const pauseOf = (action: Action, state: string | undefined) => JSON.stringify([actionDigest(action), state]);

/** A request that has no reply yet. */
interface Pending {
  request: Message;
  answer: Answer;
  /** Set while the gate is deciding. The server has not seen the request yet. */
  held?: AbortController;
  passed?: Passed;
}

export interface Peers {
  toClient(message: Message): void;
  toServer(message: Message): void;
}

const isMessage = (each: Message) => each.isClosed && (each.has("jsonrpc") || (each.isReply && each.has("id")));

function uncheckable(request: Message, cause: string): Message {
  report(`refused a call, since ${cause}`);
  const text = `This call was not run. It cannot be checked, since ${cause}. The same call will always be refused.`;
  return refusalReply(request, text, { why: "failed" });
}

/**
 * Relays messages as the bytes that were sent, and holds each `tools/call` until the gate has decided. It takes no part
 * in the handshake, so the two ends agree on their own version, capabilities and extensions.
 */
export class GatingProxy implements Receiver {
  readonly #peers: Peers;
  readonly #settings: Settings;
  readonly #task = new Task();
  readonly #pending = new Map<string | undefined, Pending>();
  /** The calls that the server has paused to ask for input. The client sends such a call again. */
  readonly #paused = new Map<string, Passed>();
  #onSettled?: () => void;

  constructor(peers: Peers, settings: Settings) {
    this.#peers = peers;
    this.#settings = settings;
  }

  fromClient(line: Message): void {
    const answer: Answer = (reply) => reply && this.#peers.toClient(reply);
    if (line instanceof OversizedMessage) {
      const cause = `it is ${OVER_THE_LIMIT}`;
      answer(line.isRequest && line.method === "tools/call" ? uncheckable(line, cause) : this.#reject(line, cause));
      return;
    }
    const cause = ambiguousLine(line);
    const messages = line.unbatched();
    const handle = (message: Message, answer: Answer) =>
      cause ? answer(this.#reject(message, cause, ERROR_CODE.parse)) : this.#handle(message, answer);
    if (!line.isArray || !messages.some(({ isObject }) => isObject)) handle(line, answer);
    // The client is answering a batch that the server sent.
    else if (!cause && messages.every((each) => each.isReply && !ambiguousMessage(each))) this.#peers.toServer(line);
    else {
      // Few servers read batches, and the gate may pass only part of one.
      const replies = messages.map(
        (message) => new Promise<Message | undefined>((resolve) => handle(message, resolve)),
      );
      Promise.all(replies).then((all) => {
        const due = all.filter((reply) => reply !== undefined);
        if (due.length > 0) answer(batchOf(due));
      });
    }
  }

  fromServer(line: Message): void {
    const messages = line.unbatched();
    if (line instanceof OversizedMessage) {
      const cause = `the MCP server sent a message that is ${OVER_THE_LIMIT}`;
      if (line.isRequest) this.#peers.toServer(errorReply(line, ERROR_CODE.invalidRequest, cause));
      if (line.isReply) this.fail(line, new Failure(cause, { mayHaveRun: true }));
      else report(cause);
    } else if (!line.isClosed || !messages.some(isMessage)) note(line.text);
    else if (!messages.some((each) => each.isReply && this.#pending.has(each.key))) this.#peers.toClient(line);
    else for (const message of messages) this.#deliver(message);
  }

  fail({ key }: Message, { message, mayHaveRun }: Failure): void {
    const pending = this.#settle(key);
    if (!pending) return;
    report(message);
    pending.held?.abort();
    const outcome = mayHaveRun ? "The request may have been carried out." : "The request was not carried out.";
    const answer = () =>
      pending.answer(errorReply(pending.request, ERROR_CODE.internal, `margingate: ${message}. ${outcome}`));
    // If the tool may still be running, its move is not reported as done.
    if (mayHaveRun || !pending.passed) answer();
    else pending.passed.pass.finish().then(answer);
  }

  /** Resolves when every request so far has its reply. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onSettled = () => {
        if ([...this.#pending.values()].every(({ request }) => STREAMS.includes(request.method ?? ""))) resolve();
      };
      this.#onSettled();
    });
  }

  /** Fails every call that the gate is still deciding, so that none of them runs. */
  failHeldCalls(cause: string): void {
    for (const { request, held } of this.#pending.values()) {
      if (held) this.fail(request, new Failure(cause, { mayHaveRun: false }));
    }
  }

  failSentRequests(cause: string): void {
    for (const { request } of this.#pending.values()) this.fail(request, new Failure(cause, { mayHaveRun: true }));
  }

  /** Rejects a message. An error for the server is sent here, and an error for the client is returned. */
  #reject(message: Message, cause: string, code: number = ERROR_CODE.invalidRequest): Message | undefined {
    report(`refused a message from the client, since ${cause}`);
    const error = errorReply(message, code, `The proxy refused the client's message, since ${cause}.`);
    if (message.isReply) {
      if (message.key !== undefined) this.#peers.toServer(error);
      return undefined;
    }
    const isNotification = message.method !== undefined && message.isClosed && !message.has("id");
    return isNotification ? undefined : error;
  }

  #handle(message: Message, answer: Answer): void {
    const cause = ambiguousMessage(message) ?? this.#faultOfId(message);
    if (cause) answer(this.#reject(message, cause));
    else if (message.isRequest) this.#request({ request: message, answer });
    else {
      const cancelled = this.#settle(message.cancels);
      cancelled?.answer();
      if (cancelled?.held) cancelled.held.abort();
      else if (message.get("result")?.get("action")) this.#passInput(message);
      else this.#peers.toServer(message);
      answer();
    }
  }

  /**
   * Relays the user's input to a waiting tool, unless there is a halt. In protocol versions with a handshake, the tool
   * waits inside its call, so withholding the input is the only way to stop it.
   */
  #passInput(reply: Message): void {
    const { passed } = [...this.#pending.values()].find(({ passed }) => passed && !isFresh(passed.pass)) ?? {};
    if (!passed) this.#peers.toServer(reply);
    else {
      refusalByHalt(this.#settings, passed.action, { onError: report }).then((refusal) =>
        this.#peers.toServer(refusal ? errorReply(reply, ERROR_CODE.internal, refusal.feedback) : reply),
      );
    }
  }

  #faultOfId({ isRequest, key, method }: Message): string | undefined {
    if (isRequest) return this.#pending.has(key) ? "its id is in use by a request that has no reply yet" : undefined;
    return method === "tools/call" ? "a tools/call needs a string or a number as its id" : undefined;
  }

  #request(pending: Pending): void {
    const { request } = pending;
    this.#pending.set(request.key, pending);
    if (request.method !== "tools/call") this.#peers.toServer(request);
    else {
      this.#call(pending).catch((error) => {
        report(error);
        this.#refuse(
          errorReply(
            request,
            ERROR_CODE.internal,
            "The call could not be checked. The proxy's standard error has the cause.",
          ),
        );
      });
    }
  }

  async #call(pending: Pending): Promise<void> {
    const { request } = pending;
    const tool = request.params?.get("name")?.string;
    // No gate reads this tool's arguments, so they need no validation.
    if (tool && routeOf(this.#settings.routes, tool) === "allow") return this.#hold(pending, { name: tool, args: {} });
    if (request.bytes.length > LIMITS.evidenceBodyBytes) {
      return this.#refuse(uncheckable(request, `it is too large for a gate, at ${request.bytes.length} bytes`));
    }
    const host = request.params?.parse();
    const parsed = callParamsSchema.safeParse(host);
    if (!parsed.success)
      return this.#refuse(errorReply(request, ERROR_CODE.invalidParams, describeIssue(parsed.error)));
    const written = request.params?.get("arguments");
    const cause = written && ambiguousArgument(written);
    if (cause) return this.#refuse(uncheckable(request, cause));

    return this.#hold(pending, { name: parsed.data.name, args: parsed.data.arguments ?? {} }, host);
  }

  async #hold(pending: Pending, action: Action, host?: unknown): Promise<void> {
    const { request } = pending;
    const { pass, callId = crypto.randomUUID(), group = this.#task.group() } = this.#resume(request, action) ?? {};
    const cancellation = new AbortController();
    pending.held = cancellation;
    const outcome = await this.#decide(request, action, { host, pass, callId, group, signal: cancellation.signal });
    pending.held = undefined;
    if (outcome instanceof Refusal) {
      if (!cancellation.signal.aborted) this.#refuse(refusalReply(request, feedbackOf(outcome), outcome.details));
    } else if (cancellation.signal.aborted) await outcome.finish();
    else {
      pending.passed = { action, pass: outcome, callId, group };
      this.#peers.toServer(request);
    }
  }

  async #decide(request: Message, action: Action, call: Omit<HostCall, "onError">): Promise<Pass | Refusal> {
    // Node 20 may garbage-collect an AbortSignal.timeout that only AbortSignal.any refers to, so use a timer.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), this.#settings.timeoutMs);
    deadline.signal.onabort = () =>
      report(
        `"${action.name}" was refused, since its check took longer than --timeout. Check the worker and any evidence command.`,
      );
    const signal = AbortSignal.any([call.signal, deadline.signal]);
    return admit(this.#settings, action, {
      ...{ ...call, signal },
      runProbe: (probe) => this.#probe(probe, request, signal),
      onApproval: ({ expiresAt }) => this.#task.lastUntil(Date.parse(expiresAt)),
      onError: (error) => report(`"${action.name}": ${messageOf(error)}`),
    }).finally(() => clearTimeout(timer));
  }

  #resume({ params }: Message, action: Action): Passed | undefined {
    if (!params?.get("inputResponses") && !params?.get("requestState")) return undefined;
    const pause = pauseOf(action, params.get("requestState")?.string);
    const paused = this.#paused.get(pause);
    this.#paused.delete(pause);
    return paused;
  }

  /** Runs a probe. Its result goes to the next check, and not to the client. */
  #probe({ name, args }: Action, call: Message, signal: AbortSignal): Promise<unknown> {
    const request = ownRequest("tools/call", { name, arguments: args }, call);
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      signal.addEventListener("abort", () => reject(signal.reason));
      const answer: Answer = (reply) => {
        const result = reply?.get("error") ? undefined : (reply?.get("result")?.parse() as Record<string, unknown>);
        if (result && !result.isError && (result.resultType ?? "complete") === "complete") resolve(result);
        else reject(new Error(`the probe "${name}" failed: ${reply?.text.slice(0, 1000)}`));
      };
      this.#pending.set(request.key, { request, answer });
      this.#peers.toServer(request);
    });
  }

  #deliver(message: Message): void {
    // The server has not seen a held call, so a reply with its id is to an earlier request.
    const pending = message.isReply && !this.#pending.get(message.key)?.held && this.#settle(message.key);
    if (!pending) this.#peers.toClient(message);
    else if (!pending.passed) pending.answer(message);
    else this.#finish(pending.passed, message).then(() => pending.answer(message));
  }

  async #finish(passed: Passed, reply: Message): Promise<void> {
    const result = reply.get("result");
    const type = result?.get("resultType")?.string;
    if (type === "input_required")
      this.#paused.set(pauseOf(passed.action, result?.get("requestState")?.string), passed);
    // Report the move as done before the client can propose another, unless the tool continues as an MCP task.
    else if (!result?.get("task") && type !== "task") await passed.pass.finish();
    if (this.#paused.size > PAUSED_KEPT) this.#paused.delete(this.#paused.keys().next().value as string);
  }

  #refuse(reply: Message): void {
    this.#settle(reply.key)?.answer(reply);
  }

  #settle(key: string | undefined): Pending | undefined {
    const pending = this.#pending.get(key);
    this.#pending.delete(key);
    this.#onSettled?.();
    return pending;
  }
}
