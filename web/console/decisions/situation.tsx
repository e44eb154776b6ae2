import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { Part } from "../../shared/layout.tsx";
import { Conversation } from "../parts/conversation.tsx";
import { CallerMetadata, Value } from "../parts/value.tsx";

/** What was known when the agent chose its action. It shows nothing of the gate's decision, so reviews can use it. */
export function Situation({ record: { request, transcript } }: { record: DecisionRecord }) {
  if (!request) return <p class="notice warn">The inputs were too large to keep, so the ledger has only their hash.</p>;
  return (
    <>
      <Conversation of={transcript} />
      <Part title="Context">
        {(request.context ?? null) === null ? <p class="muted">None was sent.</p> : <Value of={request.context} />}
      </Part>
      <CallerMetadata metadata={request.metadata} />
      {request.world && (
        <Part title="The session's state">
          <Value of={request.world.state} />
        </Part>
      )}
    </>
  );
}
