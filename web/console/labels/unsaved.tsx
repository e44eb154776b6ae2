import { counted } from "../../shared/format.ts";
import { Fold } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { Situation } from "../decisions/situation.tsx";
import { useObserved } from "../observable.ts";
import { plainWords } from "../parts/errors.ts";
import { Failure } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { briefly } from "../parts/value.tsx";
import { useSession } from "../session.ts";
import { noteShift, useSteady } from "../steady.ts";
import { type Answer, answerTo, candidatesOf } from "./answers.ts";
import { CHOICES, titleOf } from "./questions.tsx";
import type { LabelStore, Refused } from "./store.ts";

export const useLabels = () => useObserved(useSession().labels);

/** How many answers need the person's attention. */
export const countFailedSaves = ({ refused, outage, unsaved }: LabelStore) =>
  refused.length + (outage ? unsaved.length : 0);

const wordFor = (answer: Answer) =>
  CHOICES.find((choice) => choice.answer === answer)?.text ?? (answer as string | undefined) ?? "nothing";

function Refusal({ refused }: { refused: Refused }) {
  const labels = useLabels();
  const { isSteady, press } = useSteady();
  const { record, question, answer, error } = refused;
  const label = labels.savedLabel(record);
  const theirs = answerTo(question, label);
  const action = typeof question === "number" ? candidatesOf(record)[question] : null;
  function choice(text: string, act: () => void) {
    const choose = () => {
      act();
      noteShift();
    };
    return (
      <button type="button" aria-disabled={!isSteady} onClick={() => press(choose)}>
        {text}
      </button>
    );
  }
  return (
    <section class="notice bad stack tight refusal" aria-label={error ? "Not saved" : "Conflict"}>
      <p>
        <strong>Not saved.</strong> {titleOf(question)} of the decision at <Time at={record.at} />
        {action && <code>: {briefly(action)}</code>}
      </p>
      <p role="alert">
        You said <Text as="strong">{wordFor(answer)}</Text>
        {error ? (
          <Text>{`. ${plainWords(error)}`}</Text>
        ) : (
          <>
            , but it already has the answer <Text as="strong">{wordFor(theirs)}</Text>, in a label last changed by{" "}
            <Text>{label?.by ?? "nobody"}</Text>.
          </>
        )}
      </p>
      <div class="row">
        {choice(error ? "Dismiss" : "Keep theirs", () => labels.dismiss(refused))}
        {!error && choice("Use mine", () => labels.save({ record, question, answer, replaces: theirs }))}
      </div>
      <Fold title="Its context">
        <Situation record={record} />
      </Fold>
    </section>
  );
}

/** Lists the answers that are not saved, and why. Place it below the questions, so that it never moves them. */
export function Unsaved() {
  const labels = useLabels();
  return (
    <>
      {labels.refused.map((refused) => (
        <Refusal key={`${refused.record.id} ${refused.question}`} refused={refused} />
      ))}
      <Failure
        error={labels.outage}
        lead={`Still trying to save ${counted(labels.unsaved.length, "answer")}, so keep this tab open`}
        onRetry={() => labels.retry()}
      />
    </>
  );
}

/** Links to other decisions that have unsaved draft labels. */
export function Drafts({ openId }: { openId?: string }) {
  const records = [...useLabels().drafts].flatMap(([id, [first]]) => (first && id !== openId ? first[1].record : []));
  return records.map(({ id, gate, at, subject }) => (
    <p key={id} class="notice warn refusal">
      <strong>Your label is not saved yet</strong> for{" "}
      <a href={linkTo("decisions", { gate, id })}>
        {subject && <code>{briefly(subject)}</code>} at <Time at={at} />
      </a>
      .
    </p>
  ));
}
