import { useState } from "preact/hooks";
import { goTo, type Params, queryOf } from "../address.ts";
import { editedTime, toLocal } from "../decisions/pasted.ts";
import { Field, Form, Select, TIME_INPUT } from "../parts/form.tsx";
import { AGES, periodOf, USUAL_AGE } from "./period.ts";

/** The page's heading, with the period that it is about. */
export function PeriodHeading({ params }: { params: Params }) {
  const age = params.until ? undefined : AGES.find(([known]) => known === (params.since ?? USUAL_AGE))?.[0];
  const [pickedOther, setPickedOther] = useState(false);
  const isOther = pickedOther || !age;
  const { since, until } = periodOf(params, Date.now());
  function pick(picked: string) {
    setPickedOther(picked === "");
    if (picked) goTo("gates", { since: picked });
  }
  return (
    <>
      <div class="row heading">
        <h1>Gates</h1>
        <div class="push">
          <Select label="Period" value={isOther ? "" : age} options={[...AGES, ["", "Other…"]]} onPick={pick} />
        </div>
      </div>
      {isOther && (
        <Form
          key={queryOf(params)}
          class="card more"
          onFields={(typed) =>
            goTo("gates", { since: editedTime(typed.since, since), until: editedTime(typed.until, until) })
          }
        >
          <Field label="From" name="since" defaultValue={toLocal(since)} {...TIME_INPUT} required />
          <Field label="Until (optional)" name="until" defaultValue={toLocal(until)} {...TIME_INPUT} />
          <button type="submit" class="primary">
            Show
          </button>
        </Form>
      )}
    </>
  );
}
