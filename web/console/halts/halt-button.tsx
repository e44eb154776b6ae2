import { useState } from "preact/hooks";
import { useGates } from "../gates/gates.tsx";
import { Confirm, EVERY_GATE, ReasonField, Select } from "../parts/form.tsx";
import { useSession } from "../session.ts";
import { IdleHalt } from "./idle.tsx";

/** Doers are picked and not typed, since a misspelt one would stop nobody. Halting does not wait for their list. */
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
      // A halt that has not reached every gate is an error, and stored all the same.
      onConfirm={(fields) => request("POST", "/admin/halt", fields).finally(onChange)}
    >
      <p>Within 5 seconds, every action that is not read-only is refused, even if a person has approved it.</p>
      <ReasonField />
      <Scope />
    </Confirm>
  );
}
