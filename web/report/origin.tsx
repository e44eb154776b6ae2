import type { Report } from "../../core/artefact/report.ts";
import { count, counted } from "../shared/format.ts";
import { Text } from "../shared/text.tsx";
import { Names } from "./parts.tsx";

/** A guarantee holds for traffic that is like the episodes, so a reader must know what those were. */
export function Origin({ report: { doers } }: { report: Report }) {
  const total = (kind: "episodes" | "simulated") => doers.reduce((sum, { counts }) => sum + (counts[kind] ?? 0), 0);
  const [episodes, simulated] = [total("episodes"), total("simulated")];
  const origins = [...new Set(doers.map(({ origin }) => origin))];
  return (
    <section id="origin" class={`notice stack tight ${simulated > 0 ? "warn" : "neutral"}`} aria-label="Episodes">
      {simulated > 0 && (
        <p>
          <strong>
            {simulated === episodes ? "All" : `${count(simulated)} of the`} {counted(episodes, "episode")} are
            simulated.
          </strong>{" "}
          The guarantee holds for real traffic only as far as that is like the simulation. Before you rely on it,
          calibrate on labelled decisions from the ledger.
        </p>
      )}
      {origins.map((origin) => (
        <p>
          {origin === undefined ? "The artefact does not say where the episodes" : "The episodes"}
          {origins.length > 1 && (
            <>
              {" "}
              of <Names of={doers.filter((doer) => doer.origin === origin).map(({ name }) => name)} />
            </>
          )}{" "}
          came from{origin !== undefined && <Text>{` ${origin}`}</Text>}.
        </p>
      ))}
    </section>
  );
}
