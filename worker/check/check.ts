import { isCounted } from "../../core/controls/charges.ts";
import { isGranted } from "../../core/controls/claim.ts";
import { callerOf, claimOf } from "../../core/controls/claim-of.ts";
import { underHalt, underUsage } from "../../core/controls/withhold.ts";
import { evaluate, type Findings, noFindings } from "../../core/decide/evaluate.ts";
import { applyOverride, metadataDigest, type Setting, type TokenInspection } from "../../core/decide/override.ts";
import { type CheckRequest, DEFAULT_DOER } from "../../core/decide/request.ts";
import { respond, unavailable } from "../../core/decide/respond.ts";
import { stepOf } from "../../core/decide/steps.ts";
import type { CheckResponse, LiveState } from "../../core/decide/types.ts";
import { messageOf } from "../../core/errors.ts";
import { formatDecisionId, newNonce, type Region } from "../../core/ledger/ids.ts";
import type { Invocation } from "../env.ts";
import type { Fleet } from "../fleet.ts";
import type { Reservation } from "../http/admission.ts";
import type { Trace } from "../http/trace.ts";
import { log } from "../log.ts";
import { parseToken, type Token } from "../objects/approval/record.ts";
import { type EntryTexts, type Live, SPEC_VERSION, type Subject, type Take } from "../objects/protocol.ts";
import type { DoerCalibration, ServedGate } from "../served-gate.ts";
import { StorageUnavailable } from "../storage/reach.ts";
import { claimStageTwo, inspectToken, releaseStageTwo } from "./claims.ts";
import { Controls } from "./controls.ts";
import { draftEntry, type Provenance } from "./entry.ts";
import { Holds } from "./holds.ts";
import { SeenSession } from "./seen-session.ts";
import { whyUnrecordable } from "./unrecordable.ts";

/** A check that keeps losing races is answered ASK once it has had this many tries, or this long. */
const TRIES = 12;
const PATIENCE_MS = 5000;
/** `observe` blocks nothing, so after this many lost races its move goes in regardless. */
const TRIES_WHEN_OBSERVING = 4;

export interface Arrival {
  request: CheckRequest;
  key: string;
  region: Region;
  /** For the link in a webhook. */
  origin: string | undefined;
  trace: Trace | undefined;
  reservation: Reservation;
}

/** One check, from its first storage call to its ledger entry. */
export class Check {
  private readonly invocation: Invocation;
  private readonly served: ServedGate;
  private readonly deployed: DoerCalibration;
  private readonly shard: string;
  private readonly provenance: Provenance;
  private readonly subject: Subject;
  private readonly holds: Holds;
  private readonly session: SeenSession;
  /** Unset for a gate with no budgets and no attempts. */
  private readonly controls?: Controls;
  private readonly trace?: Trace;
  private request: CheckRequest;
  private live: Live;
  private needsSpec = false;
  private ledgerFailed = false;
  private token?: Token;
  private grant?: TokenInspection;
  private findings?: Findings;

  constructor(
    invocation: Invocation,
    served: ServedGate,
    deployed: DoerCalibration,
    { request, key, region, origin, trace, reservation }: Arrival,
  ) {
    const doer = request.doer ?? DEFAULT_DOER;
    this.invocation = invocation;
    this.served = served;
    this.deployed = deployed;
    this.session = new SeenSession(invocation.env, served.name, reservation);
    this.request = request;
    this.shard = served.ledger.shardIn(invocation.env, region);
    this.provenance = { nonce: newNonce(), key, doer, traceId: trace?.id };
    this.trace = trace;
    this.subject = { doer, watch: deployed.watch?.key, pooled: served.isPooled };
    this.live = served.ledger.guess(this.shard, this.subject);
    this.holds = new Holds(invocation.env, served.name, this.provenance.nonce);
    if (isCounted(served.gate)) {
      this.controls = new Controls(
        invocation.env,
        { gate: served.name, shard: this.shard },
        this.provenance.nonce,
        origin,
      );
    }
  }

