import type { SamplePage } from "../../../core/api/replies.ts";
import { withApprovalAsLabel } from "../../../core/episodes/approvals.ts";
import type { Label } from "../../../core/ledger/entries.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { type Answer, answerTo, type Question, questionsOf } from "../labels/answers.ts";
import type { LabelStore } from "../labels/store.ts";
import { Observable } from "../observable.ts";
import type { OwnAnswers } from "./own-answers.ts";

/** The next page is read when this few decisions are left. */
const READ_AHEAD = 20;

interface Parts {
  labels: LabelStore;
  own: OwnAnswers;
  readPage(offset: number): Promise<SamplePage>;
}

/** A reviewer's progress through a sample. Moves and answers take effect at once, without waiting for the network. */
export class Walk extends Observable {
  /** The decisions loaded so far, in order. */
  readonly records: DecisionRecord[] = [];
  /** The index of the current record. It is past the last record at the end, and while the next page is loading. */
  position = 0;
  /** The questions still to answer on this decision, in order. */
  asked: Question[] = [];
  /** The sample's size, excluding decisions that were found to be pruned. */
  total = 0;
  pruned = 0;
  /** Why the next page could not be read. */
  error?: Error;
  /** Whether to stop at decisions that others have answered. */
  showsAll = false;
  /** Whether an approver's answer counts as a label. */
  takesApprovals = false;
  readonly #parts: Parts;
  readonly #visited = new Set<number>();
  /** The offset of the page that each record came from. */
  readonly #offsets: number[] = [];
  #next: number | null = 0;
  #isReading = false;
  /** A move to continue when the next page has loaded. */
  #resume?: () => void;
  #typedFamily?: string;

  constructor(parts: Parts) {
    super();
    this.#parts = parts;
  }

  get record(): DecisionRecord | undefined {
    return this.#resume ? undefined : this.records[this.position];
  }

  get isAtEnd(): boolean {
    return !this.record && this.#next === null;
  }

  get family(): string {
    return this.#typedFamily ?? String((this.record && this.answerOf(this.record, "family")) ?? "");
  }

