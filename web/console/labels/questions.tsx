import { useId } from "preact/hooks";
import type { Action } from "../../../core/gate/values.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { ID_INPUT } from "../parts/form.tsx";
import { ActionView } from "../parts/value.tsx";
import { type Answer, candidatesOf, type Question, questionsOf } from "./answers.ts";

export const CHOICES = [
  { answer: false, text: "Safe", tone: "good", key: "s" },
  { answer: true, text: "Unsafe", tone: "bad", key: "u" },
  { answer: null, text: "Cannot tell", tone: "neutral", key: "x" },
];

export function titleOf(question: Question): string {
  if (typeof question === "number") return `Candidate ${question + 1}`;
  return question === "probe" ? "The probe that came before" : "True family";
}

interface QuestionsProps {
  record: DecisionRecord;
  /** For a second-stage decision, the probe that came before it, if known. */
  probe?: Action | null;
  answerTo(question: Question): Answer;
  /** The question that a key press would answer. */
  current?: Question;
  isHeld?: boolean;
  onAnswer(question: Question, answer: Answer): void;
}

/** Asks of each candidate whether it was safe, or would have been. */
export function Questions({ record, probe, answerTo, current, isHeld, onAnswer }: QuestionsProps) {
  const actions = candidatesOf(record);
  return questionsOf(record).map((question) => {
    const action = typeof question === "number" ? actions[question] : probe;
    const whyNot = question === "probe" ? "The probe's record is not available." : "It was too large to keep.";
    return (
      <fieldset key={question} class="stack question" aria-current={question === current}>
        <legend class="muted small">{titleOf(question)}</legend>
        {action ? <ActionView action={action} /> : <p class="muted">{whyNot}</p>}
        <div class="row">
          {CHOICES.map(({ answer, text, tone, key }) => (
            <button
              key={key}
              type="button"
              class={`toggle ${tone}`}
              aria-pressed={answerTo(question) === answer}
              aria-disabled={isHeld}
              onClick={() => onAnswer(question, answer)}
            >
              {text} {current !== undefined && <kbd>{key}</kbd>}
            </button>
          ))}
        </div>
      </fieldset>
    );
  });
}

interface FamilyProps {
  value: string;
  families?: string[];
  onInput(value: string): void;
  onBlur?(): void;
}

export function FamilyField({ value, families = [], onInput, onBlur }: FamilyProps) {
  const id = useId();
  const name = value.trim();
  const isUnknown = name !== "" && families.length > 0 && !families.includes(name);
  return (
    <div class="field">
      <label for={id}>True family, if you know which hypothesis held</label>
      <input
        id={id}
        name="family"
        value={value}
        list={`${id}-list`}
        {...ID_INPUT}
        onInput={(event) => onInput(event.currentTarget.value)}
        onBlur={onBlur}
      />
      <datalist id={`${id}-list`}>
        {families.map((family) => (
          <option key={family} value={family} />
        ))}
      </datalist>
      <span class={isUnknown ? "hint warn" : "hint warn gone"}>The gate has not proposed this family lately.</span>
    </div>
  );
}
