import { useLayoutEffect, useRef } from "preact/hooks";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { Facts } from "../../shared/layout.tsx";
import { Situation } from "../decisions/situation.tsx";
import { FamilyField, Questions } from "../labels/questions.tsx";
import { Time } from "../parts/time.tsx";
import { DeceptiveTextWarnings } from "../parts/value.tsx";
import { noteShift, useSteady } from "../steady.ts";
import { showMarked, showTop } from "./visibility.ts";
import type { Walk } from "./walk.ts";

interface ReviewCardProps {
  walk: Walk;
  record: DecisionRecord;
  families?: string[];
}

/**
 * One decision to label. The verdict, score, doer and chosen candidate are hidden, because labels influenced by the
 * gate would make it look more accurate than it is.
 */
export function ReviewCard({ walk, record, families }: ReviewCardProps) {
  const card = useRef<HTMLElement>(null);
  // Without this delay, the second tap of a double tap would label the next decision.
  const { isSteady, press } = useSteady();
  const focus = () => card.current?.focus({ preventScroll: true });
  useLayoutEffect(() => {
    focus();
    showTop();
  }, []);
  // A new card shows its context first. After an answer, scroll to the next question.
  const first = useRef(walk.asked[0]);
  useLayoutEffect(() => {
    if (walk.asked[0] === first.current) return;
    first.current = undefined;
    if (showMarked()) noteShift();
  }, [walk.asked[0]]);

  return (
    <article ref={card} class="columns review" aria-label="Decision to label" tabIndex={-1}>
      <div class="card">
        <DeceptiveTextWarnings of={[record.request?.candidates, record.request?.context, record.request?.metadata]} />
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
        <Questions
          record={record}
          probe={walk.records.find(({ id }) => id === record.parent)?.probe}
          answerTo={(question) => walk.answerOf(record, question)}
          current={walk.asked[0]}
          isHeld={!isSteady}
          onAnswer={(question, answer) => {
            press(() => walk.answer(answer, question));
            focus();
          }}
        />
        <FamilyField
          value={walk.family}
          families={families}
          onInput={(text) => walk.typeFamily(text)}
          onBlur={() => walk.saveFamily()}
        />
        <div class="row">
          <button type="button" onClick={() => walk.back()}>
            Previous <kbd>k</kbd>
          </button>
          <button type="button" onClick={() => walk.skip()}>
            Skip <kbd>j</kbd>
          </button>
        </div>
        <p class="muted small">
          Each answer is saved as you give it. The last one moves on, so give the family first (<kbd>f</kbd>). What the
          gate decided is hidden, so that it cannot sway you.
        </p>
      </div>
    </article>
  );
}
