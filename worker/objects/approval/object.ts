import type {
  Approval,
  ApprovalCounts,
  ApprovalState,
  ApprovalStatus,
  LimitChange,
  PersonsAnswer,
} from "../../../core/api/replies.ts";
import type { ApprovalQuery } from "../../../core/api/requests.ts";
import { approverSawAll, type History, type Lookup, objectionKey } from "../../../core/calls/call.ts";
import type { Mark } from "../../../core/calls/marks.ts";
import { isFinal } from "../../../core/calls/matching.ts";
import { HOST_BINDING } from "../../../core/host-settings.ts";
import { newNonce } from "../../../core/ledger/ids.ts";
import { LIMITS } from "../../../core/limits.ts";
import type { Env } from "../../env.ts";
import { type Confinement, withinConfinement } from "../../http/confinement.ts";
import { log } from "../../log.ts";
import type { PageRequest, Scanned } from "../../merged-pages.ts";
import { approvalAnswered, approvalOpened, budgetExhausted, queueFull } from "../../notices.ts";
import { restoreAlarm } from "../../storage/alarm.ts";
import { Database } from "../../storage/database.ts";
import { checkDeadline } from "../../storage/deadline.ts";
import type { Period, Sums } from "../../storage/hourly-sums.ts";
import { WebhookOutbox } from "../../storage/webhooks.ts";
import { HOUR, MINUTE } from "../../time.ts";
import { StoredObject } from "../host.ts";
import type { Memo } from "../protocol.ts";
import type { Grant, SliceRequest } from "../slices.ts";
import { type AskedDecisions, decisionsAsked } from "./asked.ts";
import { AttemptQueue } from "./attempt-queue.ts";
import { Calls, type HistoryQuery, marksOfDenial } from "./calls.ts";
import { type BudgetReading, Counts, type Meter } from "./counts.ts";
import {
  type ApprovalRecord,
  type ApprovalRequest,
  type AskedRecord,
  approverView,
  asked,
  stateOf,
  statusOf,
  type Token,
} from "./record.ts";
import { APPROVAL_MIGRATIONS } from "./schema.ts";
import { ApprovalStore, type Listed } from "./store.ts";
import { ApprovalSums } from "./sums.ts";

const POLLS_HELD = 2000;

/** `id` identifies the owner of an approval. `name` is recorded with the caller's answers. */
export type Caller = Confinement & { id: string; name: string; subject?: string };

/** Whether an existing approval for the call also covers this request. */
function answers(earlier: AskedRecord, request: ApprovalRequest): boolean {
  if (isFinal(earlier) || earlier.decisionId === request.decisionId) return true;
  const covers =
    earlier.fingerprint === request.fingerprint &&
    approverSawAll(earlier.objections.map(objectionKey), request.objections);
  return earlier.state !== "expired" && covers;
}

/** The approval object: one gate's approvals, denials, and counts for budgets and attempts. */
export class Approvals extends StoredObject {
  readonly #db = new Database(this.ctx.storage, APPROVAL_MIGRATIONS);
  readonly #sums = new ApprovalSums(this.#db);
  readonly #store = new ApprovalStore(this.#db, this.env[HOST_BINDING]?.restoredAt ?? 0, this.#sums);
  readonly #calls = new Calls(this.#db, this.#store);
  readonly #webhooks = new WebhookOutbox(this.#db, this.env);
  readonly #polls = new Set<{ id: string; wake: () => void }>();
  readonly #counts = new Counts(this.env, this.#db, (due) => this.#wakeBy(due));
  readonly #attempts = new AttemptQueue();
  /** Infinite if this instance has not set an alarm. */
  #alarmAt = Infinity;

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    restoreAlarm(ctx, () => this.#nextDue);
  }

  history(query: HistoryQuery): History {
    return this.#calls.history(query, Date.now());
  }