  answerOf(record: DecisionRecord, question: Question): Answer {
    return answerTo(question, this.#parts.labels.label(record));
  }

  /** The label that calibration will use. Cards do not show it, since an approver's answer would bias the reviewer. */
  labelOf(record: DecisionRecord): Label | null {
    const label = this.#parts.labels.label(record);
    return this.takesApprovals ? withApprovalAsLabel({ ...record, label } as DecisionRecord).label : label;
  }

  isOpen(record: DecisionRecord): boolean {
    return this.#openQuestions(record).length > 0;
  }

  /** Moves to the first decision that lacks an answer. */
  start(): void {
    this.#forward(0, () => false);
  }

  /** Saves an answer, and moves to the next decision if no question is left. */
  answer(answer: Answer, question = this.asked[0]): void {
    if (!this.record || question === undefined) return;
    this.saveFamily();
    this.#save(this.record, question, answer);
    this.asked = this.asked.filter((other) => other !== question);
    if (this.asked.length === 0) this.next();
    else this.changed();
  }

  typeFamily(text: string): void {
    this.#typedFamily = text;
    this.changed();
  }

  saveFamily(): void {
    const { record } = this;
    const typed = this.#typedFamily;
    this.#typedFamily = undefined;
    if (!record || typed === undefined) return;
    const family = typed.trim() || undefined;
    if (family !== this.answerOf(record, "family")) this.#save(record, "family", family);
    this.changed();
  }

  /** Moves to the next decision that lacks an answer. */
  next(): void {
    if (this.record) this.#forward(this.position + 1, () => false);
  }

  /** Like `next`, but also stops at decisions that the reviewer has already visited. */
  skip(): void {
    if (this.record) this.#forward(this.position + 1, (position) => this.#isOnTrail(position));
  }

  /** Moves to the previous decision that the reviewer visited, passing over those that were skipped automatically. */
  back(): void {
    const earlier = this.records.slice(0, this.position);
    const position = earlier.findLastIndex((_, at) => this.showsAll || this.#isOnTrail(at));
    if (position >= 0) this.#arrive(position, { isCorrecting: true });
  }

  showAll(showsAll: boolean): void {
    this.showsAll = showsAll;
    this.changed();
  }

  takeApprovals(takesApprovals: boolean): void {
    this.takesApprovals = takesApprovals;
    const { record } = this;
    if (record && this.isOpen(record)) this.#arrive(this.position, { isCorrecting: false });
    else if (record && takesApprovals && !this.showsAll) this.next();
    else this.changed();
  }

  /** Reloads the labels of upcoming decisions, which others may have answered. The current decision is not changed. */
  async refresh(): Promise<void> {
    const offset = this.#offsets[this.position + 1];
    if (offset === undefined) return;
    const askedAt = performance.now();
    // Ignore a failure here. If the outage lasts, the next save will report it.
    const page = await this.#parts.readPage(offset).catch(() => undefined);
    this.#parts.labels.read(page?.decisions.filter(({ id }) => id !== this.record?.id) ?? [], askedAt);
  }

  async readMore(): Promise<void> {
    const offset = this.#next;
    if (offset === null || this.#isReading) return;
    this.#isReading = true;
    this.error = undefined;
    const askedAt = performance.now();
    try {
      const { decisions, pruned, count, next } = await this.#parts.readPage(offset);
      this.records.push(...decisions);
      this.#offsets.push(...decisions.map(() => offset));
      this.pruned += pruned.length;
      this.total = count - this.pruned;
      this.#next = next;
      this.#parts.labels.read(decisions, askedAt);
    } catch (error) {
      this.error = error as Error;
    }
    this.#isReading = false;
    if (!this.error) this.#resume?.();
    this.changed();
  }

  #openQuestions(record: DecisionRecord): Question[] {
    const label = this.labelOf(record);
    return questionsOf(record).filter((question) => answerTo(question, label) === undefined);
  }

  #isOnTrail(position: number): boolean {
    return this.#visited.has(position) || this.#parts.own.hasAnswered(this.records[position] as DecisionRecord);
  }

  #save(record: DecisionRecord, question: Question, answer: Answer): void {
    const { labels, own } = this.#parts;
    const onShared = () => own.markShared(record, question);
    labels.save({ record, question, answer, replaces: own.replaceable(record, question), onShared });
    own.set(record, question, answer);
  }

  #forward(from: number, alsoStopsAt: (position: number) => boolean): void {
    this.saveFamily();
    const stopsAt = (record: DecisionRecord, at: number) => this.showsAll || this.isOpen(record) || alsoStopsAt(at);
    const position = this.records.findIndex((record, at) => at >= from && stopsAt(record, at));
    this.#arrive(position < 0 ? this.records.length : position, { isCorrecting: false });
    if (position < 0 && this.#next !== null) this.#resume = () => this.#forward(from, alsoStopsAt);
    if (this.position + READ_AHEAD >= this.records.length) void this.readMore();
  }

  #arrive(position: number, { isCorrecting }: { isCorrecting: boolean }): void {
    this.saveFamily();
    this.#resume = undefined;
    this.position = position;
    const { record } = this;
    this.asked = record ? this.#questionsToAsk(record, isCorrecting) : [];
    if (record) this.#visited.add(position);
    this.changed();
  }

  /** Questions that others have answered are asked only if no other question remains. */
  #questionsToAsk(record: DecisionRecord, isCorrecting: boolean): Question[] {
    const all = questionsOf(record);
    const open = this.#openQuestions(record);
    if (open.length > 0 && !isCorrecting) return open;
    const own = all.filter(
      (question) => open.includes(question) || this.#parts.own.get(record, question) !== undefined,
    );
    return own.length > 0 ? own : all;
  }
}
