import { useRef, useState } from "preact/hooks";
import type { Approval } from "../../../core/api/replies.ts";
import { LIMITS } from "../../../core/limits.ts";
import { Text } from "../../shared/text.tsx";
import { Badge } from "../parts/badge.tsx";
import { Failure } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { useAct, useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";

export function Answered({ approval: { state, decidedBy, decidedAt, expiresAt, note, used } }: { approval: Approval }) {
  return (
    <div class="stack tight answered">
      <p>
        <Badge word={state} />{" "}
        {decidedBy !== undefined && (
          <>
            {state === "expired" && "unused, after approval "}by <Text>{decidedBy}</Text>,{" "}
          </>
        )}
        <Time at={decidedAt ?? expiresAt} />
        {used && ". The action has passed."}
      </p>
      {note && (
        <p>
          “<Text>{note}</Text>”
        </p>
      )}
    </div>
  );
}

interface AnswerProps {
  approval: Approval;
  inQueue: boolean;
  onAnswer(): void;
}

/** The note and the two buttons; then the answer, whoever gave it, in the same space. */
export function Answer({ approval, inQueue, onAnswer }: AnswerProps) {
  const { me, request } = useSession();
  const [mine, setMine] = useState<Approval>();
  const others = useRemote<Approval>(inQueue || mine ? null : route`/approvals/${approval.id}`);
  const note = useRef<HTMLInputElement>(null);
  const place = useRef<HTMLDivElement>(null);
  const act = useAct();
  const closed = mine ?? (others.data?.state === "pending" ? undefined : others.data);
  const isOwn = approval.key === me.name;

  const answer = (verb: "approve" | "deny") =>
    act.run(async () => {
      const body = { note: note.current?.value.trim() || undefined };
      setMine(await request<Approval>("POST", route`/approvals/${approval.id}/${verb}`, body));
      place.current?.focus({ preventScroll: true });
      onAnswer();
    });

  return (
    <div ref={place} class="stack tight" tabIndex={-1}>
      <div class="answer" aria-live="polite">
        <div class={closed ? "stack tight gone" : "stack tight"}>
          <label class="field">
            Note, which the agent can read
            <input ref={note} maxLength={LIMITS.noteLength} autocomplete="off" />
          </label>
          <div class="pair">
            <button type="button" class="bad" aria-disabled={act.busy} onClick={() => answer("deny")}>
              Deny
            </button>
            <button
              type="button"
              class="primary"
              disabled={isOwn}
              aria-disabled={act.busy}
              onClick={() => answer("approve")}
            >
              Approve
            </button>
          </div>
          <p class="muted small">
            {isOwn ? "A key may not approve its own request." : "An approval lets exactly this action pass, once."} The
            request expires <Time at={approval.expiresAt} />.
          </p>
        </div>
        {closed && <Answered approval={{ ...approval, ...closed }} />}
      </div>
      <Failure error={act.error ?? others.error} />
    </div>
  );
}
