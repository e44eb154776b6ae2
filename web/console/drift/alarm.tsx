import type { Alarm } from "../../../core/api/replies.ts";
import { count } from "../../shared/format.ts";
import { Facts } from "../../shared/layout.tsx";
import { Time } from "../parts/time.tsx";

const CAUSES = {
  scores: "Live scores no longer look like those of the calibration.",
  outcomes: "More certified actions were reported unsafe than the calibration allows for.",
  samples: "A labelled sample shows more harm than was promised.",
};

const listed = (names: Alarm["keys"]) => names?.map((one) => `${one.name} (${count(one.count)})`).join(", ") || null;

/** Why an alarm latched, and what the gate does about it. */
export function AlarmNotice({ alarm }: { alarm: Alarm }) {
  const { cause, at, direction, since, actions, keys, effect, links } = alarm;
  return (
    <div class="notice bad stack tight">
      <p>
        <strong>
          Latched at <Time at={at} />.
        </strong>{" "}
        {CAUSES[cause]} The status is DEGRADED. {effect}
      </p>
      <Facts
        of={{
          "Scores moved": direction,
          Since: since && <Time at={since} />,
          Actions: listed(actions),
          Keys: listed(keys),
        }}
      />
      <a href={links.console.slice(links.console.indexOf("#"))}>See those decisions</a>
    </div>
  );
}
