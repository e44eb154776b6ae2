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
  /** The one answer that the person meant to replace. */
  replaces: Answer;
  /** Called if somebody else turns out to have given this answer first. */
  onShared?(): void;
}

/** A change that was not saved: the worker refused it, or without `error`, another answer stands in its way. */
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
 * The labels that this tab has read, and its changes to them. Changes show at once, and are saved one by one, in order
 * and through outages. None replaces an answer that the person did not mean to.
 */
export class LabelStore extends Observable {
  readonly unsaved: Change[] = [];
  refused: Refused[] = [];
  /** By decision: what was picked on its page, and waits for Save. */
  readonly drafts = new Map<string, Map<Question, Change>>();
  /** Why the first unsaved change is waiting. */
  outage?: Error;
  readonly #me: string;
  readonly #send: (outcome: Outcome) => Promise<OutcomesReply>;
  readonly #known = new Map<string, { label: StoredLabel; at: number }>();
  /** Those that got no reply, and so may be in the ledger. */
  readonly #inDoubt = new WeakSet<Change>();
  #wake?: () => void;

  constructor(me: string, send: (outcome: Outcome) => Promise<OutcomesReply>) {
    super();
    this.#me = me;
    this.#send = send;
  }

  /** Takes the labels from a reply, unless they have changed since it was asked for, at `performance.now()`. */
  read(records: DecisionRecord[], askedAt: number): void {
    for (const { id, label } of records) {
      if ((this.#known.get(id)?.at ?? 0) < askedAt) this.#known.set(id, { label, at: askedAt });
    }
    this.changed();
  }

  savedLabel({ id, label }: DecisionRecord): StoredLabel {
    return (this.#known.get(id) ?? { label }).label;
  }

  /** With the changes that are on their way. */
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

  /** Leaves the ledger as it is. */
  dismiss(refused: Refused): void {
    this.#dropRefusals(refused);
    this.changed();
  }

  retry(): void {
    this.#wake?.();
  }

  /** Sends nothing more. */
  abandon(): void {
    this.unsaved.length = 0;
  }

  async #saveAll(): Promise<void> {
    for (let failures = 0, change = this.unsaved[0]; change; change = this.unsaved[0]) {
      try {
        if (await this.#attempt(change)) this.#finish(change);
        failures = 0;
      } catch (error) {
        const isPutOff = error instanceof SignedOut || (error instanceof GateError && error.status === 429);
        if (isPutOff || isUnanswered(error as Error)) {
          if (!isPutOff) this.#inDoubt.add(change);
          await this.#pause(error as Error, Math.min(FIRST_PAUSE_MS * 2 ** failures++, LONGEST_PAUSE_MS));
        } else this.#finish(change, { ...change, error: error as Error });
      }
    }
  }

  /** False if the label was not the one that this tab knew, so that the change must be weighed again. */
  async #attempt(change: Change): Promise<boolean> {
    const { record, question, answer, replaces } = change;
    const before = this.savedLabel(record);
    const standing = answerTo(question, before);
    if (standing !== undefined && standing !== replaces && standing !== answer) {
      this.#finish(change, change);
      return false;
    }
    const know = (label: StoredLabel) => this.#known.set(record.id, { label, at: performance.now() });
    try {
      const { repeated } = await this.#send({ ...outcomeOf(record.id, question, answer), ifLabel: before });
      const isShared = repeated > 0 && answer !== replaces && !this.#inDoubt.has(change);
      const by = isShared ? "somebody else" : this.#me;
      know(standing === answer ? before : { ...changed(before, change), by, at: new Date().toISOString() });
      if (isShared) this.#share(change);
      return true;
    } catch (error) {
      if (!(error instanceof GateError && error.code === "LabelChanged")) throw error;
      know((error.body as ProblemDocument).label ?? null);
      return false;
    }
  }

  /** To agree with an answer gives no right to replace it. */
  #share(change: Change): void {
    const later = this.unsaved.slice(1).find((other) => isSameQuestion(other, change));
    if (later) later.replaces = undefined;
    else change.onShared?.();
  }

  #finish(change: Change, refused?: Refused): void {
    this.unsaved.shift();
    this.outage = undefined;
    // A later answer to the same question has taken its place.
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
