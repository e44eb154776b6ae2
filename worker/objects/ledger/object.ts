import type { ImportCounts } from "../../../core/api/imports.ts";
import type { CallQuery, Outcome } from "../../../core/api/requests.ts";
import type { Mark } from "../../../core/calls/marks.ts";
import {
  type DecisionHead,
  type EntryHead,
  isAnswered,
  type PromptHead,
  type StoredEntry,
} from "../../../core/ledger/entries.ts";
import type { DecisionAddress } from "../../../core/ledger/ids.ts";
import type { Env } from "../../env.ts";
import { type Confinement, withinConfinement } from "../../http/confinement.ts";
import { restoreAlarm } from "../../storage/alarm.ts";
import { Database } from "../../storage/database.ts";
import { checkDeadline } from "../../storage/deadline.ts";
import { approvalObject } from "../approval/stub.ts";
import { StoredObject } from "../host.ts";
import {
  type Batch,
  type BatchReceipt,
  type Correction,
  type Draft,
  type HeadRow,
  liveFor,
  type Memo,
  type PlacedLabel,
  type Receipt,
  type Sender,
  type ShardSettings,
  sameLive,
} from "../protocol.ts";
import type { Count, SliceHolder, SliceRecord } from "../slices.ts";
import { Batches } from "./batches.ts";
import { findCalls } from "./call-ids.ts";
import { type Append, Chain, SHARD_MIGRATIONS } from "./chain.ts";
import { type ImportedConversation, importEntries, transcriptReader } from "./imports.ts";
import { applyOutcome, type LabelResult, labelEntryOf, placedLabels } from "./labels.ts";
import { Maintenance } from "./maintenance.ts";
import { promptEntryOf, recordPrompt } from "./prompts.ts";
import { sizeLimit } from "./prune.ts";
import { RecentWrites } from "./recent-writes.ts";
import {
  entriesAfter,
  type Filter,
  type Found,
  findDecisions,
  findUnits,
  type Placed,
  type SamplePoint,
  type Scanned,
} from "./scan.ts";
import { type Debiter, HeldSlices } from "./slices.ts";
import { Specs } from "./specs.ts";
import { type Lease, Sync } from "./sync.ts";

type Row = Pick<DecisionAddress, "seq" | "late" | "nonce">;
export type Follower = Pick<DecisionHead, "nonce" | "key" | "doer" | "group" | "callDigest">;

const ABANDONED = { miscount: { failure: "the check has already timed out" } };

/** A lease from before the clock stepped back is of unknown age. */
function ageOf(lease: Lease | undefined): number {
  return lease && lease.askedAt <= Date.now() ? Date.now() - lease.askedAt : Infinity;
}

