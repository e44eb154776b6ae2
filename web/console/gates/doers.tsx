import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import { answersIn } from "../../../core/summary-wording.ts";
import { count, counted, figure } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { ANSWER_TONES, ANSWERS, Badge, VERDICTS } from "../parts/badge.tsx";
import { Enforcement } from "./enforcement.tsx";
import { Status } from "./status.tsx";

const checksOf = ({ verdicts }: DoerStatus) => VERDICTS.reduce((sum, verdict) => sum + verdicts[verdict], 0);

function Mix({ doer }: { doer: DoerStatus }) {
  const answers = answersIn(doer);
  const given = ANSWERS.filter((answer) => answers[answer] > 0);
  if (given.length === 0) return <span class="muted small">No checks yet</span>;
  return (
    <>
      <div class="mix">
        {given.map((answer) => (
          <span key={answer} class={ANSWER_TONES[answer]} style={{ flexGrow: answers[answer] }} />
        ))}
      </div>
      <span class="muted small">{given.map((answer) => `${count(answers[answer])}\u00a0${answer}`).join(" · ")}</span>
    </>
  );
}

/** Progress towards the minimum number of labels. Beyond the minimum, it shows how much traffic the labels cover. */
function labelsText(doer: DoerStatus): string {
  const { have, need } = doer.labels;
  if (have < need) return `${count(have)} of ${count(need)} tasks labelled`;
  // Imported decisions can have labels but are not counted as checks, so labels may outnumber checks.
  const among = checksOf(doer) >= have ? `, in ${counted(checksOf(doer), "check")}` : "";
  return `${counted(have, "task")} labelled${among}`;
}

function Threshold({ doer: { threshold, calibratedThreshold } }: { doer: DoerStatus }) {
  if (threshold === calibratedThreshold) return <>λ̂ = {figure(threshold)}</>;
  return (
    <>
      {figure(threshold)} in force <span class="muted small">λ̂ = {figure(calibratedThreshold)}</span>
    </>
  );
}

interface DoersProps {
  gate: GateSummary;
  /** How many of the busiest doers to show. Doers with their own enforcement mode are always shown. */
  most?: number;
}

export function Doers({ gate, most = Infinity }: DoersProps) {
  const busiest = new Set(gate.doers.toSorted((a, b) => checksOf(b) - checksOf(a)).slice(0, most));
  const shown = gate.doers.filter((doer) => busiest.has(doer) || doer.ownEnforcement);
  const others = gate.doers.length - shown.length;
  return (
    <>
      <table class="doers">
        <thead>
          <tr>
            <th>Doer</th>
            <th>Status</th>
            <th>Threshold</th>
            <th>Verdicts so far</th>
            <th>Mode</th>
          </tr>
        </thead>
        <tbody>
          {shown.map((doer) => (
            <tr key={doer.doer}>
              <th scope="row">
                <a href={linkTo("decisions", { gate: gate.name, doer: doer.doer })}>
                  <Text>{doer.doer}</Text>
                </a>
              </th>
              <td>
                <Status of={doer} />{" "}
                {doer.halted ? <Badge word="HALTED" /> : <span class="muted small">{doer.readiness}</span>}
              </td>
              <td>
                {gate.kind === "rule" ? (
                  <span class="muted small">Rules alone</span>
                ) : doer.status === "VOID" ? (
                  <span class="muted small">{labelsText(doer)}</span>
                ) : (
                  <Threshold doer={doer} />
                )}
              </td>
              <td>
                <Mix doer={doer} />
              </td>
              <td>
                <Enforcement gate={gate} doer={doer} />
              </td>
            </tr>
          ))}
        </tbody>
      </table>
      {others > 0 && <a href={linkTo("gates", { gate: gate.name })}>{counted(others, "more doer")}</a>}
    </>
  );
}
