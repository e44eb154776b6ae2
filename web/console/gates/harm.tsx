import type { GateSummary, MeasuredHarm } from "../../../core/api/replies.ts";
import { harmAge, harmFinding } from "../../../core/drift/finding.ts";
import type { HarmRate } from "../../../core/drift/harm.ts";
import { count, counted, percent } from "../../shared/format.ts";
import { Facts } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { describeLimits } from "../parts/limits.ts";
import { Time } from "../parts/time.tsx";
import { Names } from "./status.tsx";

export const withInterval = ({ value, low, high }: HarmRate) =>
  `${percent(value)} (${percent(low)} to ${percent(high)})`;

function DoerHarm({ doer, harm, resetAt }: { doer: string; harm: MeasuredHarm; resetAt?: string | null }) {
  const { promised, ofAll, ofCertified, risk, decisions, tasks, unlabelled, from, to, newest } = harm;
  const finding = harmFinding(harm, resetAt);
  return (
    <section class="stack tight" aria-label={`Harm by ${doer}`}>
      <div class="row">
        <Text as="h3">{doer}</Text>
        {finding && <span class={`badge ${finding.tone}`}>{finding.text}</span>}
      </div>
      <p class="muted small">Harm {harmAge(harm, Date.now())}.</p>
      <Facts
        of={{
          Promised: describeLimits(promised, promised.per),
          "Not measured":
            [promised.cost && "the cost", promised.byAction && "actions' own limits"].filter(Boolean).join(" and ") ||
            null,
          "Measured by task": promised.per !== "decision" && withInterval(risk),
          "Of the certified, by task":
            promised.per !== "decision" &&
            promised.ofCertified &&
            harm.riskOfCertified &&
            withInterval(harm.riskOfCertified),
          "Unsafe, of all decisions": withInterval(ofAll),
          "Unsafe, of the certified": ofCertified ? withInterval(ofCertified) : "none was certified",
          "Certified, of the harmful calls":
            promised.ofUnsafe && (harm.riskOfUnsafe ? withInterval(harm.riskOfUnsafe) : "none was labelled unsafe"),
          "The newest sample alone": newest && withInterval(newest.risk),
          Period: (
            <>
              <Time at={from} /> to <Time at={to} />
            </>
          ),
          Sampled: `${counted(decisions, "decision")} in ${counted(tasks, "task")}`,
          "Still to label": unlabelled > 0 && count(unlabelled),
        }}
      />
    </section>
  );
}

/** The harm measured in labelled random samples, beside the promised limits. */
export function Harm({ gate: { name, doers } }: { gate: GateSummary }) {
  const measured = doers.flatMap(({ doer, harm, drift }) =>
    harm ? <DoerHarm key={doer} doer={doer} harm={harm} resetAt={drift?.resetAt} /> : [],
  );
  const unmeasured = doers.filter(({ harm }) => !harm);
  return (
    <section class="card">
      <h2>Measured harm</h2>
      {measured}
      {measured.length > 0 && unmeasured.length > 0 && (
        <p class="notice warn">
          <strong>
            Not measured for <Names doers={unmeasured} />.
          </strong>{" "}
          None of their decisions under a present calibration has been sampled and labelled.
        </p>
      )}
      <p class="muted small">
        {measured.length > 0
          ? "From random samples of decisions under the present calibration. Intervals are 95%, and their upper ends count unlabelled decisions as unsafe. "
          : "No decision under the present calibration has been sampled and labelled yet. "}
        <a href={linkTo("review", { gate: name })}>Review a sample</a>
      </p>
    </section>
  );
}
