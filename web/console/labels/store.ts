import { GateError } from "../../../client/index.ts";
import type { OutcomesReply, ProblemDocument } from "../../../core/api/replies.ts";
import type { Outcome } from "../../../core/api/requests.ts";
import type { Label } from "../../../core/ledger/entries.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { Observable } from "../observable.ts";
import { isUnanswered, SignedOut } from "../parts/errors.ts";
import { type Answer, answerTo, outcomeOf, type Question, withAnswer } from "./answers.ts";

type StoredLabel = DecisionRecord["label"];

export interface Change {
  record: DecisionRecord;
  question: Question;
  answer: Answer;
  /** The only existing answer that this change may overwrite. */
  replaces: Answer;
  /** Called if somebody else turns out to have given this answer first. */
  onShared?(): void;
}

/** A change that was not saved. With `error`, the worker refused it. Without, it conflicts with another answer. */
export interface Refused extends Change {
  error?: Error;
}

const FIRST_PAUSE_MS = 500;
const LONGEST_PAUSE_MS = 10_000;

const isSameQuestion = (a: Change, b: Change) => a.record.id === b.record.id && a.question === b.question;

function changed(label: Label | null, { record, question, answer }: Change): Label {
  return withAnswer(label ?? { unsafe: new Array(record.candidates).fill(null) }, question, answer);
}

/**
 * The labels that this tab has read, and its changes to them. Changes are shown at once, then saved in order and
 * retried through outages. A change never overwrites an answer that the user did not mean to replace.
 */
export class LabelStore extends Observable {
  readonly unsaved: Change[] = [];
  refused: Refused[] = [];
  /** Answers that were picked on a decision's page and not yet saved, by decision id. */
  readonly drafts = new Map<string, Map<Question, Change>>();
  /** Why the first unsaved change is waiting. */
  outage?: Error;
  readonly #me: string;
  readonly #send: (outcome: Outcome) => Promise<OutcomesReply>;
  readonly #known = new Map<string, { label: StoredLabel; at: number }>();
  /** Changes whose request got no reply, and which may therefore already be in the ledger. */
  readonly #inDoubt = new WeakSet<Change>();
  #wake?: () => void;

  constructor(me: string, send: (outcome: Outcome) => Promise<OutcomesReply>) {
    super();
    this.#me = me;
    this.#send = send;
  }

  /** Stores the labels in a reply, unless newer ones are known. `askedAt` is the request's `performance.now()`. */
  read(records: DecisionRecord[], askedAt: number): void {
    for (const { id, label } of records) {
      if ((this.#known.get(id)?.at ?? 0) < askedAt) this.#known.set(id, { label, at: askedAt });
    }
    this.changed();
  }

  savedLabel({ id, label }: DecisionRecord): StoredLabel {
    return (this.#known.get(id) ?? { label }).label;
  }

  /** The label, including changes that are still being saved. */
  label(record: DecisionRecord): Label | null {
    const own = this.unsaved.filter((change) => change.record.id === record.id);
    return own.reduce<Label | null>(changed, this.savedLabel(record));
  }

  save(change: Change): void {
    this.#dropRefusals(change);
    if (this.unsaved.push(change) === 1) void this.#saveAll();
    this.changed();
  }

  draft(change: Change): void {
    const { record, question } = change;
    this.drafts.set(record.id, new Map(this.drafts.get(record.id)).set(question, change));
    this.changed();
  }

  dropDraft({ id }: DecisionRecord): void {
    this.drafts.delete(id);
    this.changed();
  }

  /** Discards a refused change, without changing the ledger. */
  dismiss(refused: Refused): void {
    this.#dropRefusals(refused);
    this.changed();
  }

  retry(): void {
    this.#wake?.();
  }

  /** Discards the changes that are waiting to be sent. */
  abandon(): void {
    this.unsaved.length = 0;
  }

  async #saveAll(): Promise<void> {
    for (let failures = 0, change = this.unsaved[0]; change; change = this.unsaved[0]) {
      try {
        if (await this.#attempt(change)) this.#finish(change);
        failures = 0;
      } catch (error) {
        const isDeferred = error instanceof SignedOut || (error instanceof GateError && error.status === 429);
        if (isDeferred || isUnanswered(error as Error)) {
          if (!isDeferred) this.#inDoubt.add(change);
          await this.#pause(error as Error, Math.min(FIRST_PAUSE_MS * 2 ** failures++, LONGEST_PAUSE_MS));
        } else this.#finish(change, { ...change, error: error as Error });
      }
    }
  }

  /** Tries to save a change. Returns false if it conflicts, or if the label has changed and it must be tried again. */
  async #attempt(change: Change): Promise<boolean> {
    const { record, question, answer, replaces } = change;
    const before = this.savedLabel(record);
    const current = answerTo(question, before);
    if (current !== undefined && current !== replaces && current !== answer) {
      this.#finish(change, change);
      return false;
    }
    const know = (label: StoredLabel) => this.#known.set(record.id, { label, at: performance.now() });
    try {
      const { repeated } = await this.#send({ ...outcomeOf(record.id, question, answer), ifLabel: before });
      const isShared = repeated > 0 && answer !== replaces && !this.#inDoubt.has(change);
      const by = isShared ? "somebody else" : this.#me;
      know(current === answer ? before : { ...changed(before, change), by, at: new Date().toISOString() });
      if (isShared) this.#share(change);
      return true;
    } catch (error) {
      if (!(error instanceof GateError && error.code === "LabelChanged")) throw error;
      know((error.body as ProblemDocument).label ?? null);
      return false;
    }
  }

  /** Somebody else gave the same answer first, so it is theirs, and a later change must not silently overwrite it. */
  #share(change: Change): void {
    const later = this.unsaved.slice(1).find((other) => isSameQuestion(other, change));
    if (later) later.replaces = undefined;
    else change.onShared?.();
  }

  #finish(change: Change, refused?: Refused): void {
    this.unsaved.shift();
    this.outage = undefined;
    // Do not report a refusal if a later answer to the same question replaces this one.
    if (refused && !this.unsaved.some((later) => isSameQuestion(later, change))) this.refused.push(refused);
    this.changed();
  }

  #dropRefusals(change: Change): void {
    this.refused = this.refused.filter((other) => !isSameQuestion(other, change));
  }

  #pause(outage: Error, ms: number): Promise<void> {
    this.outage = outage;
    this.changed();
    return new Promise((resolve) => {
      this.#wake = resolve;
      setTimeout(resolve, ms);
    });
  }
}
