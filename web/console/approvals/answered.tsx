import type { Approval } from "../../../core/api/replies.ts";
import { Scroll } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { Badge } from "../parts/badge.tsx";
import { Time } from "../parts/time.tsx";

export function Answered({ approval: { state, decidedBy, decidedAt, expiresAt, note, used } }: { approval: Approval }) {
  return (
    <div class="answered">
      <p>
        <Badge word={state} />{" "}
        {decidedBy !== undefined && (
          <>
            {state === "expired" && "unused, after approval "}by <Text>{decidedBy}</Text>,{" "}
          </>
        )}
        <Time at={decidedAt ?? expiresAt} />
        {used && ". The action has passed."}
        {state === "expired" &&
          decidedBy !== undefined &&
          ". Either its time ran out, or a new objection replaced it with a new request."}
        {state === "approved" && !used && (
          <>
            . The action may pass until <Time at={expiresAt} />.
          </>
        )}
      </p>
      {note && (
        <Scroll label="The note">
          “<Text>{note}</Text>”
        </Scroll>
      )}
    </div>
  );
}
