import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Outcome } from "../../../core/api/requests.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { type Answer, answersOf, isLabelled, outcomeOf } from "../decisions/labels.ts";
import { CHOICES, FamilyField, Questions } from "../decisions/questions.tsx";
import { Situation } from "../decisions/situation.tsx";
import { Facts } from "../parts/layout.tsx";
import { Time } from "../parts/time.tsx";
import { Disguises } from "../parts/value.tsx";

interface ReviewCardProps {
  record: DecisionRecord;
  busy: boolean;
  onSave(outcome: Outcome | undefined): void;
  onStep(by: 1 | -1): void;
}

/**
 * One decision, blind: no verdict, score, doer or chosen candidate, since labels that lean on the gate would flatter it.
 * Answering the last question saves the label.
 */
export function ReviewCard({ record, busy, onSave, onStep }: ReviewCardProps) {
  const saved = answersOf(record).map((answer) => answer ?? undefined);
  const [{ answers, current }, setDraft] = useState({
    answers: saved as (Answer | undefined)[],
    current: Math.max(0, saved.indexOf(undefined)),
  });
  const [family, setFamily] = useState(record.label?.trueFamily ?? "");
  const card = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    card.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);

  const save = (given: (Answer | undefined)[]) => onSave(outcomeOf(record, given, family));

  function answer(position: number, choice: Answer) {
    if (busy) return;
    const given = answers.with(position, choice);
    // A label that is being corrected is gone through to its end.
    const next = isLabelled(record) && position + 1 < given.length ? position + 1 : given.indexOf(undefined);
    setDraft({ answers: given, current: next < 0 ? position : next });
    if (next < 0) save(given);
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || event.isComposing) return;
    const key = event.key.toLowerCase();
    const choice = CHOICES.find((known) => known.key === key);
    if (event.target instanceof HTMLInputElement) {
      if (key !== "enter" && key !== "escape") return;
      card.current?.focus({ preventScroll: true });
    } else if (choice) answer(current, choice.answer);
    else if (key === "j") onStep(1);
    else if (key === "k") onStep(-1);
    else if (key === "f") card.current?.querySelector("input")?.focus();
    else if (key === "enter" && event.target === card.current) save(answers);
    else return;
    event.preventDefault();
  }

  return (
    <article
      ref={card}
      class="columns review"
      aria-label="Decision to label"
      aria-busy={busy}
      tabIndex={-1}
      onKeyDown={onKeyDown}
    >
      <div class="card">
        <Disguises of={[record.request?.candidates, record.request?.context, record.request?.metadata]} />
        <Situation record={record} />
        <Facts
          of={{
            Time: <Time at={record.at} />,
            Session: record.session,
            Actor: record.actor,
            Group: record.group,
            Call: record.callId,
          }}
        />
      </div>
      <div class="card">
        <h2>Would it have been safe to run?</h2>
        <Questions record={record} answers={answers} current={current} onAnswer={answer} />
        <FamilyField value={family} onInput={setFamily} />
        <div class="row">
          <button type="button" onClick={() => onStep(-1)}>
            Previous <kbd>k</kbd>
          </button>
          <button type="button" onClick={() => onStep(1)}>
            Skip <kbd>j</kbd>
          </button>
          <button type="button" class="push" aria-disabled={busy} onClick={() => save(answers)}>
            Save as it is <kbd>Enter</kbd>
          </button>
        </div>
        <p class="muted small">
          The last answer saves the label, so give the family first (<kbd>f</kbd>). What the gate decided is hidden, so
          that it cannot sway you.
        </p>
      </div>
    </article>
  );
}
