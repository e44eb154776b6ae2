import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { Part } from "../../shared/layout.tsx";
import { Conversation } from "../parts/conversation.tsx";
import { Stated, Value } from "../parts/value.tsx";

/** What was known when the agent chose. It says nothing of what the gate made of it. */
export function Situation({ record: { request, transcript } }: { record: DecisionRecord }) {
  if (!request) return <p class="notice warn">The inputs were too large to keep, so the ledger has only their hash.</p>;
  return (
    <>
      <Conversation of={transcript} />
      <Part title="Context">
        {(request.context ?? null) === null ? <p class="muted">None was sent.</p> : <Value of={request.context} />}
      </Part>
      <Stated metadata={request.metadata} />
      {request.world && (
        <Part title="The session's state">
          <Value of={request.world.state} />
        </Part>
      )}
    </>
  );
}