/** One region's part of one gate's ledger. */
export class Shard extends StoredObject implements SliceHolder {
  readonly #db = new Database(this.ctx.storage, SHARD_MIGRATIONS);
  readonly #chain = new Chain(this.#db);
  readonly #specs = new Specs(this.#db);
  readonly #sync = new Sync(this.env, this.#db, this.#chain, this.#specs);
  readonly #slices = new HeldSlices(this.env, this.#db, this.#chain);
  readonly #recent = new RecentWrites(this.#chain);
  readonly #batches = new Batches(this.#db, this.#chain);
  readonly #maintenance = new Maintenance(this.env, this.ctx.storage, this.#db, this.#chain, this.#sync, this.#slices);
  #settings = this.#db.get<ShardSettings>("settings");

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env);
    restoreAlarm(ctx, () => (this.#settings ? this.#maintenance.nextDue(this.#settings) : Infinity));
  }

  /** Records each decision whose assumptions match the gate's current state. Throws if that state is unknown. */
  append(settings: Sender, drafts: Draft[]): Promise<Receipt[]> {
    return this.#append(settings, drafts, false);
  }

  /** Like `append`, for drafts that may already have been written. */
  appendAgain(settings: Sender, drafts: Draft[]): Promise<Receipt[]> {
    return this.#append(settings, drafts, true);
  }

  appendBatch(settings: Sender, batch: Batch): BatchReceipt {
    this.#configure(settings);
    this.#maintenance.noteCheck();
    this.#batches.add(batch);
    const lease = this.#sync.leased(settings);
    const lives = batch.subjects.map((subject) => {
      const lacksSpec = subject.watch !== undefined && !this.#specs.has(subject.watch);
      return lease && !lacksSpec ? liveFor(lease.state, subject) : null;
    });
    return { lives, ageMs: ageOf(lease), marks: this.#sync.marks.since(settings.marksSeen) };
  }

  /** Refuses an import when the shard is nearly full, so that earlier imports and their labels are not pruned. */
  async import(settings: ShardSettings, conversations: ImportedConversation[]): Promise<ImportCounts | "full"> {
    if (this.#db.bytes > 0.8 * sizeLimit(this.env)) return "full";
    this.#configure(settings);
    this.#maintenance.wake();
    const reply = importEntries(this.#db, this.#chain, conversations);
    // Readers learn of a shard from the gate object.
    if (this.#chain.synced.seq === 0) await this.flush();
    return reply;
  }

  /** Adds marks that the gate object already has. */
  addMarks(marks: Mark[]): void {
    this.#sync.marks.add(marks, Date.now());
  }

  leftOfSlices(slices: SliceRecord[], closes: boolean): Promise<string[]> {
    return this.#slices.leftOf(slices, closes);
  }

  /** Refunds a decision that its caller never received. A row in `children` ensures that this happens only once. */
  async giveBack(nonce: string): Promise<void> {
    this.#recent.abandon(nonce);
    const seq = this.#recent.find(nonce, true);
    if (seq === undefined || !this.#settings || !this.#decision({ seq, nonce })) return;
    const { counted = [], tried = [] } = this.#chain.memos(seq)[0] ?? {};
    if (counted.length + tried.length === 0) return;
    if (!this.#db.first("INSERT OR IGNORE INTO children VALUES (?, ?) RETURNING parent", seq, nonce)) return;
    await approvalObject(this.env, this.#settings.gate).takeBack(nonce, { counted: [...counted, ...tried] });
  }

  async label(
    reports: (Row & { outcome: Outcome })[],
    key: Confinement & { name: string },
    deadline: number,
  ): Promise<LabelResult[]> {
    await this.#batches.arrival(reports);
    checkDeadline(deadline);
    if (this.#settings) this.#maintenance.wake();
    return this.#chain.write((append) =>
      reports.map(({ outcome, ...row }) => {
        const found = this.#decision(row);
        if (!found || !withinConfinement(key, found.decision)) return "unknown";
        return applyOutcome(this.#db, append, found, outcome, key.name);
      }),
    );
  }

  /** The caller must already have checked that a person may answer this decision. */
  answerPrompt(answer: Pick<PromptHead, "of" | "key" | "state">): HeadRow {
    if (this.#settings) this.#maintenance.wake();
    return this.#chain.write((append) => recordPrompt(this.#db, append, answer));
  }

  /** Lets one check follow a decision: the second stage of one that named a probe, or the renewal of a pass. */
  async follow(
    row: Row,
    child: Follower,
    as: "stage" | "renewal",
  ): Promise<{ head: DecisionHead; memo?: Memo } | null> {
    await this.#batches.arrival([row]);
    const { seq = 0, decision: head } = this.#decision(row) ?? {};
    if (!head || head.calledAt !== undefined || head.key !== child.key || head.doer !== child.doer) return null;
    const isSameCall =
      head.callDigest !== undefined && head.callDigest === child.callDigest && head.group === child.group;
    if (as === "stage" ? head.probe === undefined : head.decision !== "PASS" || !isSameCall) return null;
    this.#db.run("INSERT OR IGNORE INTO children VALUES (?, ?)", seq, child.nonce);
    const follower = this.#db.first<Row>("SELECT nonce FROM children WHERE parent = ?", seq);
    return follower?.nonce === child.nonce ? { head, memo: this.#chain.memos(seq)[0] } : null;
  }

  unfollow(row: Row, child: string): void {
    this.#db.run("DELETE FROM children WHERE parent = ? AND nonce = ?", this.#decision(row)?.seq ?? 0, child);
  }

  async read(rows: Row[]): Promise<((Found & { memo?: Memo }) | null)[]> {
    await this.#batches.arrival(rows);
    const transcriptOf = transcriptReader(this.#chain);
    return rows.map((row) => {
      const found = this.#decision(row);
      const entry = found && this.#chain.entry(found.seq);
      if (!entry) return null;
      const [label, prompt] = [labelEntryOf(this.#db, entry.seq), promptEntryOf(this.#db, entry.seq)];
      return { entry, label, prompt, transcript: transcriptOf(entry), memo: this.#chain.memos(entry.seq)[0] };
    });
  }

  find(filter: Filter, page: { from: number | undefined; newestFirst: boolean; limit: number }): Scanned<Placed> {
    return findDecisions(this.#db, this.#chain, filter, page);
  }

  findCalls(queries: CallQuery[], reader: Confinement): ReturnType<typeof findCalls> {
    return findCalls(this.#db, this.#chain, queries, reader);
  }

  units(filter: Filter, from: number | undefined): Scanned<SamplePoint> {
    return findUnits(this.#db, this.#chain, filter, from);
  }

  labelsOf(decisions: number[]): PlacedLabel[] {
    return placedLabels(this.#db, decisions);
  }

  countAnswered(rows: Row[]): number {
    const seqs = rows.flatMap((row) => this.#decision(row)?.seq ?? []);
    return placedLabels(this.#db, seqs).filter(({ label }) => isAnswered(label)).length;
  }

  entriesAfter(seq: number): StoredEntry[] {
    return entriesAfter(this.#db, seq);
  }

  /** Brings the gate object up to date now, for a reader that should see what was just acknowledged. */
  async flush(): Promise<void> {
    // A sync that is already running may have started before the newest entries were written.
    for (let round = 0; round < 2 && this.#settings && (this.#sync.behind || this.#sync.hasUnsentLabels); round++) {
      await this.#sync.run(this.#settings);
    }
  }

  override async alarm(): Promise<void> {
    if (this.#settings) await this.#maintenance.run(() => this.#settings as ShardSettings);
  }

  #configure({ marksSeen: _, ...settings }: Sender): void {
    const { retentionDays, staleMs, review } = this.#settings ?? {};
    const isSameReview = review?.size === settings.review?.size && review?.byTask === settings.review?.byTask;
    if (retentionDays === settings.retentionDays && staleMs === settings.staleMs && isSameReview) return;
    this.#db.put("settings", settings);
    this.#settings = settings;
  }

  async #append(settings: Sender, drafts: Draft[], isRetry: boolean): Promise<Receipt[]> {
    this.#configure(settings);
    const write = async (some: Draft[], debit: Debiter) => {
      const lease = this.#sync.leased(settings) ?? (await this.#sync.renewed(settings));
      return this.#write(settings, lease, some, isRetry, debit);
    };
    const receipts = await write(drafts, this.#slices.debit);
    const waiting = () => drafts.filter(({ mayWait }, at) => mayWait && (receipts[at] as Correction).needsSlice);
    const counts = () => waiting().map(({ count }) => count as Count);
    const writeWaiting = async (debit: Debiter) => {
      const some = waiting();
      const written = await write(some, debit);
      for (const [at, draft] of some.entries()) receipts[drafts.indexOf(draft)] = written[at] as Receipt;
    };
    if (waiting().length > 0 && (await this.#slices.expected(counts()))) await writeWaiting(this.#slices.debit);
    if (waiting().length > 0) await this.#slices.request(settings, counts(), writeWaiting);
    return receipts;
  }

  #write(settings: Sender, lease: Lease, drafts: Draft[], isRetry: boolean, debit: Debiter): Receipt[] {
    for (const { spec } of drafts) if (spec) this.#specs.add(spec, this.#chain.tip.seq);
    this.#maintenance.noteCheck();
    const { marks } = this.#sync;
    const [now, tip] = [Date.now(), this.#chain.tip.seq];
    const writeAll = (append: Append) =>
      drafts.map((draft): Receipt => {
        const written = this.#recent.seqOf(draft, isRetry);
        if (written !== undefined) return written;
        const live = liveFor(lease.state, draft);
        const needsSpec = draft.watch !== undefined && !this.#specs.has(draft.watch);
        const marked = draft.unmarked.filter((mark) => marks.has(mark, now));
        if (needsSpec || marked.length > 0 || !sameLive(live, draft.assumed)) return { live, needsSpec, marked };
        let { memo } = draft;
        if (draft.count) {
          const counted = this.#recent.isAbandoned(draft.nonce) ? ABANDONED : debit(draft.count);
          if (!counted || "miscount" in counted) return { live, needsSpec, marked, needsSlice: !counted, ...counted };
          if (counted.reserved.counted || counted.reserved.tried) memo = { ...memo, ...counted.reserved };
        }
        const seq = append(draft.head, draft.body, memo);
        this.#recent.add(draft.nonce, seq);
        if (memo?.marks) this.#sync.leave(memo.marks);
        return seq;
      });
    let receipts: Receipt[];
    try {
      receipts = this.#chain.write(writeAll);
    } catch (error) {
      this.#slices.forget();
      throw error;
    }
    if (settings.staleMs === undefined) return receipts;
    const known = { ageMs: ageOf(lease), marks: marks.since(settings.marksSeen) };
    // A resent draft was not checked against the current state, so its receipt must not confirm that state.
    return receipts.map((seq) => (typeof seq === "number" && seq > tip ? { seq, ...known } : seq));
  }

  #decision({ seq, late, nonce }: Row): { seq: number; at: number; decision: DecisionHead } | undefined {
    const row = this.#chain.head(late === undefined ? seq : (this.#batches.seqOf(late) ?? 0));
    const head: EntryHead | undefined = row && JSON.parse(row.head);
    const isIt = head?.kind === "decision" && head.nonce === nonce && head.late === late;
    return row && isIt ? { seq: row.seq, at: row.at, decision: head } : undefined;
  }
}
