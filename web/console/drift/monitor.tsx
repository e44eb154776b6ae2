import type { DriftDetail, GateDetail } from "../../../core/api/replies.ts";
import { Chart } from "../../shared/chart.tsx";
import { count, counted, figure, numberOf, percent } from "../../shared/format.ts";
import { Facts, Part } from "../../shared/layout.tsx";
import { spelledOut, Text } from "../../shared/text.tsx";
import { Badge } from "../parts/badge.tsx";
import { Confirm, ReasonField } from "../parts/form.tsx";
import { Empty } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { useChange } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { AlarmNotice } from "./alarm.tsx";
import { evidenceCaption, evidencePlot, scorePlot } from "./plots.ts";

function middleOf(scores: number[]): string {
  return figure(Float64Array.from(scores, numberOf).sort()[scores.length >> 1]);
}

/** The score test and the outcome test for one stratum. */
export function Monitor({ gate, drift }: { gate: GateDetail; drift: DriftDetail }) {
  const { may } = useSession();
  const change = useChange();
  const { stratum, latched, scores, outcomes, ks, recent, reference, raisedBy, resetAt, settings } = drift;
  const doer = gate.risk?.mode === "agnostic" ? undefined : stratum;
  const name = doer ?? "All doers";
  const threshold = numberOf(gate.doers.find((status) => status.drift?.stratum === stratum)?.threshold);
  const medians = `Median score ${middleOf(recent)}, against ${middleOf(reference)} at calibration.`;
  const hasBottom = [...recent, ...reference].some((score) => numberOf(score) === -Infinity);
  const levels = evidenceCaption(drift);
  return (
    <section class="card" aria-label={spelledOut(name)}>
      <div class="row">
        <Text as="h2">{name}</Text>
        <Badge word={latched ? "LATCHED" : "QUIET"} />
        {may("operate") && (
          <div class="push">
            <Confirm
              opener="Reset…"
              title={`Reset the alarm of ${doer ?? "all doers"} at ${gate.name}`}
              verb="Reset"
              onConfirm={({ reason }) => change("POST", route`/admin/gates/${gate.name}/drift/reset`, { reason, doer })}
            >
              <p>
                The tests start again, and passes carry the bound again. Reset once the cause is gone. If the change is
                here to stay, calibrate again instead.
              </p>
              <ReasonField />
            </Confirm>
          </div>
        )}
      </div>
      {latched && <AlarmNotice alarm={latched} />}
      {scores.seen + outcomes.trials === 0 ? (
        <Empty title={`No checks since ${resetAt ? "the reset" : "calibration"}`} />
      ) : (
        <div class="columns">
          <Part title={`The last ${counted(recent.length, "score")} against the reference`}>
            <Chart description={medians} plot={(palette) => scorePlot(drift, threshold, palette)} />
            <p class="muted small">
              {medians} {hasBottom && "A curve that starts above zero has that share at −∞."}
            </p>
          </Part>
          <Part title="Evidence of drift">
            <Chart description={levels} plot={(palette) => evidencePlot(drift, palette)} />
            <p class="muted small">{levels}</p>
          </Part>
        </div>
      )}
      <Facts
        of={{
          "Scores seen": count(scores.seen),
          "KS distance": ks && figure(ks.statistic),
          "KS critical value": ks && figure(ks.critical),
          "Reported unsafe": `${count(outcomes.hits)} of ${count(outcomes.trials)}`,
          "Rate allowed for": percent(outcomes.expectedRate),
          "Threshold in force": figure(threshold),
          "Threshold raised by": latched && figure(raisedBy),
          Tolerance: `${figure(settings.tolerance)} SD, in blocks of ${count(settings.block)}`,
          "Last reset": resetAt ? <Time at={resetAt} /> : "never",
        }}
      />
    </section>
  );
}
