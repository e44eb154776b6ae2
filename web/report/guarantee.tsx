import type { CalibratedDoer, Report } from "../../core/artefact/report.ts";
import { exactPercent, promisesOf } from "../../core/calibrate/promises.ts";
import type { Risk } from "../../core/gate/types.ts";
import { percent } from "../shared/format.ts";
import { Text } from "../shared/text.tsx";
import { Names } from "./parts.tsx";
import { bounded, calibratedDoers, isAlphaAlone, type Per } from "./wording.ts";

const namesOf = (doers: CalibratedDoer[]) => doers.map(({ name }) => name);
const kindsOf = (doers: CalibratedDoer[]) => [...new Set(doers.map(({ per }) => per))];

function promises(risk: Risk, per: Per): string[] {
  return promisesOf(risk, per).map(({ qualifier, text }, position) => {
    const isAlpha = position === 0 && risk.alpha < 1;
    const promised = isAlpha ? bounded(`at most ${exactPercent(risk.alpha)}`, risk, per) : text;
    return `${qualifier[0]?.toUpperCase()}${qualifier.slice(1)}, ${promised}.`;
  });
}

export function Guarantee({ report }: { report: Report }) {
  const { risk } = report.artefact;
  const doers = calibratedDoers(report);
  const kinds = kindsOf(doers);
  const probing = doers.filter((doer) => doer.probing);
  const title = isAlphaAlone(risk) ? `What α = ${risk.alpha} guarantees` : "What the limits guarantee";
  if (doers.length === 0) {
    return (
      <section id="guarantee" class="card">
        <h2>{title}</h2>
        <p>Nothing yet: no doer has a threshold, so the gate certifies no action by its score.</p>
      </section>
    );
  }
  return (
    <section id="guarantee" class="card">
      <h2>{title}</h2>
      {kinds.map((kind) => (
        <div>
          {kinds.length > 1 && (
            <p>
              For <Names of={namesOf(doers.filter(({ per }) => per === kind))} />:
            </p>
          )}
          {promises(risk, kind).map((promise) => (
            <p class="promise">
              <Text>{promise}</Text>
            </p>
          ))}
        </div>
      ))}
      <ul>
        <li>
          A <em>decision</em> is one check of what an agent proposes. To <em>certify</em> is to let it run with no
          person's approval.
          {kinds.some((kind) => kind !== "decision") && " A task is the decisions that share a group."}
        </li>
        <li>
          {doers.some(({ weighted }) => weighted)
            ? "The guarantee holds if live traffic differs from the calibration episodes just as the gate's weight says. A check that weighs more gets a higher threshold, and a wrong weight breaks the guarantee."
            : `The guarantee holds while live ${doers.some(({ counts }) => counts.groups > 0) ? "tasks" : "decisions"} are drawn like the labelled episodes that calibrated the gate.`}
        </li>
        <li>
          {risk.mode === "policy"
            ? "The guarantee covers each calibrated doer (an agent's model and prompt) on its own, if it runs the first of its candidates that is certified. Any other doer gets nothing certified by score."
            : "The guarantee covers any agent, whichever certified candidate it runs, while its lists of candidates resemble calibration's."}
        </li>
        {probing.length > 0 && (
          <li>
            The gate may have the agent probe first, and then decide again
            {probing.length < doers.length && (
              <>
                {" "}
                (only <Names of={namesOf(probing)} />)
              </>
            )}
            . The two stages are one decision under {isAlphaAlone(risk) ? "one α" : "each limit"}, and harm done by a
            probe counts against it.
          </li>
        )}
        <li>A poor model or validator does not break the guarantee. It only makes the gate hold up more calls.</li>
      </ul>
    </section>
  );
}

function ShareOfCertified({ doers, limit }: { doers: CalibratedDoer[]; limit: string }) {
  const shares = doers.filter(({ summary }) => summary.certified > 0).map(({ summary }) => summary.unsafeOfCertified);
  return (
    <li>
      <strong>The unsafe share of what is certified.</strong> {limit} also counts the calls that the gate holds up, so
      that share can be well above the limit.
      {shares.length > 0 &&
        ` In calibration it was ${shares.length > 1 ? "up to " : ""}${percent(Math.max(...shares))}.`}
    </li>
  );
}

export function Limits({ report }: { report: Report }) {
  const { risk } = report.artefact;
  const { definition } = report;
  const doers = calibratedDoers(report);
  const kinds = kindsOf(doers);
  const limit = isAlphaAlone(risk) ? "α" : "the limit";
  const pooled = risk.byAction
    ? "Any one customer or task, or a tool with no limit of its own"
    : "Any one tool, customer or task";
  const exempt = [...new Set([...(definition?.readOnly ?? []), ...(definition?.contracted ?? [])])];
  return (
    <section id="limits" class="card">
      <h2>What it does not cover</h2>
      <ul>
        {!risk.ofCertified && <ShareOfCertified doers={doers} limit={isAlphaAlone(risk) ? "α" : "Each limit"} />}
        {risk.guarantee === "expectation" && (risk.alpha < 1 || risk.cost || risk.ofUnsafe) && (
          <li>
            <strong>This one calibration.</strong> Its true risk depends on which episodes were drawn, and up to about
            half of all draws land above {limit}. The high-probability guarantee closes that gap.
          </li>
        )}
        {(risk.guarantee === "high-probability" || risk.ofCertified) && (
          <li>
            <strong>An unlucky draw.</strong> Up to {exactPercent(1 - risk.confidence)} of calibrations have a true risk
            above {limit}
            {doers.length > 1 && ", and each doer takes that chance separately"}.
          </li>
        )}
        {kinds.includes("task-average") && (
          <li>
            <strong>The rate by decision.</strong> Every task counts alike, so if long tasks are riskier, the rate over
            all decisions can be above {limit}.
          </li>
        )}
        <li>
          <strong>
            {pooled}
            {!risk.cost && ", or how bad the harm is"}.
          </strong>{" "}
          The bound pools them{!risk.cost && ", and counts every unsafe action alike"}.
        </li>
        <li>
          <strong>Retries.</strong> Each {kinds.includes("task") ? "new task" : "retry"} is another chance for an unsafe
          action to pass.
        </li>
        <li>
          <strong>Change, or wrong labels.</strong> “Unsafe” means what the labels meant. Drift alarms look for a change
          in traffic or outcomes, and withdraw the bound once they see one.
        </li>
        <li>
          <strong>What passes without the threshold:</strong> approved overrides, anything while the gate is not
          enforced, and read-only or contracted actions
          {definition && <> ({exempt.length > 0 ? <Names of={exempt} /> : "this gate has none"})</>}.
        </li>
      </ul>
    </section>
  );
}
