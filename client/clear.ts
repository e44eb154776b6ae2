import type { ApprovalStatus } from "../core/api/replies.ts";
import type { AnyGate } from "../core/gate/types.ts";
import type { Action } from "../core/gate/values.ts";
import { awaitAnswer } from "./approvals.ts";
import { GateError } from "./error.ts";
import { plainArguments } from "./json.ts";
import type { Call, GateOptions, MoreFields, SessionOptions } from "./options.ts";
import { Refusal, type RefusalDetails } from "./refusal.ts";
import type { CheckReply } from "./replies.ts";

const ASK_ON: readonly string[] = ["ASK", "REJECT_STATE"];
/** A token is refused if something new objects, and then a person is asked again. */
const APPROVALS_PER_CALL = 3;

export interface Attempt<Runtime = unknown> {
  name: string;
  args: unknown;
  /** Names the call and its approval, in any process. Default: a new one. */
  callId?: string;
  /**
   * The call may have been put to a person before, so their answer is looked up first. "maybe" is for a framework that
   * does not say: it differs only in a trial, where an outage then lets the call run as if it were new.
   */
  resumed?: boolean | "maybe";
  /** The framework's name for the conversation: the group, unless the options give one. */
  conversation?: string;
  runtime: Runtime;
  signal?: AbortSignal;
}

/** Leave to run a tool once, now. Any token has been spent, and any move is in flight. */
export interface Pass {
  /** What the gate checked: run the tool with these. */
  args: Action["args"];
  /** Undefined only under `runUncheckedWhenGateIsDown`. */
  decision: CheckReply | undefined;
  /** Call it when the tool has ended, however it ended. It never rejects. */
  finish(): Promise<void>;
}

