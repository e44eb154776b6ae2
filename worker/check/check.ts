import type { History } from "../../core/calls/call.ts";
import type { ActionDigests } from "../../core/calls/digests.ts";
import { evaluate, type Findings, noFindings } from "../../core/decide/evaluate.ts";
import { type CheckRequest, DEFAULT_DOER } from "../../core/decide/request.ts";
import { respond, unavailable } from "../../core/decide/respond.ts";
import { stepOf } from "../../core/decide/steps.ts";
import type { CheckResponse, Evaluation, LiveState } from "../../core/decide/types.ts";
import { messageOf } from "../../core/errors.ts";
import { toJson } from "../../core/json.ts";
import { passedAs } from "../../core/ledger/counted.ts";
import { formatDecisionId, newNonce } from "../../core/ledger/ids.ts";
import type { Invocation } from "../env.ts";
import { log } from "../log.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { EntryTexts, Live, Memo, Subject } from "../objects/protocol.ts";
import type { Count } from "../objects/slices.ts";
import type { DoerCalibration, ServedGate } from "../served-gate.ts";
import { StorageUnavailable } from "../storage/reach.ts";
import type { Arrival } from "./arrival.ts";
import { withApproval } from "./ask.ts";
import { AttemptTicket, queuesAttempts } from "./attempt-ticket.ts";
import { Counting } from "./counting.ts";
import { callDigestOf, draftEntry, type Provenance } from "./entry.ts";
import { FollowUp } from "./follow-up.ts";
import { CallHistory } from "./history.ts";
import { Holds } from "./holds.ts";
import { SeenSession } from "./seen-session.ts";
import { whyUnrecordable } from "./unrecordable.ts";

/** A check that keeps losing races gets ASK after this many tries, or after `RETRY_FOR_MS`. */
const TRIES = 12;
const RETRY_FOR_MS = 5000;
/** `observe` mode must block nothing, so after this many lost races the move is committed regardless. */
const TRIES_WHEN_OBSERVING = 4;

/** An answer that is not yet recorded, with the assumptions behind it. */
interface Decided {
  findings: Findings;
  answer: CheckResponse;
  history: History;
  unmarked: string[];
  memo?: Memo;
  count?: Count;
}

/** One check, from its first storage call to its ledger entry. */
export class Check {
  private readonly shard: string;
  private readonly provenance: Provenance;
  private readonly subject: Subject;
  private readonly followUp: FollowUp;
  private readonly holds: Holds;
  private readonly session: SeenSession;
  private readonly counting: Counting;
  private readonly ticket?: AttemptTicket;
  private readonly digests: ActionDigests[] = [];
  private request: CheckRequest;
  private live: Live;
  private needsSpec = false;
  private ledgerFailed = false;
  /** True if the shard may have debited a budget for a decision that the caller will never receive. */
  private mayBeCounted = false;
  private firstContext?: string;
  private serialised?: { evaluation: Evaluation; text: string };
  private evaluated?: { findings: Findings; past: CallHistory };

  constructor(
    private readonly invocation: Invocation,
    private readonly served: ServedGate,
    private readonly deployed: DoerCalibration,
    private readonly arrival: Arrival,
  ) {
    const { env } = invocation;
    const { request, key, region, origin, trace, memory } = arrival;
    const { doer = DEFAULT_DOER, callId, turn, group } = request;
    const [nonce, callDigest] = [newNonce(), callId && callDigestOf(served, request, this.digests)];
    this.request = request;
    this.session = new SeenSession(env, served.name, memory);
    this.shard = served.ledger.shardIn(env, region);
    this.provenance = { nonce, key, doer, callId, turn, group, callDigest, traceId: trace?.id };
    this.subject = { doer, watch: deployed.monitor?.key, pooled: served.isPooled };
    this.live = served.ledger.guess(this.shard, this.subject);
    this.followUp = new FollowUp(env, served.name, this.provenance);
    this.holds = new Holds(env, served.name, nonce);
    this.counting = new Counting(origin, served.ledger.isWithholding);
    if (queuesAttempts(served.gate)) this.ticket = new AttemptTicket(invocation, served, nonce, key, request);
  }

  /** Never rejects. Returns PASS only after the budgets, session, approval and ledger have all recorded it. */
  async answer(): Promise<CheckResponse> {
    const answer = await this.settle().catch((error) => this.giveUp(error));
    this.ticket?.end();
    if (answer.decision !== "PASS" && stepOf(answer.reasonCode).transient) await this.followUp.releaseStage();
    return answer;
  }

