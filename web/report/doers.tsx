import { useState } from "preact/hooks";
import type { CalibratedDoer, InfeasibleDoer, Report, ReportedDoer } from "../../core/artefact/report.ts";
import { count, percent } from "../shared/format.ts";
import { Table } from "../shared/table.tsx";
import { Text } from "../shared/text.tsx";
import { Actions, Features } from "./actions.tsx";
import { Alternatives } from "./alternatives.tsx";
import { Curves } from "./curves.tsx";
import { PlausibleSets, Scores } from "./distributions.tsx";
import { Headline, Settings } from "./results.tsx";
import { calibratedDoers, units } from "./wording.ts";

/** Each open doer draws four charts, and there may be hundreds of doers. A collapsed doer is printed without charts. */
const OPEN_AT_FIRST = 8;

function Warnings({ doer: { warnings } }: { doer: ReportedDoer }) {
  if (warnings.length === 0) return null;
  return (
    <div class="notice warn stack tight">
      {warnings.map((warning) => (
        <p>
          <strong>Warning.</strong> <Text>{warning}</Text>
        </p>
      ))}
    </div>
  );
}

function Infeasible({ doer }: { doer: InfeasibleDoer }) {
  const { why, have, need } = doer;
  return (
    <>
      <p>
        No threshold could be set: <Text>{why}</Text>. Here the gate stays VOID: it certifies nothing by score, and asks
        a person instead. {have < need && `Add at least ${units(need - have, doer)} with labels, and calibrate again.`}
      </p>
      <Warnings doer={doer} />
    </>
  );
}

function Calibrated({ doer, report, charts }: { doer: CalibratedDoer; report: Report; charts: boolean }) {
  const { risk } = report.artefact;
  return (
    <>
      <Warnings doer={doer} />
      <Headline doer={doer} risk={risk} />
      <Actions doer={doer} risk={risk} />
      {charts && <Curves doer={doer} risk={risk} />}
      <Alternatives doer={doer} risk={risk} />
      {charts && (
        <div class="columns">
          <Scores doer={doer} />
          {doer.delta !== null && <PlausibleSets doer={doer} />}
        </div>
      )}
      <Features doer={doer} />
      <Settings doer={doer} risk={risk} />
    </>
  );
}

function Doer({ doer, report, position }: { doer: ReportedDoer; report: Report; position: number }) {
  const isFolded = doer.feasible && position >= OPEN_AT_FIRST;
  const [isOpen, setOpen] = useState(!isFolded);
  return (
    <section id={`doer-${position}`} class="card doer">
      <div class="row">
        <h2>
          {report.artefact.risk.mode === "agnostic" ? (
            "All doers together"
          ) : (
            <>
              Doer: <Text>{doer.name}</Text>
            </>
          )}
        </h2>
        {!doer.feasible && <span class="badge bad">Infeasible</span>}
        {isFolded && (
          <button type="button" class="push" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
            {isOpen ? "Hide" : "Show"} its figures
          </button>
        )}
      </div>
      <div class={isOpen ? "stack figures-of" : "stack figures-of print-only"}>
        {doer.feasible ? <Calibrated doer={doer} report={report} charts={isOpen} /> : <Infeasible doer={doer} />}
      </div>
    </section>
  );
}

function overviewRow(doer: ReportedDoer, position: number) {
  const name = (
    <a href={`#doer-${position}`}>
      <Text>{doer.name || "(no name)"}</Text>
    </a>
  );
  const start = [name, count(doer.counts.episodes)];
  if (!doer.feasible) return { cells: start, remark: <span class="badge bad">Infeasible</span> };
  const { risk, unsafe, unsafeOfCertified, certified, asked, rejected } = doer.summary;
  const ofCertified = certified > 0 ? percent(unsafeOfCertified) : "–";
  return {
    cells: [...start, percent(risk), percent(unsafe), ofCertified, ...[certified, asked, rejected].map(percent)],
  };
}

const overviewHeadings = ({ artefact }: Report) => [
  "Doer",
  "Episodes",
  artefact.risk.alpha < 1 ? "Risk that α bounds" : "Risk",
  "Certified and unsafe",
  "Unsafe share of certified",
  "Certified",
  "Asked",
  "Rejected",
];

export function Doers({ report }: { report: Report }) {
  return (
    <>
      {calibratedDoers(report).length > 0 && (
        <p id="basis" class="notice neutral">
          <strong>Every rate here is from the calibration episodes, not held out.</strong> The threshold was chosen to
          keep their risk within its limits, so that is no test of the guarantee. For held-out rates with intervals, run{" "}
          <code>margingate replay {report.gate} FILE</code>.
        </p>
      )}
      {report.doers.length > 1 && (
        <section id="overview" class="card">
          <h2>Doers</h2>
          <Table label="Each doer's rates" headings={overviewHeadings(report)} rows={report.doers.map(overviewRow)} />
        </section>
      )}
      {report.doers.map((doer, position) => (
        <Doer doer={doer} report={report} position={position} />
      ))}
    </>
  );
}
