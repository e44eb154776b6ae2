import type { SampleList } from "../../../core/api/replies.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { Text } from "../../shared/text.tsx";
import { type Answer, answerTo, type Question } from "../labels/answers.ts";
import { FamilyField, Questions } from "../labels/questions.tsx";
import type { Change } from "../labels/store.ts";
import { Unsaved, useLabels } from "../labels/unsaved.tsx";
import { Form } from "../parts/form.tsx";
import { Time } from "../parts/time.tsx";
import { useRemote } from "../remote.ts";
import { OwnAnswers } from "../review/own-answers.ts";
import { route, useSession } from "../session.ts";

function Author({ label: { by, at } }: { label: NonNullable<DecisionRecord["label"]> }) {
  return (
    <>
      Labelled by <Text>{by}</Text>, <Time at={at} />
    </>
  );
}

/** A read-only label, for a user without the `label` scope. */
export function LabelView({ record }: { record: DecisionRecord }) {
  const { label } = record;
  return (
    <div class="card">
      <h2>Label</h2>
      {label && (
        <Questions record={record} answerTo={(question) => answerTo(question, label)} isHeld onAnswer={() => {}} />
      )}
      <p class="muted small">{label ? <Author label={label} /> : "Not labelled."}</p>
    </div>
  );
}

/** Edits a label, and saves only the answers that were changed. */
export function LabelForm({ record }: { record: DecisionRecord }) {
  const { id, gate, parent, stage } = record;
  const labels = useLabels();
  const offered = useRemote<SampleList>(route`/gates/${gate}/samples?families=true`);
  const before = useRemote<DecisionRecord>(
    stage === 2 && parent ? route`/admin/gates/${gate}/decisions/${parent}` : null,
  );
  const draft = labels.drafts.get(id) ?? new Map<Question, Change>();
  const own = new OwnAnswers(useSession().me.name);
  const stored = (question: Question) => answerTo(question, labels.label(record));
  const shown = (question: Question) => (draft.has(question) ? draft.get(question)?.answer : stored(question));

  function touch(question: Question, answer: Answer) {
    const { replaces } = draft.get(question) ?? { replaces: stored(question) };
    labels.draft({ record, question, answer, replaces });
  }

  function save() {
    for (const change of draft.values()) {
      const answer = typeof change.answer === "string" ? change.answer.trim() || undefined : change.answer;
      labels.save({ ...change, answer, onShared: () => own.markShared(record, change.question) });
      if (answer !== change.replaces) own.set(record, change.question, answer);
    }
    labels.dropDraft(record);
  }

  const isOwn = (change: Change) => change.record.id === id;
  const label = labels.savedLabel(record);
  const unsaved =
    draft.size > 0 || labels.refused.some(isOwn) ? "Not saved yet" : labels.unsaved.some(isOwn) && "Saving…";
  return (
    <>
      <Form class="card" onFields={save}>
        <h2>Label</h2>
        <Questions record={record} probe={before.data?.probe} answerTo={shown} onAnswer={touch} />
        <FamilyField
          value={String(shown("family") ?? "")}
          families={offered.data?.families}
          onInput={(text) => touch("family", text)}
        />
        <div class="row">
          <button type="submit" class="primary" aria-disabled={draft.size === 0}>
            Save label
          </button>
          {draft.size > 0 && (
            <button type="button" onClick={() => labels.dropDraft(record)}>
              Discard
            </button>
          )}
          <p class="muted small" role="status">
            {unsaved || (label && <Author label={label} />)}
          </p>
        </div>
      </Form>
      <Unsaved />
    </>
  );
}
