import { useRef } from "preact/hooks";
import type { GateSummary } from "../../../core/api/replies.ts";
import { linkTo, type Params } from "../address.ts";
import { describeLimits } from "../parts/limits.ts";
import { Loaded } from "../parts/states.tsx";
import { LIVE_MS, useRemote } from "../remote.ts";
import { PeriodHeading } from "../summary/period-picker.tsx";
import { PeriodSummary } from "../summary/summary.tsx";
import { Budgets } from "./budgets.tsx";
import { Doers } from "./doers.tsx";
import { Enforcement } from "./enforcement.tsx";
import { GatePage } from "./gate-page.tsx";
import { isEnforced, Status } from "./status.tsx";
import { GateWarnings } from "./warnings.tsx";

export const useGates = () => useRemote<{ gates: GateSummary[] }>("/admin/gates", 2 * LIVE_MS);

const URGENCY = { DEGRADED: 2, VOID: 1, VALID: 0 };
const urgencyOf = (gate: GateSummary) =>
  Math.max(isEnforced(gate) ? 0 : 1, ...gate.doers.map(({ status }) => URGENCY[status]));
const DOERS_SHOWN = 6;

/** Links to the gates that need attention, since their cards are below the summary and may be off the screen. */
function Attention({ gates }: { gates: GateSummary[] }) {
  const urgent = gates.filter((gate) => urgencyOf(gate) > 0);
  if (urgent.length === 0) return null;
  return (
    <p class="notice warn">
      <strong>Needs attention:</strong>{" "}
      {urgent.flatMap(({ name }, position) => [
        position > 0 && ", ",
        <a key={name} href={linkTo("gates", { gate: name })}>
          {name}
        </a>,
      ])}
    </p>
  );
}

function Overview({ params }: { params: Params }) {
  const remote = useGates();
  // Sort by urgency when the page opens, and never move a card after that.
  const urgencies = useRef(new Map<string, number>()).current;
  for (const gate of remote.data?.gates ?? []) if (!urgencies.has(gate.name)) urgencies.set(gate.name, urgencyOf(gate));
  const rank = ({ name }: GateSummary) => urgencies.get(name) ?? 0;

  return (
    <>
      <PeriodHeading params={params} />
      <Attention gates={remote.data?.gates ?? []} />
      <PeriodSummary params={params} statuses={remote.data?.gates ?? []} />
      <Loaded remote={remote}>
        {({ gates }) =>
          gates
            .toSorted((a, b) => rank(b) - rank(a))
            .map((gate) => (
              <section key={gate.name} class="card" aria-label={gate.name}>
                <div class="row">
                  <h2>
                    <a href={linkTo("gates", { gate: gate.name })}>{gate.name}</a>
                  </h2>
                  <Status of={gate} />
                  <span class="muted small wide-only">
                    {gate.risk ? `Unsafe passes: ${describeLimits(gate.risk)}` : "Rules alone"}
                  </span>
                  <div class="push">
                    <Enforcement gate={gate} />
                  </div>
                </div>
                <GateWarnings gate={gate} />
                <Doers gate={gate} most={DOERS_SHOWN} />
                <Budgets gate={gate} />
              </section>
            ))
        }
      </Loaded>
    </>
  );
}

export function Gates({ params }: { params: Params }) {
  const { gate } = params;
  return gate === undefined ? <Overview params={params} /> : <GatePage key={gate} name={gate} />;
}