  /** An evaluation is most of both the entry and the reply, so it is serialised once. */
  textOf(evaluation: Evaluation): string {
    if (this.serialised?.evaluation !== evaluation) this.serialised = { evaluation, text: toJson(evaluation) };
    return this.serialised.text;
  }

  private async settle(): Promise<CheckResponse> {
    const { request, provenance, served } = this;
    const { renews } = request;
    // Treat the check as stage 1 until it is proven to be stage 2, even if storage fails in between.
    if (request.stage === 2) this.request = { ...request, stage: 1 };
    const renewed = renews && (await this.followUp.renewal(renews, Boolean(served.gate.world)));
    if (renewed) Object.assign(provenance, { renews, passedAs: passedAs(renewed) });
    const second = request.stage === 2 && (await this.followUp.stageTwo(request, this.arrival.token));
    if (second) {
      provenance.parent = second.parent;
      [this.request, this.firstContext] = [request, second.firstContext];
    }
    const began = Date.now();
    for (let tries = 1; ; tries++) {
      const answer = await this.attempt(tries);
      if (answer) return answer;
      if (this.holds.any) await this.holds.release();
      if (tries >= TRIES || (tries > 2 && Date.now() - began > RETRY_FOR_MS)) {
        throw new StorageUnavailable("the session or the gate's state kept changing");
      }
    }
  }

  private async evaluate(): Promise<{ findings: Findings; past: CallHistory }> {
    const { invocation, request, served } = this;
    if (served.gate.world && request.session !== undefined) await this.session.read(request.session);
    const findings = await evaluate(served.gate, request, this.deployed.calibration, {
      env: invocation.env,
      headers: this.arrival.trace?.headers,
      session: this.session.view,
      onWait: this.ticket?.prepare(),
      whyUnrecordable: (context) => whyUnrecordable(served.redact({ context }).context),
    });
    const past = new CallHistory(invocation.env, served, this.arrival, findings, this.digests, this.firstContext);
    return { findings, past };
  }

  /** Returns undefined if the state changed while deciding, so that the caller tries again. */
  private async attempt(tries: number): Promise<CheckResponse | undefined> {
    this.evaluated ??= await this.evaluate();
    const { findings, past } = this.evaluated;
    const own = this.respond(findings);
    const { unmarked, ...known } = await past.assume(own);
    const { key } = this.provenance;
    const { answer, count } = this.counting.control({ findings, answer: own, key, halt: this.live.halt, ...known });
    if (count && this.ticket) await this.ticket.wait(count.reservation);
    const decided = { findings, answer, history: known.history, unmarked, memo: past.memo(own, answer), count };
    if (answer.decision !== "PASS") return this.record(decided);

    const position = answer.candidate as number;
    if (findings.moves[position] !== undefined) {
      const regardless = this.live.enforcement === "observe" && tries >= TRIES_WHEN_OBSERVING;
      if (!(await this.session.commit(this.holds, findings, position, regardless))) {
        this.evaluated = undefined;
        return undefined;
      }
    }
    const { override } = answer;
    if (!override?.accepted || (await this.holds.approval(override.approval))) return this.record(decided);
    past.forget();
    return undefined;
  }

  private respond(findings: Findings, enforcement = this.live.enforcement): CheckResponse {
    const { latched, raisedBy, labels } = this.live;
    const lambdaOnline = (findings.calibration.thresholds?.lambda ?? Infinity) + raisedBy;
    const live: LiveState = { enforcement, latched, lambdaOnline };
    const calibration = this.served.withLabels(findings.calibration, labels);
    return respond(calibration === findings.calibration ? findings : { ...findings, calibration }, live, this.id(0));
  }

  private id(seq: number, late?: string): string {
    return formatDecisionId({ gate: this.served.name, shard: this.shard, seq, late, nonce: this.provenance.nonce });
  }

  /**
   * The candidate that the threshold certified, for the outcome alarm and measured harm. It counts even if a budget
   * blocked it. Otherwise a gate whose calls ran by approval would look harmless. A pass by approval returns undefined,
   * because its label goes to the decision that was approved.
   */
  private certifiedIn(findings: Findings, answer: CheckResponse): number | undefined {
    if (answer.override?.accepted) return undefined;
    const isCertified = answer.reasonCode === "CERTIFIED";
    if (isCertified && this.live.enforcement === "enforce") return answer.candidate ?? undefined;
    if (!isCertified && answer.reasonCode !== "BUDGET_EXHAUSTED") return undefined;
    const { reasonCode, candidate } = this.respond(findings, "enforce");
    return reasonCode === "CERTIFIED" ? (candidate ?? undefined) : undefined;
  }

