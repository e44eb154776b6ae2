import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { type Answer, answerTo, type Question, questionsOf } from "../labels/answers.ts";

const sharedKey = ({ id }: DecisionRecord, question: Question) => `shared ${id} ${question}`;

/**
 * What this reviewer has answered, which a key press may replace without asking. A label names only who changed it last,
 * so the tab keeps its own notes, and they outlast a reload.
 */
export class OwnAnswers {
  readonly #me: string;

  constructor(me: string) {
    this.#me = me;
  }

  get(record: DecisionRecord, question: Question): Answer {
    const noted = this.#notesOn(record);
    if (noted) return noted[question];
    return record.label?.by === this.#me && questionsOf(record).length === 1
      ? answerTo(question, record.label)
      : undefined;
  }

  /** The reviewer's answer, unless somebody else gave it first. */
  replaceable(record: DecisionRecord, question: Question): Answer {
    return sessionStorage.getItem(sharedKey(record, question)) ? undefined : this.get(record, question);
  }

  markShared(record: DecisionRecord, question: Question): void {
    sessionStorage.setItem(sharedKey(record, question), "true");
  }

  set(record: DecisionRecord, question: Question, answer: Answer): void {
    const own = [...questionsOf(record), "family" as const].map((each) => [
      each,
      each === question ? answer : this.get(record, each),
    ]);
    sessionStorage.setItem(`answers ${record.id}`, JSON.stringify(Object.fromEntries(own)));
    sessionStorage.removeItem(sharedKey(record, question));
  }

  hasAnswered(record: DecisionRecord): boolean {
    return this.#notesOn(record) !== null || record.label?.by === this.#me;
  }

  #notesOn({ id }: DecisionRecord): Partial<Record<Question, Answer>> | null {
    return JSON.parse(sessionStorage.getItem(`answers ${id}`) ?? "null");
  }
}
