import { goTo } from "../address.ts";
import { Field, Form, ID_INPUT } from "../parts/form.tsx";
import { placeOf } from "./pasted.ts";

const LONGEST_LINK = 4096;

/** Finds a decision by its id or its call's, in any gate. */
export function Search({ gate, find }: { gate: string; find?: string }) {
  return (
    <Form class="search" onFields={(fields) => goTo(...placeOf(fields.find, gate))}>
      <Field
        label="Decision id, call id or link, in any gate"
        name="find"
        type="search"
        defaultValue={find}
        {...ID_INPUT}
        maxLength={LONGEST_LINK}
      />
      <button type="submit">Find</button>
    </Form>
  );
}
