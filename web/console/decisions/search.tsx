import { parseDecisionId } from "../../../core/ledger/ids.ts";
import { LIMITS } from "../../../core/limits.ts";
import { goTo } from "../address.ts";
import { Field, Form, ID_INPUT } from "../parts/form.tsx";

/** Without the spaces and invisible marks that come along when text is copied. */
export const unpadded = (text = "") => text.replace(/^[\s\p{Cf}]+|[\s\p{Cf}]+$/gu, "");

/** Finds a decision by its id or its call's, in any gate. */
export function Search({ gate, find }: { gate: string; find?: string }) {
  function search(text: string) {
    const id = text.replace(/^["'`]|["'`],?$/g, "");
    const own = parseDecisionId(id)?.gate;
    goTo("decisions", own === undefined ? { gate, find: text } : { gate: own, id });
  }
  return (
    <Form class="search" onFields={(fields) => search(unpadded(fields.find))}>
      <Field
        label="Decision id or call id, in any gate"
        name="find"
        type="search"
        defaultValue={find}
        {...ID_INPUT}
        maxLength={2 * LIMITS.idLength}
      />
      <button type="submit">Find</button>
    </Form>
  );
}
