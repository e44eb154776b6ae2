import type { ApprovalStatus } from "../core/api/replies.ts";
import type { CheckRequest } from "../core/decide/request.ts";
import type { AnyGate } from "../core/gate/types.ts";
import type { Action, Awaitable } from "../core/gate/values.ts";
import { awaitAnswer } from "./approvals.ts";
import { GateError } from "./error.ts";
import { plainArguments, sameJson } from "./json.ts";
import type { Call, GateOptions, MoreFields, SessionOptions } from "./options.ts";
import { approvalFeedback, failureFeedback, Refusal, type RefusalDetails } from "./refusal.ts";
import type { CheckReply } from "./replies.ts";
import { within } from "./time-limit.ts";
import { lastMessages, type Message, SENT_BYTES } from "./transcript.ts";

const ASK_ON = ["ASK", "REJECT_STATE"] as const;
/** How often one call may ask a person. An approval does not cover a new objection, so a call may have to ask again. */
const APPROVALS_PER_CALL = 3;
const PASS_MS = 5000;
const CALLBACK_MS = 30_000;
/** The longest that a tool's result is delayed while the session is notified that the action is done. */
const FINISH_MS = 5000;

/** One tool call, as a framework makes it. */
export interface Attempt<Runtime = unknown> extends Pick<CheckRequest, "resumed" | "incidental"> {
  name: string;
  args: unknown;
  /** Identifies the call, so that any process can find its approval. Default: a random id. */
  callId?: string;
  /** The id of the model's message, for providers that reuse call ids in each message. Pass the same id on resuming. */
  turn?: string;
  /** The framework's id for the conversation. The `group` option takes precedence. */
  group?: string;
  /** The conversation so far. It is sent only if the `transcript` option is true. */
  messages?: readonly unknown[];
  /**
   * An earlier pass for this call that has not been used. If it is still valid, `clear` returns it. Otherwise the call
   * is checked again, without being counted twice.
   */
  pass?: Pass;
  runtime: Runtime;
  signal?: AbortSignal;
}

/**
 * Permission to run a tool once, within 5 seconds. Any approval has been used up, and any session counts the action as
 * in progress.
 */
export interface Pass {
  /** The arguments that the gate checked. Run the tool with these. */
  args: Action["args"];
  /** Undefined only under `runUncheckedWhenGateIsDown`. */
  decision: CheckReply | undefined;
  /** When the pass was given, in milliseconds since the epoch. */
  at: number;
  /** Set if the pass followed a probe, so that a check which renews the pass is also sent as a second stage. */
  probed?: { parent: string; probe: Call["probe"] };
  /** Call this when the tool has ended, even if it failed. It never rejects. */
  finish(): Promise<void>;
}

export function isFresh({ at }: Pick<Pass, "at">): boolean {
  return Math.abs(Date.now() - at) < PASS_MS;
}

/** Whether a person should be asked about this decision. */
export function needsPerson(decision: CheckReply | undefined, askOn: readonly string[] = ASK_ON): boolean {
  return decision?.overrideable === true && askOn.includes(decision.decision);
}

/**
 * Whether to refresh the session. Any objection that says it is stale counts, even if the main reason is a hazard,
 * because a hazard found in an old state would otherwise never clear.
 */
function wantsRefresh({ decision, reasonCode, evaluation: { objections = [] } }: CheckReply): boolean {
  const reasons = [reasonCode, ...objections.map((objection) => objection.reasonCode)];
  return decision !== "PASS" && (reasons.includes("STALE_METRICS") || reasonCode === "UNKNOWN_SESSION");
}

/** Names only the field, because a schema's own message could quote the value. */
function invalidContext({ evaluation }: CheckReply, sent: unknown): GateError {
  const field = /^context: ([^\s:]+): /.exec(evaluation.error ?? "")?.[1];
  const cause = field
    ? `its field "${field}" is missing or wrong`
    : sent == null
      ? "none was sent"
      : "it has the wrong shape";
  const message = `the context is not valid: ${cause}. Send a context that matches the gate's schema`;
  return new GateError("InvalidArgument", message, { field: field ? `context.${field}` : "context" });
}

/**
 * Checks one tool call, running probes and asking a person as needed. Use it to write an adapter. It never rejects: any
 * failure becomes a `Refusal`.
 *
 * Given a `Pass`, run the tool with the pass's `args`, and then call its `finish()`. If the tool does not start at
 * once, call `clear` again just before it starts, with the pass as `attempt.pass`.
 */
export function clear<Runtime>(
  options: GateOptions<AnyGate, Runtime>,
  attempt: Attempt<Runtime>,
): Promise<Pass | Refusal> {
  return new GatedCall(options, attempt).outcome();
}

class GatedCall<Runtime> {
  private readonly options: GateOptions<AnyGate, Runtime>;
  private readonly attempt: Attempt<Runtime>;
  private readonly call: Call<AnyGate, Runtime>;
  private readonly callbackMs: number;
  private session?: SessionOptions;
  private parent?: string;
  private decision?: CheckReply;
  private decidedAt = 0;
  private approval?: ApprovalStatus;
  /** An unused pass, which the next check renews. */
  private unused?: CheckReply;
  /** Set if an outage prevented the first check of a new call. */
  private outage?: GateError;

