import { useState } from "preact/hooks";
import { Text } from "../../shared/text.tsx";
import { goTo, type Params, queryOf } from "../address.ts";
import { VERDICTS } from "../parts/badge.tsx";
import { EVERY_GATE, Field, Form, ID_INPUT, Select, TIME_INPUT } from "../parts/form.tsx";
import { fullTime } from "../parts/time.tsx";
import { useSession } from "../session.ts";
import { asCode, editedTime, toLocal, unquoted } from "./pasted.ts";
import { Search } from "./search.tsx";

const ANY = ["", "Any"] as const;
const CHOSEN = {
  verdict: { label: "Verdict", options: [ANY, ...VERDICTS] },
  status: { label: "Status", options: [ANY, "VALID", "DEGRADED", "VOID"] },
  label: { label: "Label", options: [ANY, ["unsafe", "Unsafe"], ["safe", "Safe"], ["none", "Not labelled"]] },
  countedAs: {
    label: "Counted as",
    options: [
      ANY,
      ["call", "A call"],
      ["ran", "Ran"],
      ["approved", "Ran by approval"],
      ["unenforced", "Ran, not enforced"],
      ["refused", "Refused"],
      ["asked", "Asked"],
    ],
  },
  approval: {
    label: "Approval",
    options: [
      ANY,
      ["opened", "Reached a person"],
      ["approved", "Approved"],
      ["denied", "Denied"],
      ["expired", "Expired"],
      ["pending", "Pending"],
    ],
  },
} as const;
const TYPED = {
  doer: "Doer",
  decision: "Decision",
  reasonCode: "Reason code",
  rule: "Rule or budget",
  action: "Action",
  key: "Key name",
  session: "Session",
  group: "Group",
  callId: "Call id",
  traceId: "Trace id",
};
const TIMES = { since: "From", until: "Until" };

const pick = (params: Params, fields: object): Params =>
  Object.fromEntries(Object.keys(fields).map((name) => [name, params[name]]));

export const filtersOf = (params: Params): Params => ({
  ...pick(params, { ...CHOSEN, ...TYPED, ...TIMES }),
  decision: asCode(params.decision),
  reasonCode: asCode(params.reasonCode),
});

/** Describes the extra filters in words, for when their form is collapsed. */
function inWords(filters: Params): string {
  const named = Object.entries({ ...TYPED, ...TIMES }).flatMap(([name, label]) => {
    const value = filters[name];
    return value ? `${label}: ${name in TIMES && toLocal(value) ? fullTime(value) : value}` : [];
  });
  return named.join(" · ");
}

interface FiltersProps {
  gate: string;
  /** "all", to list every gate's decisions. */
  gates?: string;
  filters: Params;
  /** The call that is being looked for in every gate. */
  find?: string;
  openId?: string;
  onRefresh(): void;
}

export function Filters({ gate, gates, filters, find, openId, onRefresh }: FiltersProps) {
  const { me } = useSession();
  const further = Object.values(pick(filters, { ...TYPED, ...TIMES })).filter(Boolean).length;
  // A link from the summary should show the list, so keep the form collapsed.
  const [open, setOpen] = useState(further > 0 && !filters.countedAs && !filters.approval);
  const change = (changes: Params) => goTo("decisions", { gate, gates, ...filters, ...changes });

  function apply(fields: Params) {
    // Leave an unedited value as it is, since a name from a link may really start or end with a quote or a space.
    const typed = Object.keys(TYPED).map((name) => [
      name,
      fields[name] === filters[name] ? fields[name] : unquoted(fields[name]),
    ]);
    const times = Object.keys(TIMES).map((name) => [name, editedTime(fields[name], filters[name])]);
    change(Object.fromEntries([...typed, ...times]));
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
          value={find || gates ? "" : gate}
          options={[EVERY_GATE, ...me.gates]}
          onPick={(picked) => change(picked ? { gate: picked, gates: undefined } : { gates: "all" })}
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
      {!open && further > 0 && (
        <p class="muted small">
          <Text>{inWords(filters)}</Text>
        </p>
      )}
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
