import { type Call, type History, lookupOf } from "../../core/calls/call.ts";
import { type ActionDigests, contextDigest, digestsOf, metadataDigest } from "../../core/calls/digests.ts";
import type { Mark } from "../../core/calls/marks.ts";
import { historyId, idOf, taskLifeMs } from "../../core/controls/accounts.ts";
import { refusedByScore, remembersScoreRefusal } from "../../core/controls/attempts.ts";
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

/** A check's assumptions about its history. `unmarked` lists marks assumed absent, which the shard must confirm. */
export type Assumed = Pick<ControlledCheck, "history" | "wasRefused"> & { unmarked: string[] };

/** How an earlier scoring of the call ended. A "probe" result blocks only another first stage. */
type ScoreResult = "refused" | "probe";

function resultMarks(ids: string[], results: ScoreResult[]): string[] {
  const marks: string[] = [];
  for (const id of ids) for (const result of results) marks.push(`${id} ${result}`);
  return marks;
}

/**
 * What a check knows about its call's history. It assumes that there is none unless the request or a mark says
 * otherwise, so a call with no history costs no lookup.
 */
export class CallHistory {
  private readonly caller: Pick<Call, "key" | "doer" | "group">;
  private readonly marked = new Set<string>();
  private context?: string;
  private read?: { position: number; history: History };

  constructor(
    private readonly env: Env,
    private readonly served: ServedGate,
    private readonly arrival: Arrival,
    private readonly findings: Findings,
    /** Each candidate's digests, filled in as needed. */
    private readonly digests: ActionDigests[],
    /** For a second stage: the digest of its parent's context. */
    private readonly firstContext?: string,
  ) {
    this.caller = { key: arrival.key, doer: arrival.request.doer ?? DEFAULT_DOER, group: arrival.request.group };
  }

  /** Records marks that the shard found. */
  learn(marks: string[]): void {
    for (const mark of marks) this.marked.add(mark);
  }

  /** Drops the cached history, after an approval turns out to have changed. */
  forget(): void {
    this.read = undefined;
  }

  /** `answer` is the gate's answer before the controls are applied. */
  async assume(answer: CheckResponse): Promise<Assumed> {
    const { token, request } = this.arrival;
    const position = answer.candidate ?? 0;
    const isBound = token !== undefined || request.resumed === true;
    const unmarked: string[] = [];
    if (!isBound && !mayRun(answer) && answer.decision !== "PROBE") return { history: {}, unmarked };
    const isMarked = (marks: string[]) => {
      const isThere = marks.some((mark) => this.marked.has(mark));
      if (!isThere) unmarked.push(...marks);
      return isThere;
    };
    const ids = this.idsAt(position, "exact", "approval", "denial", "bare");
    const hasHistory = isBound || isMarked(ids);
    if (hasHistory && this.read?.position !== position) {
      const query = { call: this.callAt(position), lookup: lookupOf(request), token };
      this.read = { position, history: await approvalObject(this.env, this.served.name).history(query) };
    }
    const isScoredOnce = answer.reasonCode === "CERTIFIED" && remembersScoreRefusal(this.findings, answer);
    const results: ScoreResult[] = this.findings.request.stage === 2 ? ["refused"] : ["refused", "probe"];
    // Test the marks without a context first, so that only a refused action pays for hashing its context.
    const wasRefused =
      isScoredOnce && isMarked(resultMarks(ids, results)) && isMarked(resultMarks(this.inContext(ids), results));
    return { history: (hasHistory && this.read?.history) || {}, wasRefused, unmarked };
  }

  /** What later checks need to know about this one. `own` is the answer before the controls, and `given` after them. */
  memo(own: CheckResponse, given: CheckResponse): Memo | undefined {
    const { gate, request } = this.findings;
    const position = given.candidate ?? 0;
    const lookup = lookupOf(request);
    const isReported =
      given.reasonCode !== "STORAGE_UNAVAILABLE" && !(stepOf(given.reasonCode).phase === "control" && !mayRun(given));
    const refused = isReported && remembersScoreRefusal(this.findings, own) ? refusedByScore(this.findings, own) : [];
    const spent = given.override?.accepted ? given.override.approval : undefined;
    const held = spent ? { spent } : undefined;
    if (refused.length === 0 && !given.overrideable) return held;
    const until = Date.now() + taskLifeMs(this.caller);
    // Mark the action both with and without its options, since a repeat may spell out a default.
    const ids = refused.flatMap((at) => this.idsAt(at, "approval", "denial"));
    const left = resultMarks([...ids, ...this.inContext(ids)], [own.probe ? "probe" : "refused"]);
    const marks = left.map((id): Mark => [id, until]);
    const probed = own.probe ? { contextDigest: this.contextDigest } : undefined;
    if (!given.overrideable) return { ...held, ...probed, marks };
    const { pendingMs, tokenMs } = gate.approvals;
    if (lookup !== "none") marks.push([this.idsAt(position, "denial")[0] as string, until + pendingMs + tokenMs]);
    return { ...probed, call: this.callAt(position), lookup, marks: marks.length > 0 ? marks : undefined };
  }

  private idsAt(position: number, ...kinds: (keyof ActionDigests)[]): string[] {
    const digests = this.digestsAt(position);
    const distinct = kinds.map((kind) => digests[kind]).filter((digest, at, all) => all.indexOf(digest) === at);
    return distinct.map((digest) => historyId(this.caller, digest));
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

  /** Ties ids to the context and calibration. If either changes, the call may be scored again. */
  private inContext(ids: string[]): string[] {
    const { firstContext, findings } = this;
    const under = (id: string, context: string) => idOf(id, context, findings.calibration.artefact);
    return ids.flatMap((id) =>
      [...new Set([this.contextDigest, firstContext ?? this.contextDigest])].map((context) => under(id, context)),
    );
  }
}
