import { type Call, type History, lookupOf } from "../../core/calls/call.ts";
import { type ActionDigests, contextDigest, digestsOf, metadataDigest } from "../../core/calls/digests.ts";
import type { Mark } from "../../core/calls/marks.ts";
import { historyId, idOf, taskLifeMs } from "../../core/controls/accounts.ts";
import { allowsOneRoll, refusedByScore } from "../../core/controls/attempts.ts";
import { type ControlledCheck, mayRun } from "../../core/controls/control.ts";
import type { Findings } from "../../core/decide/evaluate.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import { stepOf } from "../../core/decide/steps.ts";
import type { CheckResponse } from "../../core/decide/types.ts";
import type { Action } from "../../core/gate/values.ts";
import type { Env } from "../env.ts";
import { approvalObject } from "../objects/approval/stub.ts";
import type { Memo } from "../objects/protocol.ts";
import type { ServedGate } from "../served-gate.ts";
import type { Arrival } from "./arrival.ts";

/** What a check goes by. `unmarked` are the marks that it took to be absent, which its shard must confirm. */
export type Assumed = Pick<ControlledCheck, "history" | "wasRefused"> & { unmarked: string[] };

/**
 * What one evaluated check knows of its call's past. It assumes that there is none until the request or a mark says
 * otherwise, so a call with no history costs no look-up.
 */
export class CallHistory {
  private readonly caller: Pick<Call, "key" | "doer" | "group">;
  private readonly marked = new Set<string>();
  private readonly digests: ActionDigests[] = [];
  private context?: string;
  private read?: { position: number; history: History };

  constructor(
    private readonly env: Env,
    private readonly served: ServedGate,
    private readonly arrival: Arrival,
    private readonly findings: Findings,
  ) {
    this.caller = { key: arrival.key, doer: arrival.request.doer ?? DEFAULT_DOER, group: arrival.request.group };
  }

  /** For marks that a shard has found. */
  learn(marks: string[]): void {
    for (const mark of marks) this.marked.add(mark);
  }

  /** For when an approval turns out to have changed. */
  forget(): void {
    this.read = undefined;
  }

  /** `answer` is the gate's own, and `renews` the nonce of the pass that the check renews. */
  async assume(answer: CheckResponse, renews: string | undefined): Promise<Assumed> {
    const { token, request } = this.arrival;
    const position = answer.candidate ?? 0;
    const isBound = token !== undefined || request.resumed === true || renews !== undefined;
    if (!isBound && !mayRun(answer) && answer.decision !== "PROBE") return { history: {}, unmarked: [] };
    const marks = [...new Set(Object.values(this.digestsAt(position)))].map((digest) => historyId(this.caller, digest));
    if (!isBound && !marks.some((mark) => this.marked.has(mark))) return { history: {}, unmarked: marks };

    if (this.read?.position !== position) {
      const query = { call: this.callAt(position), lookup: lookupOf(request), token, renews };
      this.read = { position, history: await approvalObject(this.env, this.served.name).history(query) };
    }
    const { history } = this.read;
    if (answer.reasonCode !== "CERTIFIED" || !allowsOneRoll(this.findings, answer)) return { history, unmarked: [] };
    const refusal = this.refusalMark(position);
    return this.marked.has(refusal) ? { history, wasRefused: true, unmarked: [] } : { history, unmarked: [refusal] };
  }

  /** What later checks must know of this one. `own` is the gate's answer, and `given` the one after the controls. */
  memo(own: CheckResponse, given: CheckResponse, counted: Memo["counted"]): Memo | undefined {
    const { gate, request } = this.findings;
    const position = given.candidate ?? 0;
    const lookup = lookupOf(request);
    const isSaid =
      given.reasonCode !== "STORAGE_UNAVAILABLE" && !(stepOf(given.reasonCode).phase === "control" && !mayRun(given));
    const refused = isSaid && allowsOneRoll(this.findings, own) ? refusedByScore(this.findings, own) : [];
    if (refused.length === 0 && !given.overrideable) return counted?.length ? { counted } : undefined;
    const until = Date.now() + taskLifeMs(this.caller);
    const historyMark = (at: number, ends: number): Mark => [historyId(this.caller, this.digestsAt(at).denial), ends];
    const marks = refused.flatMap((at): Mark[] => [[this.refusalMark(at), until], historyMark(at, until)]);
    if (!given.overrideable) return { marks, counted };
    if (lookup !== "none") marks.push(historyMark(position, until + gate.approvals.pendingMs + gate.approvals.tokenMs));
    return { call: this.callAt(position), lookup, marks: marks.length > 0 ? marks : undefined };
  }

  private digestsAt(position: number): ActionDigests {
    const { actions, request } = this.findings;
    this.digests[position] ??= digestsOf(actions[position] as Action, request.incidental);
    return this.digests[position];
  }

  private get contextDigest(): string {
    this.context ??= contextDigest(this.findings.context);
    return this.context;
  }

  private callAt(position: number): Call {
    const { request } = this.findings;
    const { callId, turn, session, actor } = request;
    return {
      ...{ ...this.caller, callId, turn, session, actor, fingerprint: this.served.fingerprint.hash },
      ...{
        digests: this.digestsAt(position),
        contextDigest: this.contextDigest,
        metadataDigest: metadataDigest(request),
      },
    };
  }

  /** A new calibration, or a probe, earns a new roll. */
  private refusalMark(position: number): string {
    const { request, calibration } = this.findings;
    const action = historyId(this.caller, this.digestsAt(position).denial);
    return idOf("refusal", action, this.contextDigest, request.stage === 2, calibration.artefact);
  }
}
