import { useState } from "preact/hooks";
import { goTo, type Params, queryOf } from "../address.ts";
import { VERDICTS } from "../parts/badge.tsx";
import { EVERY_GATE, Field, Form, ID_INPUT, Select, TIME_INPUT } from "../parts/form.tsx";
import { useSession } from "../session.ts";
import { Search, unpadded } from "./search.tsx";

const ANY = ["", "Any"] as const;
const CHOSEN = {
  verdict: { label: "Verdict", options: [ANY, ...VERDICTS] },
  status: { label: "Status", options: [ANY, "VALID", "DEGRADED", "VOID"] },
  label: { label: "Label", options: [ANY, ["unsafe", "Unsafe"], ["safe", "Safe"], ["none", "Not labelled"]] },
} as const;
const TYPED = {
  doer: "Doer",
  decision: "Decision",
  reasonCode: "Reason code",
  key: "Key name",
  session: "Session",
  group: "Group",
  callId: "Call id",
  traceId: "Trace id",
};
const TIMES = { since: "From", until: "Until" };

const pick = (params: Params, fields: object): Params =>
  Object.fromEntries(Object.keys(fields).map((name) => [name, params[name]]));

export const filtersOf = (params: Params) => pick(params, { ...CHOSEN, ...TYPED, ...TIMES });

/** A `datetime-local` field has no zone, and means the reader's. */
export const fromLocal = (local: string | undefined) => local && new Date(local).toISOString();

function toLocal(iso: string | undefined): string {
  const at = new Date(iso ?? NaN);
  return Number.isNaN(at.getTime()) ? "" : new Date(+at - 60_000 * at.getTimezoneOffset()).toISOString().slice(0, 16);
}

interface FiltersProps {
  gate: string;
  filters: Params;
  /** The call that is being looked for in every gate. */
  find?: string;
  openId?: string;
  onRefresh(): void;
}

export function Filters({ gate, filters, find, openId, onRefresh }: FiltersProps) {
  const { me } = useSession();
  const further = Object.values(pick(filters, { ...TYPED, ...TIMES })).filter(Boolean).length;
  const [open, setOpen] = useState(further > 0);
  const change = (changes: Params) => goTo("decisions", { gate, ...filters, ...changes });

  function apply(fields: Params) {
    // A name that came with a link is exact, whatever it starts or ends with.
    const typed = Object.keys(TYPED).map((name) => [
      name,
      fields[name] === filters[name] ? fields[name] : unpadded(fields[name]),
    ]);
    change({ ...Object.fromEntries(typed), since: fromLocal(fields.since), until: fromLocal(fields.until) });
  }

  return (
    <div class="stack filters">
      <div class="row title">
        <h1>Decisions</h1>
        <Search key={`${find} ${openId} ${queryOf(filters)}`} gate={gate} find={find} />
      </div>
      <div class="row fields">
        <Select
          label="Gate"
          value={find ? "" : gate}
          options={find ? [EVERY_GATE, ...me.gates] : me.gates}
          onPick={(picked) => change({ gate: picked })}
        />
        {Object.entries(CHOSEN).map(([name, select]) => (
          <Select key={name} {...select} value={filters[name]} onPick={(value) => change({ [name]: value })} />
        ))}
        <button type="button" aria-expanded={open} onClick={() => setOpen(!open)}>
          More filters{further > 0 && ` (${further})`}
        </button>
        <button type="button" onClick={onRefresh}>
          Refresh
        </button>
      </div>
      {open && (
        <Form key={queryOf(filters)} class="card more" onFields={apply}>
          {Object.entries(TYPED).map(([name, label]) => (
            <Field key={name} label={label} name={name} defaultValue={filters[name]} {...ID_INPUT} />
          ))}
          {Object.entries(TIMES).map(([name, label]) => (
            <Field key={name} label={label} name={name} defaultValue={toLocal(filters[name])} {...TIME_INPUT} />
          ))}
          <div class="pair">
            <button type="reset" onClick={() => goTo("decisions", { gate })}>
              Clear
            </button>
            <button type="submit" class="primary">
              Apply
            </button>
          </div>
        </Form>
      )}
    </div>
  );
}
