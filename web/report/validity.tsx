import type { Report } from "../../core/artefact/report.ts";
import { counted } from "../shared/format.ts";
import { Text } from "../shared/text.tsx";
import { calibratedDoers, dateText } from "./wording.ts";

/** A report is read later than it is written, so expiry is judged by the reader's clock too. */
function whyVoid(report: Report): string | null {
  const { expiresAt } = report.artefact;
  if (report.stale !== null) return report.stale;
  if (expiresAt !== null && Date.now() >= Date.parse(expiresAt)) {
    return `the artefact expired on ${dateText(expiresAt)}, after this report was written`;
  }
  return calibratedDoers(report).length === 0 ? "no doer is calibrated" : null;
}

/** Whether the calibration is in force. */
export function Validity({ report }: { report: Report }) {
  const why = whyVoid(report);
  if (why !== null) {
    return (
      <section id="standing" class="notice bad stack tight" aria-label="Validity">
        <strong>Do not sign off on this report: the gate is VOID, and nothing below is in force.</strong>
        <p>
          The cause: <Text>{why}</Text>.
        </p>
        <p>
          Run <code>margingate calibrate {report.gate} FILE</code>, then write the report again.
        </p>
      </section>
    );
  }
  const { expiresAt } = report.artefact;
  const infeasible = report.doers.filter(({ feasible }) => !feasible).length;
  const warnings = report.doers.reduce((sum, { warnings }) => sum + warnings.length, 0);
  return (
    <section id="standing" class={`notice ${infeasible + warnings > 0 ? "warn" : "good"}`} aria-label="Validity">
      <p>
        <strong>The calibration was valid when this was written.</strong> A trusted key signed it, and it matched the
        gate's source. {expiresAt === null ? "It has no expiry date." : `It expires on ${dateText(expiresAt)}.`}
        {infeasible > 0 && ` It leaves ${infeasible} of ${counted(report.doers.length, "doer")} uncalibrated.`}
        {warnings > 0 && ` See ${counted(warnings, "warning")} below.`}
      </p>
    </section>
  );
}
