import { useState } from "preact/hooks";
import { useGates } from "../gates/gates.tsx";
import { Confirm, EVERY_GATE, ReasonField, Select } from "../parts/form.tsx";
import { useSession } from "../session.ts";
import { IdleHalt } from "./idle.tsx";

/** Doers are picked from a list, since a misspelt name would halt nobody. A halt can be sent before the list loads. */
function Scope() {
  const { me } = useSession();
  const { data } = useGates();
  const [gate, setGate] = useState("");
  const [doer, setDoer] = useState("");
  const gates = data?.gates.filter(({ name }) => gate === "" || name === gate) ?? [];
  const doers = new Set([...gates.flatMap(({ doers }) => doers.map((each) => each.doer)), doer].filter(Boolean));
  return (
    <>
      <div class="pair">
        <Select name="gate" label="Gate" value={gate} options={[EVERY_GATE, ...me.gates]} onPick={setGate} />
        <Select
          name="doer"
          label="Doer"
          value={doer}
          options={[["", "Every doer"], ...[...doers].sort()]}
          onPick={setDoer}
        />
      </div>
      <IdleHalt scope={{ gate: gate || undefined, doer: doer || undefined }} gates={data?.gates} class="notice warn" />
    </>
  );
}

export function HaltButton({ onChange }: { onChange(): void }) {
  const { request } = useSession();
  return (
    <Confirm
      opener="Halt…"
      tone="bad"
      title="Halt the agents"
      verb="Halt"
      // Reload even after an error, because a halt that did not reach every gate is still stored.
      onConfirm={(fields) => request("POST", "/admin/halt", fields).finally(onChange)}
    >
      <p>Within 5 seconds, every action that is not read-only is refused, even if a person has approved it.</p>
      <ReasonField />
      <Scope />
    </Confirm>
  );
}
