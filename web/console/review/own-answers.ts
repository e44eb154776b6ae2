import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { type Answer, answerTo, type Question, questionsOf } from "../labels/answers.ts";

const KEPT_MS = 30 * 86_400_000;
const PREFIX = "margingate-answers ";

interface Notes {
  at: number;
  answers: Partial<Record<Question, Answer>>;
  /** The questions to which somebody else gave the same answer first. */
  shared: Question[];
}

const read = (key: string): Notes | null => JSON.parse(localStorage.getItem(key) ?? "null");

export function forgetOldAnswers(): void {
  for (const key of Object.keys(localStorage)) {
    if (key.startsWith(PREFIX) && Date.now() - (read(key)?.at ?? 0) > KEPT_MS) localStorage.removeItem(key);
  }
}

/**
 * This reviewer's own answers, which a key press may replace without confirmation. A label records only its last
 * editor, so the browser remembers these answers itself, for 30 days and across tabs.
 */
export class OwnAnswers {
  readonly #me: string;

  constructor(me: string) {
    this.#me = me;
  }

  get(record: DecisionRecord, question: Question): Answer {
    const noted = this.#notesOn(record);
    if (noted) return noted.answers[question];
    return record.label?.by === this.#me && questionsOf(record).length === 1
      ? answerTo(question, record.label)
      : undefined;
  }

  /** The reviewer's answer, unless somebody else gave it first. */
  replaceable(record: DecisionRecord, question: Question): Answer {
    return this.#notesOn(record)?.shared.includes(question) ? undefined : this.get(record, question);
  }

  markShared(record: DecisionRecord, question: Question): void {
    const noted = this.#notesOn(record);
    if (noted) this.#note(record, { ...noted, shared: [...noted.shared, question] });
  }

  set(record: DecisionRecord, question: Question, answer: Answer): void {
    const own = [...questionsOf(record), "family" as const].map((each) => [
      each,
      each === question ? answer : this.get(record, each),
    ]);
    const shared = this.#notesOn(record)?.shared.filter((other) => other !== question) ?? [];
    this.#note(record, { at: Date.now(), answers: Object.fromEntries(own), shared });
  }

  hasAnswered(record: DecisionRecord): boolean {
    return this.#notesOn(record) !== null || record.label?.by === this.#me;
  }

  #keyOf({ id }: DecisionRecord): string {
    return `${PREFIX}${id} ${this.#me}`;
  }

  #notesOn(record: DecisionRecord): Notes | null {
    return read(this.#keyOf(record));
  }

  #note(record: DecisionRecord, notes: Notes): void {
    try {
      localStorage.setItem(this.#keyOf(record), JSON.stringify(notes));
    } catch {
      // If storage is full, a later correction is shown as a conflict, and no answer is lost.
    }
  }
}