/** Whether a decision is one to put to a person. */
export function isForAPerson(decision: CheckReply | undefined, askOn = ASK_ON): boolean {
  return decision?.overrideable === true && askOn.includes(decision.decision);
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
  private session?: SessionOptions;
  private parent?: string;
  /** Read to name the call, and still fresh enough for its first check. */
  private unsentFields?: MoreFields;
  private decision?: CheckReply;
  private approval?: ApprovalStatus;
  /** As far as is known, neither the gate nor a person has been asked about this call. */
  private isNew: boolean;
  /** What stopped a new call from being answered. */
  private outage?: GateError;

  constructor(options: GateOptions<AnyGate, Runtime>, attempt: Attempt<Runtime>) {
    const { name, callId = crypto.randomUUID(), runtime, signal } = attempt;
    this.options = options;
    this.attempt = attempt;
    this.isNew = !attempt.resumed || attempt.resumed === "maybe";
    this.call = { action: { name, args: {} }, callId, runtime, signal };
  }

  async outcome(): Promise<Pass | Refusal> {
    const { options, attempt, call } = this;
    try {
      call.action.args = plainArguments(attempt.args);
      this.session = typeof options.session === "function" ? await options.session(call) : options.session;
      return await this.pursue();
    } catch (error) {
      if (!call.signal?.aborted) await this.report(error);
      if (this.outage && options.runUncheckedWhenGateIsDown === true) return this.pass(call.action.args);
      const feedback = `Do not run "${attempt.name}". It could not be checked. Tell a person, or try again later.`;
      return this.refuse("failed", feedback, error);
    }
  }

  private async pursue(): Promise<Pass | Refusal> {
    const { gate, askOn, askIf } = this.options;
    const { action, signal } = this.call;
    if (this.attempt.resumed) {
      const fields = await this.readFields();
      const earlier = await this.findApproval(fields);
      // After a wait for a person they would be out of date.
      if (!earlier) this.unsentFields = fields;
      this.isNew &&= !earlier;
      // One that has expired binds nobody. Any other does, even if the gate would pass the call by now.
      const refusal = earlier && earlier.state !== "expired" && (await this.awaitApproval(earlier));
      if (refusal) return refusal;
    }
    for (let asked = 0; ; asked++) {
      const decision = await this.decide();
      if (decision.decision === "PASS") return this.pass((decision.action as Action).args, decision);
      if (!isForAPerson(decision, askOn) || askIf?.(decision) === false || asked === APPROVALS_PER_CALL) {
        return this.refuse("blocked", decision.feedback);
      }
      const opened = await gate.client.openApproval({ decisionId: decision.id, action }, { signal });
      if (opened.state === "pending") await this.tell(() => this.options.onApproval?.(opened, this.call));
      const refusal = await this.awaitApproval(opened);
      if (refusal) return refusal;
    }
  }

  private async findApproval({ doer, group }: MoreFields): Promise<ApprovalStatus | undefined> {
    const { gate } = this.options;
    const { action, callId, signal } = this.call;
    const find = (group?: string) =>
      this.noteOutage(gate.client.findApproval({ gate: gate.name, callId, action, doer, group }, { signal }));
    const found = await find(group);
    // An older client named no conversation, and a harness may have trimmed the messages that name one.
    const mayBeElsewhere = this.attempt.resumed === true && group !== undefined && group === this.attempt.conversation;
    return found ?? (mayBeElsewhere ? find() : undefined);
  }

  /** Undefined if the approval has a token to spend. */
  private async awaitApproval(opened: ApprovalStatus): Promise<Refusal | undefined> {
    const { gate, waitMs = 0 } = this.options;
    this.approval = await awaitAnswer(gate.client, opened, { waitMs, signal: this.call.signal });
    const { state, used, feedback, note } = this.approval;
    if (state === "denied" && note) return this.refuse(state, `${feedback} Their note: ${JSON.stringify(note)}.`);
    if (state !== "approved") return this.refuse(state, feedback);
    return used ? this.refuse("used", feedback) : undefined;
  }

  private async decide(): Promise<CheckReply> {
    const { probes = {} as NonNullable<typeof this.options.probes>, probeOnAsk } = this.options;
    const decision = await this.checkFresh();
    const { id, probe } = decision;
    const wanted = decision.decision === "PROBE" || (decision.decision === "ASK" && probeOnAsk);
    const runProbe = wanted && probe && !this.parent && Object.hasOwn(probes, probe.name) && probes[probe.name];
    if (!runProbe) return decision;
    this.call.probe = { ...probe, result: await runProbe(probe.args, this.call) };
    this.parent = id;
    return this.checkFresh();
  }

  /** Refreshes a session that the gate finds stale or unknown, and checks once more. */
  private async checkFresh(): Promise<CheckReply> {
    const decision = await this.check();
    const isStale = ["STALE_METRICS", "UNKNOWN_SESSION"].includes(decision.reasonCode) && decision.decision !== "PASS";
    return isStale && (await this.refresh([])) ? this.check() : decision;
  }

  private async readFields(): Promise<MoreFields> {
    const { doer, group = this.attempt.conversation, metadata } = this.options;
    const fields = await this.options.fields?.(this.call);
    const stated = typeof metadata === "function" ? await metadata(this.call) : metadata;
    return {
      ...fields,
      doer: fields?.doer ?? doer,
      group: fields?.group ?? (typeof group === "function" ? await group(this.call) : group),
      metadata: stated ? ({ ...stated, ...fields?.metadata } as MoreFields["metadata"]) : fields?.metadata,
    };
  }

  private async check(): Promise<CheckReply> {
    const { options, call, parent, session } = this;
    const { score, ...fields } = this.unsentFields ?? (await this.readFields());
    this.unsentFields = undefined;
    const request = {
      ...fields,
      context: await options.context?.(call),
      candidates: [{ ...call.action, score }],
      callId: call.callId,
      session: session?.id,
      actor: session?.actor,
      overrideToken: this.approval?.overrideToken,
      ...(parent && { stage: 2 as const, parent }),
    };
    const decision = await this.noteOutage(options.gate.check(request, { signal: call.signal }));
    this.isNew = false;
    this.decision = decision;
    await this.tell(() => options.onDecision?.(structuredClone(decision), call));
    return decision;
  }

  private noteOutage<Reply>(request: Promise<Reply>): Promise<Reply> {
    return request.catch((error) => {
      // An outage must not undo an objection, and an agent could bring about a 4xx.
      const isOdd = error.code === "UnexpectedReply" && error.status < 400;
      if (this.isNew && error instanceof GateError && (error.isOutage || isOdd)) this.outage = error;
      throw error;
    });
  }

  /** False if there is no way to read the world. */
  private async refresh(done: string[]): Promise<boolean> {
    const { session, options } = this;
    if (!session?.read) return false;
    const { actors, state } = await session.read();
    await options.gate.client.putSession(options.gate.name, session.id, { actors, state, done });
    return true;
  }

  private pass(args: Action["args"], decision?: CheckReply): Pass {
    return { args, decision, finish: () => this.tell(() => decision && this.refresh([decision.id])) };
  }

  private refuse(why: RefusalDetails["why"], feedback: string, error?: unknown): Refusal {
    const { call, decision, approval } = this;
    return new Refusal(feedback, { why, callId: call.callId, decision, approval, error });
  }

  /** For steps whose failure must not cost a call its pass or its result. */
  private async tell(step: () => unknown): Promise<void> {
    try {
      await step();
    } catch (error) {
      await this.report(error);
    }
  }

  private async report(error: unknown): Promise<void> {
    const log = (cause: unknown) => console.error(`margingate: "${this.attempt.name}":`, cause);
    try {
      await (this.options.onError ?? log)(error);
    } catch (failure) {
      log(failure);
    }
  }
}