  constructor(options: GateOptions<AnyGate, Runtime>, attempt: Attempt<Runtime>) {
    const { name, runtime, signal } = attempt;
    this.options = options;
    this.attempt = attempt;
    this.callbackMs = options.callbackTimeoutMs ?? CALLBACK_MS;
    this.unused = attempt.pass?.decision;
    this.call = { action: { name, args: {} }, callId: attempt.callId || crypto.randomUUID(), runtime, signal };
  }

  async outcome(): Promise<Pass | Refusal> {
    const { options, attempt, call } = this;
    try {
      call.action.args = plainArguments(attempt.args);
      const isSame = sameJson(attempt.pass?.args, call.action.args);
      if (attempt.pass && isSame && isFresh(attempt.pass)) return attempt.pass;
      if (!isSame) await attempt.pass?.finish();
      else if (attempt.pass?.probed) ({ parent: this.parent, probe: call.probe } = attempt.pass.probed);
      this.session = await this.read("session", options.session);
      return await this.checkUntilSettled();
    } catch (error) {
      if (!call.signal?.aborted) await this.report(error);
      if (this.outage && options.runUncheckedWhenGateIsDown === true) return this.pass(call.action.args);
      return this.refuse("failed", failureFeedback(attempt.name, error), error);
    }
  }

  private async checkUntilSettled(): Promise<Pass | Refusal> {
    const { gate, askOn, askIf, onApproval, waitMs = 0 } = this.options;
    const { action, signal } = this.call;
    for (let asked = 0; ; ) {
      const decision = await this.decide(asked < APPROVALS_PER_CALL);
      if (decision.decision === "PASS") {
        if (isFresh({ at: this.decidedAt })) return this.pass((decision.action as Action).args, decision);
        this.unused = decision;
        continue;
      }
      let { approval } = decision;
      if (!approval && asked < APPROVALS_PER_CALL && needsPerson(decision, askOn) && askIf?.(decision) !== false) {
        approval = await gate.client.openApproval({ decisionId: decision.id, action }, { signal });
      }
      if (!approval || asked++ > APPROVALS_PER_CALL) {
        return this.refuse(decision.reasonCode === "DENIED" ? "denied" : "blocked", decision.feedback);
      }
      const isOwn = approval.decisionId === decision.id;
      const shouldNotify = this.attempt.resumed !== true || isOwn;
      if (approval.state === "pending" && shouldNotify) await this.notify("onApproval", onApproval, approval);
      const answered = await awaitAnswer(gate.client, approval, { waitMs, signal });
      const { state, used } = answered;
      // A retry may have joined an approval that was opened under another context. Check again, so that the worker
      // decides whether this call may see the denial's note.
      const hasJoined = this.attempt.resumed === "retry" && approval.state === "pending" && !isOwn;
      if (state === "denied" && hasJoined) continue;
      this.approval = answered;
      if (state !== "approved" || used)
        return this.refuse(state === "approved" ? "used" : state, approvalFeedback(answered));
    }
  }

  private async decide(mayAsk: boolean): Promise<CheckReply> {
    const { probes = {} as NonNullable<typeof this.options.probes>, probeOnAsk, askIf } = this.options;
    // With `askIf` or `probeOnAsk`, the check must not open an approval, because the callback has to run first.
    const decision = await this.checkFresh(mayAsk && !askIf && !probeOnAsk);
    const { id, probe, approval } = decision;
    const wanted = !approval && (decision.decision === "PROBE" || (decision.decision === "ASK" && probeOnAsk));
    const runProbe = wanted && probe && !this.parent && Object.hasOwn(probes, probe.name) && probes[probe.name];
    if (!runProbe) return decision;
    this.call.probe = { ...probe, result: await this.read(probe.name, () => runProbe(probe.args, this.call)) };
    this.parent = id;
    return this.checkFresh(mayAsk && !askIf);
  }

  /** Refreshes the session and checks. With `refresh: "stale"`, it refreshes only if a first check asks for that. */
  private async checkFresh(asks: boolean): Promise<CheckReply> {
    const { read, refresh = read ? "always" : "stale" } = this.session ?? {};
    if (refresh === "always" && !read) {
      throw new GateError(
        "InvalidArgument",
        'session: refresh: "always" needs a read function. Add one, or remove refresh',
      );
    }
    if (refresh === "stale") {
      const decision = await this.check(asks);
      if (!read || !wantsRefresh(decision)) return decision;
    }
    await this.refresh([], this.call.signal);
    return this.check(asks);
  }

