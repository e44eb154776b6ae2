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
/** An approval does not hold if something new objects, and then a person is asked again. */
const APPROVALS_PER_CALL = 3;
const PASS_MS = 5000;
const CALLBACK_MS = 30_000;
/** How long a tool's result waits for its move to be reported done. */
const FINISH_MS = 5000;

/** One tool call, as a framework makes it. */
export interface Attempt<Runtime = unknown> extends Pick<CheckRequest, "resumed" | "incidental"> {
  name: string;
  args: unknown;
  /** Names the call and its approval, in any process. Default: a new one. */
  callId?: string;
  /** Names the model's message, for providers that number each one's calls anew. Give the same one on resuming. */
  turn?: string;
  /** The framework's name for the conversation. The options' `group` comes first. */
  group?: string;
  /** The framework's conversation, which is sent only with the option `transcript`. */
  messages?: readonly unknown[];
  /** An unused pass of this call. It is given back while it is good; after that the call is checked again, and counts once. */
  pass?: Pass;
  runtime: Runtime;
  signal?: AbortSignal;
}

/** Leave to run a tool once, within 5 seconds. Any approval has been spent, and any move is in flight. */
export interface Pass {
  /** What the gate checked: run the tool with these. */
  args: Action["args"];
  /** Undefined only under `runUncheckedWhenGateIsDown`. */
  decision: CheckReply | undefined;
  /** When it was given. */
  at: number;
  /** If it came after a probe. A check that takes its place is a second stage too. */
  probed?: { parent: string; probe: Call["probe"] };
  /** Call it when the tool has ended, however it ended. It never rejects. */
  finish(): Promise<void>;
}

export function isFresh({ at }: Pick<Pass, "at">): boolean {
  return Math.abs(Date.now() - at) < PASS_MS;
}

/** Whether a decision is one to put to a person. */
export function isForAPerson(decision: CheckReply | undefined, askOn: readonly string[] = ASK_ON): boolean {
  return decision?.overrideable === true && askOn.includes(decision.decision);
}

/** A hazard in an old state would stand for good if nothing read the world again, so any objection of staleness counts. */
function wantsRefresh({ decision, reasonCode, evaluation: { objections = [] } }: CheckReply): boolean {
  const reasons = [reasonCode, ...objections.map((objection) => objection.reasonCode)];
  return decision !== "PASS" && (reasons.includes("STALE_METRICS") || reasonCode === "UNKNOWN_SESSION");
}

/** Takes one call through check, probe and approval. It never rejects: whatever goes wrong is a refusal. */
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
  /** The pass that the next check takes the place of. */
  private unused?: CheckReply;
  /** What stopped the first check of a new call from being answered. */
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
      return await this.pursue();
    } catch (error) {
      if (!call.signal?.aborted) await this.report(error);
      if (this.outage && options.runUncheckedWhenGateIsDown === true) return this.pass(call.action.args);
      return this.refuse("failed", failureFeedback(attempt.name, error), error);
    }
  }

  private async pursue(): Promise<Pass | Refusal> {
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
      if (!approval && asked < APPROVALS_PER_CALL && isForAPerson(decision, askOn) && askIf?.(decision) !== false) {
        approval = await gate.client.openApproval({ decisionId: decision.id, action }, { signal });
      }
      if (!approval || asked++ > APPROVALS_PER_CALL) {
        return this.refuse(decision.reasonCode === "DENIED" ? "denied" : "blocked", decision.feedback);
      }
      const isOwn = approval.decisionId === decision.id;
      const isNews = this.attempt.resumed !== true || isOwn;
      if (approval.state === "pending" && isNews) await this.tell("onApproval", onApproval, approval);
      const answered = await awaitAnswer(gate.client, approval, { waitMs, signal });
      const { state, used } = answered;
      // A retry may have waited on another context's approval. Only a check can say whether it may have the note.
      const hasJoined = this.attempt.resumed === "retry" && approval.state === "pending" && !isOwn;
      if (state === "denied" && hasJoined) continue;
      this.approval = answered;
      if (state !== "approved" || used)
        return this.refuse(state === "approved" ? "used" : state, approvalFeedback(answered));
    }
  }

  private async decide(mayAsk: boolean): Promise<CheckReply> {
    const { probes = {} as NonNullable<typeof this.options.probes>, probeOnAsk, askIf } = this.options;
    // Where a callback has a say, the approval is opened after it.
    const decision = await this.checkFresh(mayAsk && !askIf && !probeOnAsk);
    const { id, probe, approval } = decision;
    const wanted = !approval && (decision.decision === "PROBE" || (decision.decision === "ASK" && probeOnAsk));
    const runProbe = wanted && probe && !this.parent && Object.hasOwn(probes, probe.name) && probes[probe.name];
    if (!runProbe) return decision;
    this.call.probe = { ...probe, result: await this.read(probe.name, () => runProbe(probe.args, this.call)) };
    this.parent = id;
    return this.checkFresh(mayAsk && !askIf);
  }

  /** Refreshes the session first, or else once the gate has found it stale or unknown. */
  private async checkFresh(asks: boolean): Promise<CheckReply> {
    const { read, refresh = read ? "always" : "stale" } = this.session ?? {};
    if (refresh === "always" && !read) throw new GateError("InvalidArgument", 'session: refresh: "always" needs read');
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
    const stated = await this.read("metadata", options.metadata);
    const request = {
      ...fields,
      doer: fields.doer ?? options.doer,
      group: fields.group ?? (await this.read("group", options.group ?? attempt.group)),
      metadata: stated ? ({ ...stated, ...fields.metadata } as MoreFields["metadata"]) : fields.metadata,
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
    const told = this.tell("onDecision", options.onDecision, structuredClone(decision));
    // An observer that has outlasted one pass would outlast the next too.
    if (!unused || unused === attempt.pass?.decision) await told;
    return decision;
  }

  private async transcript(option: Exclude<typeof this.options.transcript, false>): Promise<Message[] | undefined> {
    const messages = option === true ? this.attempt.messages : await this.read("transcript", option);
    if (option !== true || messages) return messages && lastMessages(messages, SENT_BYTES);
    throw new GateError("InvalidArgument", "transcript: tools get no conversation here, so give a function for it");
  }

  private noteOutage<Reply>(request: Promise<Reply>): Promise<Reply> {
    return request.catch((error) => {
      // An outage must not undo an objection, and an agent could bring about a 4xx.
      const isNew = !this.decision && !this.attempt.resumed;
      const isOdd = error.code === "UnexpectedReply" && error.status < 400;
      if (isNew && error instanceof GateError && (error.isOutage || isOdd)) this.outage = error;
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

  /** An option's value. One that is a callback may not outlast the call's signal, nor its time limit. */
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
      // The report goes on by itself if it is slow.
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

  /** An observer's failure does not cost a call its pass. */
  private async tell<News>(
    name: string,
    observer: ((news: News, call: Call<AnyGate, Runtime>) => unknown) | undefined,
    news: News,
  ): Promise<void> {
    await this.read(name, observer && (() => observer(news, this.call))).catch((error) =>
      this.call.signal?.aborted ? undefined : this.report(error),
    );
  }

  private async report(error: unknown): Promise<void> {
    const log = (cause: unknown) => console.error(`margingate: "${this.attempt.name}":`, cause);
    const { onError = log } = this.options;
    await within('"onError"', this.callbackMs, undefined, () => onError(error)).catch(log);
  }
}