  open(request: ApprovalRequest, lookup: Lookup, origin?: string): ApprovalStatus | "TooManyApprovals" {
    const now = Date.now();
    const { gate, key, decisionId, digests } = request;
    const found = this.#calls.find(request, lookup, now, decisionId);
    const earlier = found === "ambiguous" ? undefined : found;
    if (earlier && answers(earlier, request)) return statusOf(earlier, now);
    const limit = LIMITS.pendingApprovals;
    if (this.#store.pendingCount(key, now) >= limit) {
      if (!this.#db.isDue(`queue-full-1 ${key}`, HOUR)) return "TooManyApprovals";
      log("warn", "approval.queue_full", { gate, key, limit });
      this.#webhooks.add(queueFull({ gate, key, limit }), origin);
      this.#schedule();
      return "TooManyApprovals";
    }
    const record = {
      ...request,
      ...{
        id: `${gate}.${newNonce()}`,
        actionDigest: digests.approval,
        budgets: request.budgets?.map((budget) => ({ ...budget, limit: this.#counts.limitOf(budget) })),
        openedAt: now,
        expiresAt: now + request.pendingMs,
      },
    };
    this.#db.transaction(() => {
      // Supersede the earlier approval, so that two approvals of one call cannot let it run twice.
      const replaced = earlier && this.#store.get(earlier.id);
      if (replaced)
        this.#store.save({ ...replaced, isSuperseded: true, expiresAt: Math.min(replaced.expiresAt, now) }, now);
      this.#store.save(record, now);
      this.#store.expire(now);
      this.#webhooks.add(approvalOpened(record), origin);
    });
    this.#schedule();
    return statusOf(record, now);
  }

  /**
   * Waits up to `waitMs` for an answer. Returns the status to the key that opened it, and the full view to approvers.
   */
  async read(
    id: string,
    caller: Caller,
    isApprover: boolean,
    waitMs: number,
  ): Promise<ApprovalStatus | Approval | undefined> {
    const record = this.#store.get(id);
    const own = record?.key === caller.id;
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

  /** How many approvals are pending, and how long the oldest has waited. */
  waiting(reader: Confinement): { count: number; oldestMs: number } {
    const now = Date.now();
    const seen = this.#store.waiting(now).filter((record) => withinConfinement(reader, record));
    return { count: seen.length, oldestMs: seen.reduce((most, { openedAt }) => Math.max(most, now - openedAt), 0) };
  }

  sums(period: Period): Sums {
    return this.#sums.read(period, this.#store.waiting(Date.now()));
  }

  decisionsAsked(end: keyof ApprovalCounts, period: Period, page: PageRequest, reader: Confinement): AskedDecisions {
    return decisionsAsked(this.#store, end, period, page, reader);
  }

  answers(decisionIds: string[]): Map<string, PersonsAnswer> {
    return this.#store.answers(decisionIds);
  }

  /** For a gate object that is catching up on approvals and denials from a release that had no marks. */
  marks(): Mark[] {
    return this.#calls.marks(Date.now());
  }

  /** The marks that shards must have before this approval is denied. Empty if the caller cannot deny it. */
  marksOfDenial(id: string, caller: Caller): Mark[] {
    const record = this.#store.get(id);
    const isPending = record && withinConfinement(caller, record) && stateOf(record, Date.now()) === "pending";
    // The denial is stored a moment later, so the marks must last a little longer.
    return isPending ? marksOfDenial(record, Date.now() + MINUTE) : [];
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
    if (approved && (record.key === caller.id || isSamePerson)) return "SelfApproval";
    const state = stateOf(record, now);
    if (state === (approved ? "approved" : "denied")) return approverView(record, now);
    if (state !== "pending") return { closed: state };
    const answer = { approved, by: caller.name, at: now, note };
    record.answer = answer;
    record.expiresAt = approved ? now + record.tokenMs : now;
    if (approved) record.secret = newNonce();
    this.#db.transaction(() => {
      this.#store.save(record, now);
      this.#webhooks.add(approvalAnswered(record, answer), origin);
      this.#store.saveAnswer(record, now);
      if (!approved) this.#calls.deny(record, now);
    });
    this.#schedule();
    for (const poll of this.#polls) if (poll.id === id) poll.wake();
    return approverView(record, now);
  }

  /** Describes the decision that a token approves, if the token is still unused. */
  approvedStage(token: Token): Pick<ApprovalRecord, "parent" | "key" | "actionDigest"> | undefined {
    const record = this.#calls.holding(token);
    if (!record || record.spentBy !== undefined || stateOf(record, Date.now()) !== "approved") return undefined;
    return { parent: record.parent, key: record.key, actionDigest: record.digests?.exact ?? record.actionDigest };
  }

  /** Spends the approval on the decision with this nonce. Returns whether that decision now has it. */
  spend(id: string, nonce: string): boolean {
    const now = Date.now();
    const record = this.#store.get(id);
    if (!record || record.spentBy === nonce) return record !== undefined;
    const { state, used } = asked(record, now);
    if (state === "approved" && !used) this.#store.save({ ...record, spentBy: nonce }, now);
    return state === "approved" && !used;
  }

  /** Makes the approval usable again, if the decision that spent it did not pass after all. */
  release(id: string, nonce: string): void {
    const record = this.#store.get(id);
    if (record?.spentBy === nonce) this.#store.save({ ...record, spentBy: undefined }, Date.now());
  }

  /** Refunds the budgets and approval of a recorded decision that was never used. Call it at most once. */
  takeBack(nonce: string, { counted = [], spent }: Memo): void {
    this.#db.transaction(() => {
      this.#counts.subtract(counted);
      if (spent) this.release(spent, nonce);
    });
  }

  /** Queues an attempt before it is scored, until `endTry` or `maxWaitMs`. Returns whether earlier ones are queued. */
  beginTry(nonce: string, accounts: string[], maxWaitMs: number): boolean {
    return this.#attempts.begin(nonce, accounts, maxWaitMs);
  }

  async awaitTry(nonce: string, ends: boolean): Promise<void> {
    await this.#attempts.wait(nonce);
    if (ends) this.#attempts.end(nonce);
  }

  endTry(nonce: string): void {
    this.#attempts.end(nonce);
  }

  async grant(request: SliceRequest): Promise<Grant> {
    const grant = await this.#counts.grant(request);
    for (const [position, count] of this.#webhooks.isOn ? request.counts.entries() : []) {
      const miscount = grant.miscounts[position];
      const exhaustions = miscount && "full" in miscount ? this.#counts.announce(count, miscount.full) : [];
      for (const exhaustion of exhaustions) this.#webhooks.add(budgetExhausted(request.gate, exhaustion), count.origin);
      if (exhaustions.length > 0) this.#schedule();
    }
    return grant;
  }

  /** Returns false if a shard could not be told, and so may use the old limit until its slice expires. */
  setLimit(budget: string, change: LimitChange | null, deadline: number): Promise<boolean> {
    checkDeadline(deadline);
    return this.#counts.setLimit(budget, change);
  }

  readBudgets(budgets: Meter[]): Promise<BudgetReading[]> {
    return this.#counts.read(budgets);
  }

  override async alarm(): Promise<void> {
    this.#db.transaction(() => this.#store.expire(Date.now()));
    await Promise.all([this.#webhooks.sendDue(), this.#counts.expire()]);
    this.#schedule();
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

  #wakeBy(due: number): void {
    // The platform drops an alarm that keeps failing, so one that is long overdue is set again.
    if (this.#alarmAt > due || this.#alarmAt < Date.now() - MINUTE) this.#schedule();
  }

  #schedule(): void {
    // The runtime refuses a time of 0, which is when a revoked slice is due.
    this.#alarmAt = Math.max(this.#nextDue, Date.now());
    if (this.#alarmAt < Infinity) void this.ctx.storage.setAlarm(this.#alarmAt);
  }
}