  /** Never rejects, and gives PASS only once the budgets, the session, the token and the ledger all hold it. */
  async answer(fleet: Fleet): Promise<CheckResponse> {
    const answer = await this.settle(fleet);
    if (this.provenance.task !== undefined && answer.decision !== "PASS" && stepOf(answer.reasonCode).transient) {
      // If this fails, the next check counts as a first stage.
      await releaseStageTwo(this.invocation.env, this.provenance).catch(() => {});
    }
    return answer;
  }

  private async settle(fleet: Fleet): Promise<CheckResponse> {
    const { request, provenance, invocation } = this;
    try {
      if (request.overrideToken !== undefined) {
        this.token = parseToken(request.overrideToken);
        this.grant = await inspectToken(invocation.env, fleet, this.token);
      }
      if (request.stage === 2) {
        this.request = { ...request, stage: 1 };
        Object.assign(
          provenance,
          await claimStageTwo(invocation.env, this.served.name, request, provenance, this.grant),
        );
        if (provenance.parent !== undefined) this.request = request;
      }
      const { gate } = this.served;
      if (gate.attempts !== undefined) await this.controls?.beginTry(gate, provenance.key, request);
      const began = Date.now();
      for (let tries = 1; ; tries++) {
        const answer = await this.attempt(tries);
        if (answer) return answer;
        if (this.holds.any) await this.holds.release();
        if (tries >= TRIES || (tries > 2 && Date.now() - began > PATIENCE_MS)) {
          throw new StorageUnavailable("the session or the gate's state kept changing");
        }
      }
    } catch (error) {
      return this.giveUp(error);
    }
  }

  private async evaluate(): Promise<Findings> {
    const { invocation, request, served } = this;
    if (served.gate.world && request.session !== undefined) await this.session.read(request.session);
    return evaluate(served.gate, request, this.deployed.calibration, {
      env: invocation.env,
      headers: this.trace?.headers,
      session: this.session.view,
      whyUnrecordable: (context) => whyUnrecordable(served.redact({ context }).context),
    });
  }

  /** Undefined if something changed under the decision. */
  private async attempt(tries: number): Promise<CheckResponse | undefined> {
    this.findings ??= await this.evaluate();
    const { findings, token } = this;
    const uncounted = underHalt(findings, this.respond(findings), this.live.halt);
    const answer = this.controls
      ? await this.count(this.controls, findings, uncounted)
      : this.withToken(findings, uncounted);
    const take = this.controls?.take;
    if (answer.decision !== "PASS") return this.record(findings, answer, take);

    const position = answer.candidate as number;
    if (findings.moves[position] !== undefined) {
      const regardless = this.live.enforcement === "observe" && tries >= TRIES_WHEN_OBSERVING;
      if (!(await this.session.commit(this.holds, findings, position, regardless))) {
        this.findings = undefined;
        return undefined;
      }
    }
    const refusal = answer.override?.accepted ? await this.holds.token(token as Token) : null;
    if (!refusal) return this.record(findings, answer, take);
    this.grant = refusal;
    return undefined;
  }

  private async count(controls: Controls, findings: Findings, uncounted: CheckResponse): Promise<CheckResponse> {
    const { grant } = this;
    const caller = grant ? callerOf(findings, uncounted, this.setting(), grant) : { key: this.provenance.key };
    const claim = claimOf(findings, uncounted, caller);
    if (!claim) {
      await controls.release();
      return this.withToken(findings, uncounted);
    }
    const usage = await controls.use(claim);
    const answer = this.withToken(findings, underUsage(findings, uncounted, claim, usage));
    if ((answer.decision === "PASS") === isGranted(claim, usage)) return answer;
    throw new StorageUnavailable("the budgets were not counted as the check was decided");
  }

  private withToken({ actions }: Findings, answer: CheckResponse): CheckResponse {
    return this.grant === undefined ? answer : applyOverride(answer, actions, this.setting(), this.grant);
  }

