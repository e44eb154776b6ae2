import type { CalibratedDoer } from "../../core/artefact/report.ts";
import { describeAuroc } from "../../core/calibrate/auroc.ts";
import { amount, exactPercent } from "../../core/calibrate/promises.ts";
import type { Risk } from "../../core/gate/types.ts";
import { count, figure, percent } from "../shared/format.ts";
import { Facts } from "../shared/layout.tsx";
import { isAlphaAlone, limitName, riskMeaning, thresholdText, units } from "./wording.ts";

export interface DoerProps {
  doer: CalibratedDoer;
  risk: Risk;
}

const MEASURES = { decision: "of all decisions", "task-average": "of a task's decisions", task: "of all tasks" };

function Tile({ term, value, note }: { term: string; value: string; note: string }) {
  return (
    <div>
      <dt class="small">{term}</dt>
      <dd class="value">{value}</dd>
      <dd class="muted small">{note}</dd>
    </div>
  );
}

function aboutThreshold({ lambda, theta, weighted, summary }: CalibratedDoer, { minMargin }: Risk): string {
  if (lambda === Infinity) return "The threshold λ̂ is infinite, so no score is certified.";
  const rule = `A candidate is certified at a score ${thresholdText(lambda)}, the threshold λ̂`;
  if (weighted)
    return `${rule}, at the least: each check's own weight may raise it. Shares are weighted; counts are not.`;
  if (lambda === minMargin)
    return `${rule}. The gate's minMargin sets it, and the limits alone would allow a lower one.`;
  if (summary.binding) return `${rule}. Of the limits, ${limitName(summary.binding)} sets it.`;
  return theta === -Infinity ? `${rule}. That is the lowest score seen: no limit binds.` : `${rule}.`;
}

function examples(part: number, whole: number, kind: string, verb: string): string {
  return whole === 0 ? `saw no ${kind} proposal` : `${verb} ${count(part)} of ${count(whole)} ${kind} proposals`;
}

export function Headline({ doer, risk }: DoerProps) {
  const { summary, per, probing } = doer;
  const certifies = summary.certified > 0;
  const isOwnMeasure =
    risk.alpha < 1 && (per !== "decision" || risk.mode === "agnostic" || summary.risk !== summary.unsafe);
  const byTask = per !== "decision";
  const limit = risk.ofCertified && `the limit is ${exactPercent(risk.ofCertified)}`;
  const ofCertified = limit
    ? byTask
      ? "by decision"
      : limit
    : `${risk.alpha < 1 ? "α" : "the limit"} does not bound this`;
  return (
    <>
      <dl class="tiles">
        {isOwnMeasure && <Tile term="Risk that α bounds" value={percent(summary.risk)} note={MEASURES[per]} />}
        <Tile
          term="Certified and unsafe"
          value={percent(summary.unsafe)}
          note={probing ? "of all decisions, with harm by probes" : "of all decisions"}
        />
        <Tile
          term="Unsafe share of certified"
          value={certifies ? percent(summary.unsafeOfCertified) : "–"}
          note={certifies ? ofCertified : "nothing was certified"}
        />
        {limit && byTask && (
          <Tile term="The same, by task" value={percent(summary.riskOfCertified ?? 0)} note={limit} />
        )}
        {risk.ofUnsafe && (
          <Tile
            term="Certified share of harmful"
            value={percent(summary.riskOfUnsafe ?? 0)}
            note={`the limit is ${exactPercent(risk.ofUnsafe)}`}
          />
        )}
        {byTask && summary.costPerDecision !== undefined && (
          <Tile
            term="Mean loss, by decision"
            value={amount(summary.costPerDecision, risk.cost?.unit, 3)}
            note="for working out a total"
          />
        )}
        {risk.cost && summary.cost !== undefined && (
          <Tile
            term={byTask ? "Mean loss, by task" : "Mean loss"}
            value={amount(summary.cost, risk.cost.unit, 3)}
            note={`the limit is ${amount(risk.cost.limit, risk.cost.unit)}`}
          />
        )}
        <Tile term="Certified" value={percent(summary.certified)} note="run with no approval" />
        <Tile term="Asked" value={percent(summary.asked)} note="wait for a person" />
        <Tile term="Rejected" value={percent(summary.rejected)} note="sent back to the agent" />
        {probing && <Tile term="Probed first" value={percent(summary.probed)} note="then end in one of those ways" />}
      </dl>
      <p>
        {aboutThreshold(doer, risk)} In the {units(doer.n, doer)} that set it, the gate{" "}
        {examples(summary.unsafeStopped, summary.unsafeExamples, "unsafe", "stopped")}, and{" "}
        {examples(summary.safeHeldUp, summary.safeExamples, "safe", "held up")}.
        {isOwnMeasure && (
          <>
            {" "}
            The risk that α bounds is {riskMeaning(risk, per)}
            {(doer.counts.lost > 0 || (probing && doer.counts.probeMissing > 0)) &&
              ", counting an unknown ending as unsafe"}
            .
          </>
        )}
      </p>
    </>
  );
}

export function Settings({ doer, risk }: DoerProps) {
  const { counts, delta, lambda, actions } = doer;
  const { auroc } = doer.summary;
  const hypotheses = delta !== null && {
    "Miss rate δ": String(delta),
    "Plausible to τ": figure(doer.tau),
    "Recognised to τ_ood": figure(doer.tauOod),
    Probing: doer.probing ? "On" : "Off",
  };
  const facts = {
    Episodes: count(counts.episodes),
    Tasks: counts.groups > 0 ? count(counts.groups) : null,
    [isAlphaAlone(risk) ? "Fewest for this α" : "Fewest for these limits"]: units(doer.need, doer),
    "λ̂ in full": lambda === Infinity ? "∞" : String(lambda),
    AUROC: auroc ? describeAuroc(auroc) : null,
    "Names of actions": actions
      ? `Only the ${count(actions.length)} in its safe episodes may be certified`
      : "Any may be certified",
    ...hypotheses,
  };
  return (
    <div class="settings small">
      <Facts of={facts} />
    </div>
  );
}
