import { useEffect, useRef } from "preact/hooks";
import type { GateDetail } from "../../../core/api/replies.ts";
import { linkTo, type Params, settleOn } from "../address.ts";
import { Events } from "../gates/events.tsx";
import { useGates } from "../gates/gates.tsx";
import { Badge } from "../parts/badge.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { LIVE_MS, useRemote } from "../remote.ts";
import { route } from "../session.ts";
import { Monitor } from "./monitor.tsx";

function GateDrift({ name }: { name: string }) {
  const remote = useRemote<GateDetail>(route`/admin/gates/${name}?minutes=1`, LIVE_MS);
  // Alarms that were latched when the page opened come first, and keep their place after a reset.
  const urgent = useRef<Set<string>>(null);
  return (
    <Loaded remote={remote}>
      {(gate) => {
        urgent.current ??= new Set(gate.drift.filter(({ latched }) => latched).map(({ stratum }) => stratum));
        const rank = (stratum: string) => (urgent.current?.has(stratum) ? 0 : 1);
        return (
          <>
            {gate.drift.length === 0 && (
              <Empty title="Nothing to monitor">
                Drift is measured against a calibration, and{" "}
                {gate.kind === "rule" ? (
                  "a gate of rules alone has none."
                ) : (
                  <>
                    this gate has none in force. <a href={linkTo("gates", { gate: name })}>See why</a>
                  </>
                )}
              </Empty>
            )}
            {gate.drift
              .toSorted((a, b) => rank(a.stratum) - rank(b.stratum))
              .map((drift) => (
                <Monitor key={drift.stratum} gate={gate} drift={drift} />
              ))}
            <Events events={gate.events.filter(({ kind }) => kind === "latch" || kind === "reset")} />
          </>
        );
      }}
    </Loaded>
  );
}

export function Drift({ params: { gate: shown } }: { params: Params }) {
  const remote = useGates();
  const gates = remote.data?.gates;
  // Put the gate in the URL at once, so that a reload shows the same gate even if another has become more urgent.
  useEffect(() => {
    const withStatus = (wanted: string) => gates?.find(({ status, risk }) => risk && status === wanted);
    const gate = (withStatus("DEGRADED") ?? withStatus("VALID") ?? gates?.[0])?.name;
    if (shown === undefined && gate !== undefined) settleOn("drift", { gate });
  }, [shown, gates]);
  return (
    <>
      <h1>Drift</h1>
      <Loaded remote={remote}>
        {({ gates }) => (
          <>
            <nav class="row pills" aria-label="Gates">
              {gates.map(({ name, status }) => (
                <a key={name} href={linkTo("drift", { gate: name })} aria-current={name === shown}>
                  {name} {status === "DEGRADED" && <Badge word="LATCHED" />}
                </a>
              ))}
            </nav>
            {shown !== undefined && <GateDrift key={shown} name={shown} />}
          </>
        )}
      </Loaded>
    </>
  );
}
