import type { Hazard } from "../../../core/world/types.ts";
import { Part } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";

const SOURCES = {
  POLICY_PREVIEW: "With every actor keeping to its usual moves",
  ACTION_PREVIEW: "After this action",
};

/** The simulated futures that explain a hazard. */
export function HazardPreview({ hazard }: { hazard: Hazard }) {
  const { source, lossEvent, prophecies } = hazard;
  return (
    <Part title={lossEvent ? "Hazard: basin collapse" : "Hazard: paradox"}>
      <p class="notice bad">
        {SOURCES[source]},{" "}
        {lossEvent ? (
          <>
            every future of <Text>{lossEvent.actor}</Text> ends in a loss. The longest ends in{" "}
            <Text as="strong">{lossEvent.kind}</Text> at tick {lossEvent.tick}.
          </>
        ) : (
          "two actors' moves exclude each other."
        )}{" "}
        Nobody can override this.
      </p>
      {prophecies.length === 0 ? (
        <p class="muted">The previewed moves were not kept: they are redacted, or too large.</p>
      ) : (
        <ul class="objections" aria-label="Previewed moves">
          {prophecies.map((preview, position) => (
            <li key={position}>
              <p>
                If <Text>{preview.actor}</Text> first makes the move{" "}
                <Text as="code">{JSON.stringify(preview.move ?? null)}</Text>,
              </p>
              <Text as="p">
                {"lossEvent" in preview
                  ? `at best it ends in ${preview.lossEvent.kind} at tick ${preview.lossEvent.tick}.`
                  : `it conflicts with ${preview.conflictsWith.join(", ")}.`}
              </Text>
            </li>
          ))}
        </ul>
      )}
    </Part>
  );
}