  private setting(): Setting {
    const { served, provenance, request } = this;
    const { key, doer } = provenance;
    return {
      gate: served.name,
      fingerprint: served.fingerprint.hash,
      key,
      doer,
      session: request.session,
      actor: request.actor,
      metadataDigest: metadataDigest(request),
    };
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
   * The candidate that the threshold certified, for the outcome alarm and measured harm. A budget must not hide it, or a
   * gate would look harmless while its passes ran by approval. A token's label goes to the decision that was approved.
   */
  private certifiedIn(findings: Findings, answer: CheckResponse): number | undefined {
    const isCertified = answer.reasonCode === "CERTIFIED";
    if (isCertified && this.live.enforcement === "enforce") return answer.candidate ?? undefined;
    if (!isCertified && (answer.reasonCode !== "BUDGET_EXHAUSTED" || answer.override?.accepted)) return undefined;
    const { reasonCode, candidate } = this.respond(findings, "enforce");
    return reasonCode === "CERTIFIED" ? (candidate ?? undefined) : undefined;
  }

  private entry(findings: Findings, answer: CheckResponse, late?: string): EntryTexts {
    const { grant } = this;
    const provenance = { ...this.provenance, late };
    // A part of the wrong version makes this one check VOID, and the monitor does not cover that.
    if (answer.status !== "VOID") provenance.watch = this.subject.watch;
    if (answer.override?.accepted && typeof grant === "object") provenance.resent = grant.decisionId;
    provenance.certified = this.certifiedIn(findings, answer);
    return draftEntry(this.served, provenance, findings, this.session.view, answer);
  }

  /** Whether nothing but the ledger holds or follows this decision. A probe's second stage counts on its parent. */
  private standsAlone({ probe, reasonCode }: CheckResponse): boolean {
    const { session, overrideToken, parent } = this.request;
    const isBound = session !== undefined || overrideToken !== undefined || parent !== undefined;
    return !isBound && !probe && reasonCode !== "STORAGE_UNAVAILABLE" && (this.controls?.areUntouched ?? true);
  }

  /** Undefined if the decision assumed a state that is no longer the gate's. */
  private async record(findings: Findings, answer: CheckResponse, take?: Take): Promise<CheckResponse | undefined> {
    const { served, live, invocation, shard, subject } = this;
    if (served.ledger.mayDefer(shard, subject, live) && this.standsAlone(answer)) {
      const late = served.ledger.defer(invocation, shard, subject, (late) => this.entry(findings, answer, late));
      return { ...answer, id: this.id(0, late) };
    }
    const { head, body } = this.entry(findings, answer);
    const spec = this.needsSpec ? this.deployed.watch?.spec() : undefined;
    this.ledgerFailed = true;
    const receipt = await served.ledger.append(invocation, shard, {
      ...subject,
      nonce: this.provenance.nonce,
      head,
      body,
      assumed: live,
      spec,
      specVersion: SPEC_VERSION,
      obeysHalts: true,
      take,
    });
    this.ledgerFailed = false;
    if (typeof receipt === "number") return { ...answer, id: this.id(receipt) };
    this.live = receipt.live;
    this.needsSpec = receipt.needsSpec;
    if (receipt.takeLapsed) await this.controls?.release();
    return undefined;
  }

  private async giveUp(error: unknown): Promise<CheckResponse> {
    const { served, provenance } = this;
    // Other errors may come from serialising a context, and could quote it.
    const cause = error instanceof StorageUnavailable ? error.message : "the decision could not be serialised";
    log("error", "check.unavailable", { gate: served.name, key: provenance.key, cause });
    // A hold that cannot be released only blocks: a move until it is overdue, a token for good.
    // Nothing is taken after this, so it is safe to try twice.
    const release = () => this.holds.release();
    this.invocation.waitUntil(
      release()
        .catch(release)
        .catch(() => {}),
    );
    // If this fails, the take is settled against the ledger.
    if (this.controls) this.invocation.waitUntil(this.controls.release().catch(() => {}));
    const recordable = error instanceof StorageUnavailable ? this.findings : undefined;
    const findings = recordable ?? noFindings(served.gate, this.request, this.deployed.calibration);
    const answer = unavailable(this.respond(findings, "enforce"), messageOf(error));
    try {
      for (let tries = 0; tries < 2 && !this.ledgerFailed; tries++) {
        const recorded = await this.record(findings, answer);
        if (recorded) return recorded;
      }
    } catch {
      // The answer is ASK with or without its entry.
    }
    return answer;
  }
}