  private async check(asks: boolean): Promise<CheckReply> {
    const { options, attempt, call, parent, session, approval, unused } = this;
    const { score, ...fields }: MoreFields = (await this.read("fields", options.fields)) ?? {};
    const baseMetadata = await this.read("metadata", options.metadata);
    const request = {
      ...fields,
      doer: fields.doer ?? options.doer,
      group: fields.group ?? (await this.read("group", options.group ?? attempt.group)),
      metadata: baseMetadata ? ({ ...baseMetadata, ...fields.metadata } as MoreFields["metadata"]) : fields.metadata,
      context: await this.read("context", options.context),
      transcript: options.transcript ? await this.transcript(options.transcript) : undefined,
      candidates: [{ ...call.action, score }],
      ...{ callId: call.callId, turn: attempt.turn, session: session?.id, actor: session?.actor },
      ...{ overrideToken: approval?.overrideToken, renews: unused?.id, incidental: attempt.incidental },
      askOn: asks ? [...new Set(options.askOn ?? ASK_ON)] : [],
      resumed: attempt.resumed || Boolean(approval ?? unused?.override) || undefined,
      ...(parent && { stage: 2 as const, parent }),
    };
    const decision = await this.noteOutage(options.gate.check(request, { signal: call.signal }));
    [this.decision, this.decidedAt] = [decision, Date.now()];
    if (decision.reasonCode === "INVALID_CONTEXT" && decision.decision !== "PASS")
      await this.report(invalidContext(decision, request.context));
    const notified = this.notify("onDecision", options.onDecision, structuredClone(decision));
    // Do not wait for `onDecision` again if it was so slow that a pass expired, or the next pass would expire too.
    if (!unused || unused === attempt.pass?.decision) await notified;
    return decision;
  }

  private async transcript(option: Exclude<typeof this.options.transcript, false>): Promise<Message[] | undefined> {
    const messages = option === true ? this.attempt.messages : await this.read("transcript", option);
    if (option !== true || messages) return messages && lastMessages(messages, SENT_BYTES);
    throw new GateError(
      "InvalidArgument",
      "transcript: true works only with an adapter that can read the conversation. Pass a function that returns the messages",
    );
  }

  private noteOutage<Reply>(request: Promise<Reply>): Promise<Reply> {
    return request.catch((error) => {
      // Only a new call may run unchecked, since an outage must not cancel an earlier objection. A 4xx is not an
      // outage, because an agent could cause one on purpose.
      const isNew = !this.decision && !this.attempt.resumed;
      const isMalformed = error.code === "UnexpectedReply" && error.status < 400;
      if (isNew && error instanceof GateError && (error.isOutage || isMalformed)) this.outage = error;
      throw error;
    });
  }

  private async refresh(done: string[], signal?: AbortSignal): Promise<void> {
    const { session, options } = this;
    const read = session?.read?.bind(session);
    if (!session || !read) return;
    const began = performance.now();
    const { actors, state } = await within('"session.read"', this.callbackMs, signal, () => read());
    const update = { actors, state, done, readMs: Math.floor(performance.now() - began) };
    await this.noteOutage(options.gate.client.putSession(options.gate.name, session.id, update));
  }

  /** Resolves an option that may be a callback. The wait ends at the time limit, or when the call is cancelled. */
  private async read<Value>(
    name: string,
    option: Value | ((call: Call<AnyGate, Runtime>) => Awaitable<Value>),
  ): Promise<Value> {
    if (typeof option !== "function") return option;
    return within(`"${name}"`, this.callbackMs, this.call.signal, () => (option as CallableFunction)(this.call));
  }

  private pass(args: Action["args"], decision?: CheckReply): Pass {
    const finish = async () => {
      if (!decision || !this.session?.read) return;
      // A slow report continues in the background.
      const reported = this.refresh([decision.id]).catch((error) => this.report(error));
      await within("the report", FINISH_MS, this.call.signal, () => reported).catch(() => {});
    };
    const probed = this.parent === undefined ? undefined : { parent: this.parent, probe: this.call.probe };
    return { args, decision, at: decision ? this.decidedAt : Date.now(), probed, finish };
  }

  private async refuse(why: RefusalDetails["why"], feedback: string, error?: unknown): Promise<Refusal> {
    const { call, decision, approval, unused } = this;
    if (unused) await this.pass({}, unused).finish();
    return new Refusal(feedback, { why, callId: call.callId, decision, approval, error });
  }

  /** Calls `onDecision` or `onApproval`. An error there is reported, and does not affect the call. */
  private async notify<Payload>(
    name: string,
    observer: ((payload: Payload, call: Call<AnyGate, Runtime>) => unknown) | undefined,
    payload: Payload,
  ): Promise<void> {
    await this.read(name, observer && (() => observer(payload, this.call))).catch((error) =>
      this.call.signal?.aborted ? undefined : this.report(error),
    );
  }

  private async report(error: unknown): Promise<void> {
    // A GateError's message gives the cause and the remedy, so its stack is not logged.
    const log = (cause: unknown) =>
      console.error(`margingate: "${this.attempt.name}":`, cause instanceof GateError ? cause.message : cause);
    const { onError = log } = this.options;
    await within('"onError"', this.callbackMs, undefined, () => onError(error)).catch(log);
  }
}
