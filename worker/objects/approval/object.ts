import { DurableObject } from "cloudflare:workers";
import type { Approval, ApprovalState, ApprovalStatus, LimitChange } from "../../../core/api/replies.ts";
import type { ApprovalQuery } from "../../../core/api/requests.ts";
import { denialId, taskLifeMs } from "../../../core/controls/accounts.ts";
import type { Claim } from "../../../core/controls/claim.ts";
import { objectionKey, type TokenInspection, type TokenRefusal } from "../../../core/decide/override.ts";
import { sha256HexSync } from "../../../core/hash.ts";
import { newNonce } from "../../../core/ledger/ids.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Env } from "../../env.ts";
import { type Confinement, withinConfinement } from "../../http/confinement.ts";
import type { PageRequest, Scanned } from "../../merged-pages.ts";
import { approvalAnswered, approvalOpened, budgetExhausted } from "../../notices.ts";
import { restoreAlarm } from "../../storage/alarm.ts";
import { Database } from "../../storage/database.ts";
import { checkDeadline } from "../../storage/deadline.ts";
import { inOwnJurisdiction } from "../../storage/reach.ts";
import { WebhookOutbox } from "../../storage/webhooks.ts";
import { MINUTE } from "../../time.ts";
import type { Place } from "../protocol.ts";
import { type BudgetReading, Counts, type Taken } from "./counts.ts";
import {
  type ApprovalRecord,
  type ApprovalRequest,
  approverView,
  stateOf,
  statusOf,
  taskOfApproval,
} from "./record.ts";
import { answers, deniesRepeat, isFinal, passesToRepeat } from "./repeats.ts";
import { APPROVAL_MIGRATIONS, ApprovalStore, type Listed } from "./store.ts";
import { SETTLE_AFTER_MS } from "./takes.ts";
import { Turns } from "./turns.ts";

const POLLS_HELD = 2000;

/** `name` is whom it goes by, as in an older object. An answer is recorded under `shownAs`. */
export type Caller = Confinement & { name: string; shownAs?: string; subject?: string };

/**
 * One gate's approvals and their single-use tokens, and its budgets and attempts. They share an object so that a denial
 * holds from the moment that it is given.
 */
export class ApprovalObject extends DurableObject<Env> {
  readonly #db = new Database(this.ctx.storage, APPROVAL_MIGRATIONS);
  readonly #store = new ApprovalStore(this.#db);
  readonly #webhooks = new WebhookOutbox(this.#db, this.env);
  readonly #polls = new Set<{ id: string; wake: () => void }>();
  readonly #counts = new Counts(this.env, this.#db);
  readonly #turns = new Turns();
  /** Infinite if this instance has set none. */
  #alarmAt = Infinity;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, inOwnJurisdiction(ctx, env));
    restoreAlarm(ctx, () => this.#nextDue);
  }

