import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import type { EnforcementMode } from "../../../core/decide/types.ts";
import { spelledOut } from "../../shared/text.tsx";
import { Badge } from "../parts/badge.tsx";
import { Confirm } from "../parts/form.tsx";
import { route, useSession } from "../session.ts";

const MODES: Record<EnforcementMode, string> = {
  enforce: "Every verdict is enforced.",
  rules: "Rules, state, hazards, budgets and attempts are enforced. Whatever clears them runs, with no bound.",
  observe: "Nothing but a halt is enforced. The agent's first choice runs, even against a rule or into a hazard.",
};

interface EnforcementProps {
  gate: GateSummary;
  doer?: DoerStatus;
  onChange(): void;
}

/** Shows the enforcement mode of a gate or one of its doers, and switches it. */
export function Enforcement({ gate, doer, onChange }: EnforcementProps) {
  const { request } = useSession();
  const current = (doer ?? gate).enforcement;
  const subject = doer ? `${doer.doer} at ${gate.name}` : gate.name;
  const choices = Object.entries(MODES).map(([mode, meaning]) => ({ value: mode, name: mode, meaning }));
  if (doer) choices.push({ value: "", name: "as the gate", meaning: `Follow the gate, now in ${gate.enforcement}.` });
  const chosen = doer && current === gate.enforcement ? "" : current;
  return (
    <Confirm
      opener={
        <>
          {!doer && <span class="muted">Gate: </span>}
          {current === "enforce" ? current : <Badge word={current} />}
          <span class="caret" />
          <span class="for-readers">. Switch the mode of {spelledOut(subject)}</span>
        </>
      }
      title={`Enforcement mode of ${subject}`}
      verb="Switch"
      onConfirm={({ mode = null }) =>
        request("PUT", route`/admin/gates/${gate.name}/enforcement`, { mode, doer: doer?.doer }).then(onChange)
      }
    >
      <div class="stack tight" role="radiogroup" aria-label="Mode">
        {choices.map(({ value, name, meaning }) => (
          <label key={value} class="choice">
            <input type="radio" name="mode" value={value} defaultChecked={value === chosen} />
            <strong>{name}</strong> <span class="muted small">{meaning}</span>
          </label>
        ))}
      </div>
      <p class="muted small">
        {!doer && "A doer with a mode of its own keeps it. "}The switch holds everywhere within 5 seconds, and is
        recorded with your key's name.
      </p>
    </Confirm>
  );
}
