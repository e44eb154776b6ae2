import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import { harmFinding } from "../../../core/drift/finding.ts";
import { counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { withInterval } from "../gates/harm.tsx";
import { Names } from "../gates/status.tsx";
import { describeLimits } from "../parts/limits.ts";
import { Time } from "../parts/time.tsx";

function Measured({ gate, doer: { doer, harm, drift } }: { gate: string; doer: DoerStatus }) {
  if (!harm) return null;
  const { promised, risk, riskOfCertified, riskOfUnsafe, decisions, to } = harm;
  const finding = harmFinding(harm, drift?.resetAt);
  const rates = [
    `${withInterval(risk)} of all`,
    promised.ofCertified && riskOfCertified && `${withInterval(riskOfCertified)} of the certified`,
    promised.ofUnsafe && riskOfUnsafe && `${withInterval(riskOfUnsafe)} of the harmful calls`,
  ];
  return (
    <p>
      <Text>{doer}</Text>: <a href={linkTo("gates", { gate })}>{rates.filter(Boolean).join("; ")}</a>{" "}
      <span class="muted small">
        in {counted(decisions, "sampled decision")}, up to <Time at={to} />
      </span>{" "}
      {finding && <span class={`badge wraps ${finding.tone}`}>{finding.text}</span>}
    </p>
  );
}

/** Each gate's limits and measured harm. These use the current calibration, regardless of the selected period. */
export function Promises({ statuses }: { statuses: GateSummary[] }) {
  return (
    <ul class="objections">
      {statuses.map(({ name, risk, doers }) => {
        const unmeasured = doers.filter(({ harm }) => !harm);
        return (
          risk && (
            <li key={name}>
              <p>
                <strong>{name}</strong>{" "}
                <span class="muted">
                  limits unsafe passes to <Text>{describeLimits(risk)}</Text>
                </span>
              </p>
              {doers.map((doer) => (
                <Measured key={doer.doer} gate={name} doer={doer} />
              ))}
              {unmeasured.length > 0 && (
                <p>
                  <span class="badge warn">Not measured</span> for <Names doers={unmeasured} />
                </p>
              )}
            </li>
          )
        );
      })}
    </ul>
  );
}
