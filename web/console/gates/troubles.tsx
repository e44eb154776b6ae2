import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import { counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { Command } from "../parts/layout.tsx";
import { Time } from "../parts/time.tsx";

const NAMES_SHOWN = 3;
const CAUSES_SHOWN = 3;
const EXPIRY_WARNING_MS = 7 * 24 * 3_600_000;

function Names({ doers }: { doers: DoerStatus[] }) {
  const named = doers.slice(0, NAMES_SHOWN);
  return (
    <>
      {named.flatMap(({ doer }, position) => [position > 0 && ", ", <Text key={doer}>{doer}</Text>])}
      {doers.length > named.length && ` and ${counted(doers.length - named.length, "other doer")}`}
    </>
  );
}

/** What about a gate needs a person, and what to do. */
export function Troubles({ gate: { name, doers, artefact } }: { gate: GateSummary }) {
  const degraded = doers.filter(({ status }) => status === "DEGRADED");
  const voided = doers.filter(({ status }) => status === "VOID").sort((a, b) => b.labels.have - a.labels.have);
  const causes = [...new Set(voided.map(({ whyVoid }) => whyVoid))].slice(0, CAUSES_SHOWN);
  const expiresInMs = Date.parse(artefact?.expiresAt ?? "") - Date.now();
  return (
    <>
      {degraded.length > 0 && (
        <div class="notice warn">
          <p>
            <strong>
              The drift alarm is latched for <Names doers={degraded} />.
            </strong>{" "}
            {degraded.length === 1 ? degraded[0]?.drift?.latched?.effect : "Passes carry no bound until it is reset."}{" "}
            <a href={linkTo("drift", { gate: name })}>See the drift</a>
          </p>
        </div>
      )}
      {causes.map((cause) => {
        const affected = voided.filter(({ whyVoid }) => whyVoid === cause);
        const mend = affected[0]?.mend;
        return (
          <div key={cause} class="notice bad">
            <p>
              <strong>
                VOID for <Names doers={affected} />:
              </strong>{" "}
              <Text>{cause ?? "there is no calibration"}</Text>
            </p>
            {mend && <Command text={mend} />}
          </div>
        );
      })}
      {artefact?.expiresAt && expiresInMs > 0 && expiresInMs < EXPIRY_WARNING_MS && (
        <div class="notice warn">
          <p>
            <strong>The calibration expires soon:</strong> <Time at={artefact.expiresAt} />. The gate is VOID from then
            on.
          </p>
        </div>
      )}
    </>
  );
}
