import type { Report, ReportedDoer } from "../../core/artefact/report.ts";
import { numberOf } from "../shared/format.ts";
import { embeddedData, mount } from "../shared/page.ts";
import "./report.css";
import { Doers } from "./doers.tsx";
import { Guarantee, Limits } from "./guarantee.tsx";
import { Origin } from "./origin.tsx";
import { Provenance } from "./provenance.tsx";
import { Validity } from "./validity.tsx";
import { calibratedDoers, dateText } from "./wording.ts";

/** Infinite thresholds arrive as text. */
function revived(doer: ReportedDoer): ReportedDoer {
  if (!doer.feasible) return doer;
  const alternatives = doer.summary.alternatives.map((other) => ({ ...other, lambda: numberOf(other.lambda) }));
  return {
    ...doer,
    lambda: numberOf(doer.lambda),
    theta: numberOf(doer.theta),
    tau: numberOf(doer.tau),
    tauOod: numberOf(doer.tauOod),
    byAction: doer.byAction?.map((own) => ({ ...own, lambda: numberOf(own.lambda) })),
    summary: { ...doer.summary, alternatives },
  };
}

const embedded = embeddedData<Report>();
const report = { ...embedded, doers: embedded.doers.map(revived) };

document.title = `${report.gate}: calibration report`;
mount(
  <main class="stack">
    <header class="stack tight">
      <h1>Calibration report: {report.gate}</h1>
      <p class="muted">
        Calibrated {dateText(report.artefact.createdAt)}. Written by margingate {dateText(report.writtenAt)}.
      </p>
    </header>
    <Validity report={report} />
    <Origin report={report} />
    <div class="columns">
      <Guarantee report={report} />
      {calibratedDoers(report).length > 0 && <Limits report={report} />}
    </div>
    <Doers report={report} />
    <Provenance report={report} />
  </main>,
);
