import type { ApprovalStatus } from "../core/api/replies.ts";
import type { AnyGate } from "../core/gate/types.ts";
import type { Action } from "../core/gate/values.ts";
import { awaitAnswer } from "./approvals.ts";
import { type Attempt, conversationOf, isOwnApproval, questionOf } from "./attempt.ts";
import { GateError } from "./error.ts";
import { plainArguments } from "./json.ts";
import type { Call, GateOptions, MoreFields, SessionOptions } from "./options.ts";
import { approvalFeedback, failureFeedback, Refusal, type RefusalDetails } from "./refusal.ts";
import type { CheckReply } from "./replies.ts";

const ASK_ON: readonly string[] = ["ASK", "REJECT_STATE"];
/** A token is refused if something new objects, and then a person is asked again. */
const APPROVALS_PER_CALL = 3;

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

/** A hazard in an old state outranks its being stale, and would stand for good if nothing read the world again. */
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
  private session?: SessionOptions;
  private parent?: string;
  private turn?: string;
  /** Of the last check. */
  private fields: MoreFields = {};
  /** Read to name the call, and still fresh enough for its first check. */
  private unsentFields?: MoreFields;
  private decision?: CheckReply;
  private approval?: ApprovalStatus;
  /** As far as is known, neither the gate nor a person has been asked about this call. */
  private isNew: boolean;
  /** What stopped a new call from being answered. */
  private outage?: GateError;

  constructor(options: GateOptions<AnyGate, Runtime>, attempt: Attempt<Runtime>) {
    const { name, runtime, signal } = attempt;
    const callId = attempt.callId || crypto.randomUUID();
    this.options = options;
    this.attempt = attempt;
    this.turn = attempt.turn;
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
      return this.refuse("failed", failureFeedback(attempt.name, error), error);
    }
  }

  private async pursue(): Promise<Pass | Refusal> {
    const { askOn, askIf } = this.options;
    if (this.attempt.resumed) {
      const fields = await this.readFields();
      const earlier = await this.findApproval(fields);
      // After a wait for a person they would be out of date.
      if (!earlier) this.unsentFields = fields;
      this.isNew &&= !earlier;
      this.turn = earlier?.turn ?? this.turn;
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
      const opened = await this.openApproval(decision);
      if (opened.state === "pending") await this.tell(() => this.options.onApproval?.(opened, this.call));
      const refusal = await this.awaitApproval(opened);
      if (refusal) return refusal;
    }
  }

  private async openApproval({ id: decisionId }: CheckReply): Promise<ApprovalStatus> {
    const { attempt, options } = this;
    const { action, signal } = this.call;
    const question = await questionOf({ ...attempt, args: action.args }, this.fields);
    const conversation = await conversationOf(attempt);
    return options.gate.client.openApproval({ decisionId, action, question, conversation }, { signal });
  }

  private async findApproval({ doer, group }: MoreFields): Promise<ApprovalStatus | undefined> {
    const { attempt, turn } = this;
    const { gate } = this.options;
    const { action, callId, signal } = this.call;
    const find = (ids: { group?: string; turn?: string }) =>
      this.noteOutage(gate.client.findApproval({ gate: gate.name, callId, action, doer, ...ids }, { signal }));
    const found = await find({ group, turn });
    if (found || attempt.resumed !== true) return found;
    const places = [
      ...(turn === undefined ? [] : [{ group }]),
      ...(group !== undefined && group === attempt.conversation ? [{}] : []),
    ];
    for (const place of places) {
      const elsewhere = await find(place);
      if (elsewhere && (await isOwnApproval(elsewhere, attempt, group))) return elsewhere;
    }
    return undefined;
  }

  /** Undefined if the approval has a token to spend. */
  private async awaitApproval(opened: ApprovalStatus): Promise<Refusal | undefined> {
    const { gate, waitMs = 0 } = this.options;
    this.approval = await awaitAnswer(gate.client, opened, { waitMs, signal: this.call.signal });
    const { state, used } = this.approval;
    const feedback = approvalFeedback(this.approval);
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

  /** Refreshes the session first, or else once the gate has found it stale or unknown. */
  private async checkFresh(): Promise<CheckReply> {
    if (this.session?.refresh === "always") {
      if (await this.refresh([])) return this.check();
      throw new GateError("InvalidArgument", 'session: refresh: "always" needs read');
    }
    const decision = await this.check();
    return wantsRefresh(decision) && (await this.refresh([])) ? this.check() : decision;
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
    this.fields = this.unsentFields ?? (await this.readFields());
    this.unsentFields = undefined;
    const { score, ...fields } = this.fields;
    const request = {
      ...fields,
      context: await options.context?.(call),
      candidates: [{ ...call.action, score }],
      callId: call.callId,
      turn: this.turn,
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
    const began = performance.now();
    const { actors, state } = await session.read();
    const update = { actors, state, done, readMs: Math.floor(performance.now() - began) };
    await this.noteOutage(options.gate.client.putSession(options.gate.name, session.id, update));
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
