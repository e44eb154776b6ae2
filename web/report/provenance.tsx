import type { Definition, Report } from "../../core/artefact/report.ts";
import { Facts } from "../shared/layout.tsx";
import { Text } from "../shared/text.tsx";
import { Names } from "./parts.tsx";
import { dateText } from "./wording.ts";

const KINDS = {
  margin: "A margin gate: it predicts what an action would do, and scores how far that stays within its limits.",
  score: "A score gate: a validator scores each action from 0 to 1.",
};
const ON_DRIFT = {
  tighten: "After a drift alarm it raises the threshold as unsafe outcomes are reported.",
  ask: "After a drift alarm it certifies nothing by score until someone resets the alarm.",
};

function Gate({ definition: { kind, onDrift, rules, probes } }: { definition: Definition }) {
  return (
    <>
      <p>
        {KINDS[kind]} {ON_DRIFT[onDrift]}
        {probes.length > 0 && (
          <>
            {" "}
            Its probes: <Names of={probes} />.
          </>
        )}
      </p>
      <h3>Rules, which hold whatever the limits are</h3>
      {rules.length === 0 ? (
        <p class="muted">It has none.</p>
      ) : (
        <ul>
          {rules.map(({ name, verdict, message }) => (
            <li>
              <span class={`badge ${verdict === "ASK" ? "warn" : "bad"}`}>{verdict}</span>{" "}
              <Text as="strong">{name}</Text>: <Text>{message}</Text>
            </li>
          ))}
        </ul>
      )}
    </>
  );
}

export function Provenance({ report: { artefact, definition, gate } }: { report: Report }) {
  const { id, keyId, expiresAt, seed, fingerprint } = artefact;
  const facts = {
    Id: <code>{id}</code>,
    "Signed by key": <Names of={[keyId]} />,
    Expires: expiresAt === null ? "Never" : <time dateTime={expiresAt}>{dateText(expiresAt)}</time>,
    Seed: String(seed),
  };
  return (
    <div class="columns">
      <section id="gate" class="card">
        <h2>The gate</h2>
        {definition ? (
          <Gate definition={definition} />
        ) : (
          <p class="muted">Its source is no longer what was calibrated, so its rules are not shown.</p>
        )}
      </section>
      <section id="artefact" class="card">
        <h2>The artefact</h2>
        <Facts of={facts} />
        <p>
          Editing any of these files voids the artefact: <Names of={Object.keys(fingerprint.files)} />.
        </p>
        <p class="muted small">
          This page is not signed, and knows nothing of what is deployed or of drift. To check it, write it again with{" "}
          <code>margingate report {gate}</code>, and compare the id with the one that the worker serves.
        </p>
      </section>
    </div>
  );
}
