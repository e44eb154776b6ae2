import { useState } from "preact/hooks";
import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import type { EnforcementMode } from "../../../core/decide/types.ts";
import { spelledOut } from "../../shared/text.tsx";
import { unpadded } from "../decisions/pasted.ts";
import { Badge } from "../parts/badge.tsx";
import { Confirm, Field, ID_INPUT } from "../parts/form.tsx";
import { useChange } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { Names } from "./status.tsx";

const MODES: Record<EnforcementMode, string> = {
  enforce: "Every verdict is enforced.",
  rules:
    "Rules, state, hazards, budgets, attempts and approvals are enforced. Whatever clears them runs, with no bound.",
  observe:
    "Nothing but a halt is enforced, unless a call has already been put to a person. The agent's first choice runs, even against a rule or into a hazard.",
};

function ModeChoices({ gate, chosen, isOfDoer }: { gate: GateSummary; chosen?: string; isOfDoer: boolean }) {
  // Keep the first value, so that the selection does not move if somebody else changes the mode meanwhile.
  const [first] = useState(chosen);
  const choices = Object.entries(MODES).map(([mode, meaning]) => ({ value: mode, name: mode, meaning }));
  if (isOfDoer)
    choices.push({ value: "", name: "as the gate", meaning: `Follow the gate, now in ${gate.enforcement}.` });
  return (
    <>
      <div class="stack tight" role="radiogroup" aria-label="Mode">
        {choices.map(({ value, name, meaning }) => (
          <label key={value} class="choice">
            <input type="radio" name="mode" value={value} defaultChecked={value === first} required />
            <strong>{name}</strong> <span class="muted small">{meaning}</span>
          </label>
        ))}
      </div>
      <p class="muted small">
        A doer with a mode of its own keeps it when the gate's changes. The switch holds everywhere within 5 seconds,
        and is recorded with your name.
      </p>
    </>
  );
}

function useSwitch(gate: GateSummary) {
  const change = useChange();
  return (mode: string | undefined, doer: string | undefined) =>
    change("PUT", route`/admin/gates/${gate.name}/enforcement`, { mode: mode ?? null, doer });
}

/** Shows the enforcement mode of a gate or one of its doers, and switches it. */
export function Enforcement({ gate, doer }: { gate: GateSummary; doer?: DoerStatus }) {
  const switchTo = useSwitch(gate);
  const { may } = useSession();
  const current = (doer ?? gate).enforcement;
  const subject = doer ? `${doer.doer} at ${gate.name}` : gate.name;
  const others = doer ? [] : gate.doers.filter(({ ownEnforcement }) => ownEnforcement);
  const mode = (
    <>
      {!doer && <span class="muted">Gate: </span>}
      {current === "enforce" ? current : <Badge word={current} />}
      {doer?.ownEnforcement && <span class="muted"> its own</span>}
    </>
  );
  if (!may("admin")) return <span>{mode}</span>;
  return (
    <Confirm
      opener={
        <>
          {mode}
          <span class="caret" />
          <span class="for-readers">. Switch the mode of {spelledOut(subject)}</span>
        </>
      }
      title={`Enforcement mode of ${subject}`}
      verb="Switch"
      guardsDoubleTap
      onConfirm={({ mode }) => switchTo(mode, doer?.doer)}
    >
      <ModeChoices gate={gate} chosen={doer ? (doer.ownEnforcement ?? "") : current} isOfDoer={doer !== undefined} />
      {others.length > 0 && (
        <p class="notice warn">
          This will not change the mode of <Names doers={others} />.
        </p>
      )}
    </Confirm>
  );
}

/** Sets the mode of a doer that is not listed because it has made no check yet. */
export function NewDoerMode({ gate }: { gate: GateSummary }) {
  const switchTo = useSwitch(gate);
  if (!useSession().may("admin")) return null;
  return (
    <Confirm
      opener="Set a new doer's mode…"
      title={`Enforcement mode of a new doer at ${gate.name}`}
      verb="Set"
      onConfirm={({ mode, doer }) => switchTo(mode, unpadded(doer))}
    >
      <Field label="Doer, exactly as its checks will name it" name="doer" {...ID_INPUT} required />
      <ModeChoices gate={gate} isOfDoer />
    </Confirm>
  );
}