  private entry({ findings, answer, history: { approval }, memo }: Decided, late?: string): EntryTexts {
    const provenance = { ...this.provenance, late };
    // A part with the wrong version makes this one check VOID, and the drift monitor must not count it.
    if (answer.status !== "VOID") provenance.watch = this.subject.watch;
    if (answer.override?.accepted) provenance.resent = approval?.status.decisionId;
    else provenance.repeats = approval?.status.decisionId;
    // A retry is the same call as the one sent to a person, even if the agent gave it a new id.
    if (approval && this.request.resumed === "retry")
      Object.assign(provenance, { callId: approval.callId, turn: approval.status.turn });
    provenance.certified = this.certifiedIn(findings, answer);
    const { head, body } = draftEntry(
      this.served,
      provenance,
      findings,
      this.session.view,
      answer,
      this.textOf(answer.evaluation),
    );
    return { head, body, memo };
  }

  /** Whether no later check or other object depends on this decision, so that its write may be deferred. */
  private standsAlone({ answer: { probe, reasonCode }, history, memo, count }: Decided): boolean {
    const { session, overrideToken, parent, renews } = this.request;
    const isBound =
      (session ?? overrideToken ?? parent ?? renews ?? history.approval ?? history.denial ?? memo?.marks) !== undefined;
    return !isBound && !probe && reasonCode !== "STORAGE_UNAVAILABLE" && !count;
  }

  /** Returns undefined if the shard found one of the decision's assumptions to be wrong. */
  private async record(decided: Decided): Promise<CheckResponse | undefined> {
    const { served, live, invocation, shard, subject } = this;
    const { answer, unmarked, count } = decided;
    if (this.standsAlone(decided) && served.ledger.mayDefer(shard, subject, live, unmarked)) {
      const late = served.ledger.defer(invocation, shard, subject, (late) => this.entry(decided, late));
      return { ...answer, id: this.id(0, late) };
    }
    const entry = this.entry(decided);
    const spec = this.needsSpec ? this.deployed.monitor?.spec() : undefined;
    const draft = { ...subject, ...entry, nonce: this.provenance.nonce, assumed: live, unmarked, spec, count };
    this.ledgerFailed = true;
    this.mayBeCounted = count !== undefined;
    const receipt = await served.ledger.append(invocation, shard, draft);
    this.ledgerFailed = false;
    if (typeof receipt === "number") {
      const recorded = { answer: { ...answer, id: this.id(receipt) }, entry, history: decided.history };
      return withApproval(invocation.env, served, this.arrival, recorded);
    }
    this.mayBeCounted = false;
    this.live = receipt.live;
    this.needsSpec = receipt.needsSpec;
    this.evaluated?.past.learn(receipt.marked);
    if (count && receipt.miscount) this.counting.learn(count, receipt.miscount);
    return undefined;
  }

  private async giveUp(error: unknown): Promise<CheckResponse> {
    const { served, provenance } = this;
    // Other errors may come from serialising a context, and could quote it.
    const cause = error instanceof StorageUnavailable ? error.message : "the decision could not be serialised";
    log("error", "check.unavailable", { gate: served.name, key: provenance.key, cause });
    // A failed release is safe, since it only blocks the move until it is overdue, or the approval for good. Nothing is
    // acquired after this point, so trying twice is safe too.
    const release = () => this.holds.release();
    this.invocation.waitUntil(
      release()
        .catch(release)
        .catch(() => {}),
    );
    if (this.mayBeCounted) {
      // If this refund fails, the amounts in the ledger stay counted.
      const shard = ledgerShard(this.invocation.env, { gate: served.name, shard: this.shard });
      this.invocation.waitUntil(shard.giveBack(provenance.nonce).catch(() => {}));
    }
    const recordable = error instanceof StorageUnavailable ? this.evaluated?.findings : undefined;
    const findings = recordable ?? noFindings(served.gate, this.request, this.deployed.calibration);
    const answer = unavailable(this.respond(findings, "enforce"), messageOf(error));
    try {
      for (let tries = 0; tries < 2 && !this.ledgerFailed; tries++) {
        const recorded = await this.record({ findings, answer, history: {}, unmarked: [] });
        if (recorded) return recorded;
      }
    } catch {
      // The answer is ASK with or without its entry.
    }
    return answer;
  }
}