  open(request: ApprovalRequest, origin?: string): ApprovalStatus | "TooManyApprovals" {
    const now = Date.now();
    const records = this.#store.forCall(request);
    const earlier =
      records.find(isFinal) ?? records.find((record) => answers(record, request, now)) ?? this.#repeated(request, now);
    if (earlier) return statusOf(earlier, now);
    if (this.#store.pendingCount(request.key, now) >= LIMITS.pendingApprovals) return "TooManyApprovals";
    const record = {
      ...request,
      id: `${request.gate}.${newNonce()}`,
      openedAt: now,
      expiresAt: now + request.pendingMs,
    };
    this.#db.transaction(() => {
      this.#store.save(record, now);
      this.#store.tend(now);
      this.#webhooks.add(approvalOpened(record), origin);
    });
    this.#schedule();
    return statusOf(record, now);
  }

  /** Where a call stands, for a caller that resumes it knowing only its id and arguments. */
  find(key: string, callId: string, actionDigest: string, call?: string, turn?: string): ApprovalStatus | null {
    const records = this.#store.forCall({ key, callId, actionDigest, call, turn });
    const record = records.find(isFinal) ?? records[0];
    return record ? statusOf(record, Date.now()) : null;
  }

  /** Its caller's view for the key that opened it, else an approver's. Waits for a person's answer, `waitMs` at most. */
  async read(
    id: string,
    caller: Caller,
    isApprover: boolean,
    waitMs: number,
  ): Promise<ApprovalStatus | Approval | undefined> {
    const record = this.#store.get(id);
    const own = record?.key === caller.name;
    if (!record || !(own || (isApprover && withinConfinement(caller, record)))) return undefined;
    if (stateOf(record, Date.now()) === "pending") await this.#hold(record, waitMs);
    return (own ? statusOf : approverView)(this.#store.get(id) ?? record, Date.now());
  }

  page(
    state: ApprovalQuery["state"],
    page: PageRequest,
    caller: Caller,
  ): Scanned<Omit<Listed, "record"> & { approval: Approval }> {
    const now = Date.now();
    const { items, reached } = this.#store.page(page, state === "pending", (record) => {
      const own = stateOf(record, now);
      const isInState = state === "all" || state === own || (state === "closed" && own !== "pending");
      return isInState && withinConfinement(caller, record);
    });
    return { items: items.map(({ record, ...item }) => ({ ...item, approval: approverView(record, now) })), reached };
  }

  /** How many wait for a person, and how long the oldest has. */
  waiting(reader: Confinement): { count: number; oldestMs: number } {
    const now = Date.now();
    const seen = this.#store.waiting(now).filter((record) => withinConfinement(reader, record));
    return { count: seen.length, oldestMs: seen.reduce((most, { openedAt }) => Math.max(most, now - openedAt), 0) };
  }

  /** For an older worker, which serves beside this one during a deploy. */
  list(state: ApprovalState | "all", limit: number, caller: Caller): Approval[] {
    const page = { from: undefined, newestFirst: state !== "pending", limit, bytes: 4_000_000 };
    return this.page(state, page, caller).items.map(({ approval }) => approval);
  }

  answer(
    id: string,
    approved: boolean,
    note: string | undefined,
    caller: Caller,
    origin?: string,
  ): Approval | "SelfApproval" | { closed: ApprovalState } | undefined {
    const now = Date.now();
    const record = this.#store.get(id);
    if (!record || !withinConfinement(caller, record)) return undefined;
    const isSamePerson = caller.subject !== undefined && caller.subject === record.subject;
    if (approved && (record.key === caller.name || isSamePerson)) return "SelfApproval";
    const state = stateOf(record, now);
    if (state === (approved ? "approved" : "denied")) return approverView(record, now);
    if (state !== "pending") return { closed: state };
    const answer = { approved, by: caller.shownAs ?? caller.name, at: now, note };
    record.answer = answer;
    record.expiresAt = approved ? now + record.tokenMs : now;
    if (approved) record.secret = newNonce();
    this.#db.transaction(() => {
      this.#store.save(record, now);
      this.#webhooks.add(approvalAnswered(record, answer), origin);
      const task = taskOfApproval(record);
      if (!approved) this.#counts.deny(denialId(task, record.actionDigest), now + taskLifeMs(task), note);
    });
    this.#schedule();
    for (const poll of this.#polls) if (poll.id === id) poll.wake();
    return approverView(record, now);
  }

  /** What the token allows, without spending it. */
  inspect(id: string, secret: string): TokenInspection {
    const record = this.#store.get(id);
    // Comparing digests tells a timing observer nothing about the secret.
    if (!record?.secret || !record.answer || sha256HexSync(secret) !== sha256HexSync(record.secret))
      return "TokenInvalid";
    if (record.spentBy !== undefined) return "TokenReplayed";
    if (stateOf(record, Date.now()) !== "approved") return "TokenExpired";
    const { gate, fingerprint, key, doer, session, actor, actionDigest, decisionId, parent, metadataDigest } = record;
    const approved = { approval: id, approvedBy: record.answer.by, seen: record.objections.map(objectionKey) };
    return {
      gate,
      fingerprint,
      key,
      doer,
      session,
      actor,
      actionDigest,
      metadataDigest,
      decisionId,
      parent,
      ...approved,
    };
  }

  /** Null if the decision with this nonce now holds the token; else why it does not. */
  spend(id: string, secret: string, nonce: string): TokenRefusal | null {
    const record = this.#store.get(id);
    if (!record) return "TokenInvalid";
    if (record.spentBy === nonce) return null;
    const inspected = this.inspect(id, secret);
    if (typeof inspected === "string") return inspected;
    this.#store.save({ ...record, spentBy: nonce }, Date.now());
    return null;
  }

  /** Gives the token back, if the decision that took it did not pass after all. */
  release(id: string, nonce: string): void {
    const record = this.#store.get(id);
    if (record?.spentBy === nonce) this.#store.save({ ...record, spentBy: undefined }, Date.now());
  }

  /** Notes a try before it is evaluated. Its `take` or `giveBack` ends it, or else `patienceMs`. */
  beginTry(nonce: string, accounts: string[], patienceMs: number): void {
    this.#turns.begin(nonce, accounts, patienceMs);
  }

  /** `place` is where the decision with this nonce is to be recorded. */
  take(nonce: string, place: Place, claim: Claim, origin?: string): Promise<Taken> {
    return this.#turns.inTurn(nonce, () => {
      const taken = this.#counts.take(nonce, place, claim);
      const exhaustions = this.#webhooks.isOn ? this.#counts.announce(claim, taken.usage) : [];
      for (const exhaustion of exhaustions) this.#webhooks.add(budgetExhausted(place.gate, exhaustion), origin);
      // The platform drops an alarm that keeps failing, so one that is long overdue is set again.
      const isSetInTime = this.#alarmAt <= Date.now() + SETTLE_AFTER_MS && this.#alarmAt > Date.now() - MINUTE;
      if (exhaustions.length > 0 || (taken.take && !isSetInTime)) this.#schedule();
      return taken;
    });
  }

  /** For a decision that was not given as it had been counted. */
  giveBack(nonce: string): void {
    this.#turns.end(nonce);
    this.#counts.giveBack(nonce);
  }

  setLimit(budget: string, change: LimitChange | null, deadline?: number): void {
    checkDeadline(deadline);
    this.#counts.setLimit(budget, change);
  }

  readBudgets(budgets: { name: string; per: string; limit: number; windowMs: number }[]): BudgetReading[] {
    return budgets.map((budget) => this.#counts.read(budget));
  }

  override async alarm(): Promise<void> {
    this.#db.transaction(() => this.#store.tend(Date.now()));
    await Promise.all([this.#webhooks.sendDue(), this.#counts.tend()]);
    this.#schedule();
  }

  /** What answers a question that was put before under another id. */
  #repeated(request: ApprovalRequest, now: number): ApprovalRecord | undefined {
    const records = this.#store.forQuestion(request);
    const denied = records.find((record) => deniesRepeat(record, request, now));
    const open = records.find((record) => passesToRepeat(record, request, now));
    return denied ?? (open && this.#store.share(open, request));
  }

  async #hold({ id, expiresAt }: ApprovalRecord, waitMs: number): Promise<void> {
    if (waitMs <= 0 || this.#polls.size >= POLLS_HELD) return;
    const { promise, resolve } = Promise.withResolvers<void>();
    const poll = { id, wake: resolve };
    const timer = setTimeout(resolve, Math.min(waitMs, expiresAt - Date.now()));
    this.#polls.add(poll);
    await promise;
    clearTimeout(timer);
    this.#polls.delete(poll);
  }

  get #nextDue(): number {
    return Math.min(this.#store.nextDue, this.#webhooks.nextDue, this.#counts.nextDue);
  }

  #schedule(): void {
    this.#alarmAt = this.#nextDue;
    if (this.#alarmAt < Infinity) void this.ctx.storage.setAlarm(this.#alarmAt);
  }
}
