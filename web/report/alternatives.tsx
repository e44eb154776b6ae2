import { amount, exactPercent } from "../../core/calibrate/promises.ts";
import type { LimitName } from "../../core/gate/risk.ts";
import type { Risk } from "../../core/gate/types.ts";
import { count, percent } from "../shared/format.ts";
import { Part } from "../shared/layout.tsx";
import { Table } from "../shared/table.tsx";
import type { DoerProps } from "./results.tsx";
import { limitName, thresholdText } from "./wording.ts";

const headingsOf = (probing: boolean) => [
  "More held up per 1,000",
  "Certified",
  "Asked",
  "Rejected",
  ...(probing ? ["Probed first"] : []),
  "Risk",
  "Unsafe share of certified",
  "Threshold",
];

function changePerThousand(difference: number): string {
  const change = Math.round(1000 * difference);
  return change === 0 ? "0" : `${change > 0 ? "+" : "−"}${count(Math.abs(change))}`;
}

/** The limit that varies: the one that sets the threshold, or else the first. */
function sweptOf({ alpha, ofCertified, ofUnsafe, cost }: Risk, binding: LimitName | undefined) {
  const values = { alpha: alpha < 1 ? alpha : undefined, ofCertified, ofUnsafe, cost: cost?.limit };
  const limit = binding ?? (Object.keys(values) as LimitName[]).find((name) => values[name]) ?? "alpha";
  const text = limit === "cost" ? (value: number) => amount(value, cost?.unit) : exactPercent;
  return { name: limitName(limit), own: values[limit], text };
}

export function Alternatives({ doer: { summary, counts, delta, weighted, byAction, probing }, risk }: DoerProps) {
  const { name, own, text } = sweptOf(risk, summary.binding);
  const title = `What another ${name} would cost`;
  const isCurrent = ({ alpha, limit = alpha }: (typeof summary.alternatives)[number]) => limit === own;
  const { certified } = summary.alternatives.find(isCurrent) ?? summary;
  const rows = summary.alternatives.map((other) => {
    const current = isCurrent(other);
    const cells = [
      text(other.limit ?? other.alpha),
      current ? "this gate" : changePerThousand(certified - other.certified),
      ...[other.certified, other.asked, other.rejected, ...(probing ? [other.probed] : []), other.risk].map(percent),
      other.unsafeOfCertified === undefined || other.certified === 0 ? "–" : percent(other.unsafeOfCertified),
      thresholdText(other.lambda),
    ];
    return { cells, current };
  });
  return (
    <Part title={title}>
      <Table label={title} headings={[name, ...headingsOf(probing)]} rows={rows} />
      <p class="muted small">
        A decision is held up if it is asked about or rejected{probing && ", after any probe"}. Only values that there
        are enough {counts.groups > 0 ? "tasks" : "episodes"} for are listed.
        {delta !== null &&
          " Each row keeps today's plausible sets and probing, which a new calibration may tune differently."}
        {byAction && " An action's own limit holds up more than is counted here."}
        {weighted && " The threshold is the lowest that a check can get, and the risk is measured at that threshold."}{" "}
        To change {name}, edit the gate and calibrate it again, on fresh episodes if these figures guided the choice.
      </p>
    </Part>
  );
}
