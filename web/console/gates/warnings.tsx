import { useState } from "preact/hooks";
import type { DoerStatus, GateSummary } from "../../../core/api/replies.ts";
import { Fold } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { Steps } from "../parts/command.tsx";
import { Select } from "../parts/form.tsx";
import { Time } from "../parts/time.tsx";
import { Names } from "./status.tsx";

const EXPIRY_WARNING_MS = 7 * 24 * 3_600_000;

const UNENFORCED = {
  observe: "Nothing but a halt stops an action, unless it has already been put to a person.",
  rules: "Whatever clears the rules and the controls runs, with no bound.",
};

function Unenforced({ gate, mode }: { gate: GateSummary; mode: keyof typeof UNENFORCED }) {
  const isGates = gate.enforcement === mode;
  const doers = gate.doers.filter(({ ownEnforcement }) => ownEnforcement === mode);
  if (!isGates && doers.length === 0) return null;
  return (
    <p class={mode === "observe" ? "notice bad" : "notice warn"}>
      <strong>
        Not enforced: {isGates ? "the gate" : <Names doers={doers} />} {isGates || doers.length === 1 ? "is" : "are"} in{" "}
        {mode}.
      </strong>{" "}
      {UNENFORCED[mode]}
    </p>
  );
}

/** Why the given doers are VOID, and the remediation steps for the selected doer. */
function VoidWarning({ doers }: { doers: DoerStatus[] }) {
  const [picked, setPicked] = useState(doers[0]?.doer);
  const { doer, whyVoid, mendSteps } = doers.find(({ doer }) => doer === picked) ?? (doers[0] as DoerStatus);
  const explanations = new Set(doers.map((each) => JSON.stringify([each.whyVoid, each.mendSteps])));
  const cause = <Text>{whyVoid ?? "there is no calibration"}</Text>;
  const isShared = doers.every((each) => each.whyVoid === whyVoid);
  return (
    <div class="notice bad stack tight">
      <p>
        <strong>
          VOID for <Names doers={doers} />
          {isShared ? ":" : "."}
        </strong>{" "}
        {isShared && cause}
      </p>
      <Fold title="How to fix it">
        {explanations.size > 1 && (
          <Select label="For the doer" value={doer} options={doers.map((each) => each.doer)} onPick={setPicked} />
        )}
        {!isShared && <p>The cause: {cause}</p>}
        <Steps of={mendSteps ?? []} />
      </Fold>
    </div>
  );
}

/** The problems with a gate that need a person, and what to do about them. */
export function GateWarnings({ gate }: { gate: GateSummary }) {
  const { name, doers, artefact } = gate;
  const degraded = doers.filter(({ status }) => status === "DEGRADED");
  const voided = doers.filter(({ status }) => status === "VOID").sort((a, b) => b.labels.have - a.labels.have);
  const expiresInMs = Date.parse(artefact?.expiresAt ?? "") - Date.now();
  return (
    <>
      <Unenforced gate={gate} mode="observe" />
      <Unenforced gate={gate} mode="rules" />
      {degraded.length > 0 && (
        <p class="notice warn">
          <strong>
            The drift alarm is latched for <Names doers={degraded} />.
          </strong>{" "}
          {degraded.length === 1 ? degraded[0]?.drift?.latched?.effect : "Passes carry no bound until it is reset."}{" "}
          <a href={linkTo("drift", { gate: name })}>See the drift</a>
        </p>
      )}
      {voided.length > 0 && <VoidWarning doers={voided} />}
      {artefact?.expiresAt && expiresInMs > 0 && expiresInMs < EXPIRY_WARNING_MS && (
        <p class="notice warn">
          <strong>The calibration expires soon:</strong> <Time at={artefact.expiresAt} />. The gate is VOID from then
          on.
        </p>
      )}
    </>
  );
}
