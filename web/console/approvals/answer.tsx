import type { ComponentChild } from "preact";
import { useRef, useState } from "preact/hooks";
import type { Approval } from "../../../core/api/replies.ts";
import { isRedactedText } from "../../../core/ledger/entries.ts";
import { LIMITS } from "../../../core/limits.ts";
import { Text } from "../../shared/text.tsx";
import { isUnanswered, plainWords } from "../parts/errors.ts";
import { ConfirmDialog, Field } from "../parts/form.tsx";
import { clockTime, Time } from "../parts/time.tsx";
import { ActionView } from "../parts/value.tsx";
import { Window } from "../parts/window.tsx";
import { useAct, useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { useSteady } from "../steady.ts";
import { Answered } from "./answered.tsx";
import { IN_VIEW_MS } from "./queue.ts";

type Verb = "approve" | "deny";

/** An approved request is not final until it is used, since it can still expire. */
const isFinal = ({ state, used }: Approval) => used || state === "denied" || state === "expired";

/** An approval's state only advances, so the reply with the higher stage is the newer one. */
const stageOf = (approval: Approval) => (isFinal(approval) ? 2 : approval.state === "pending" ? 0 : 1);

/** The latest known state of an approval. It polls until the state is final, unless the queue lists it as pending. */
function useLatest(approval: Approval, isKnownToWait: boolean) {
  const latest = useRef(approval);
  const learn = (read: Approval) => {
    if (stageOf(read) > stageOf(latest.current)) latest.current = { ...approval, ...read };
  };
  const isSettled = isFinal(latest.current) || (isKnownToWait && latest.current.state === "pending");
  const remote = useRemote<Approval>(isSettled ? null : route`/approvals/${approval.id}`, IN_VIEW_MS);
  if (remote.data) learn(remote.data);
  const isSeenWaiting = !remote.error && remote.data?.state === "pending";
  const firstReadAt = useRef(Date.now()).current;
  const unreadSince = remote.error && (remote.loadedAt ?? firstReadAt);
  return { latest: latest.current, learn, isSeenWaiting, readAt: remote.askedAt ?? 0, unreadSince };
}

/** The note being typed. It is kept in sessionStorage, so that it survives a visit to another view. */
function useNote(id: string): [note: string, setNote: (note: string) => void] {
  const [note, setNote] = useState(sessionStorage.getItem(`note ${id}`) ?? "");
  function keep(typed: string) {
    setNote(typed);
    if (typed) sessionStorage.setItem(`note ${id}`, typed);
    else sessionStorage.removeItem(`note ${id}`);
  }
  return [note, keep];
}

/**
 * Whether the approval contains the typed note. If somebody already gave the same answer, the worker treats ours as a
 * repeat and does not store its note.
 */
function containsNote({ note }: Approval, typed: string): boolean {
  const [shown = ""] = isRedactedText(note) ? (note as string).split("[redacted") : [];
  return typed.trim() === "" || typed.trim() === note || (isRedactedText(note) && typed.trim().startsWith(shown));
}

function Problem({ children }: { children: string }) {
  return (
    <p class="hint bad" role="alert">
      <Text>{children}</Text>
    </p>
  );
}

interface AnswerProps {
  approval: Approval;
  /** Whether the queue lists this approval. Undefined on a page with no queue. */
  inQueue?: boolean;
  /** When the queue was last loaded. Set only while loading fails. */
  staleSince?: number;
  onAnswer(): void;
}

/**
 * The note field and the two buttons, or else the answer. Every state uses the same space, so the page never shifts.
 */
export function Answer({ approval, inQueue, staleSince, onAnswer }: AnswerProps) {
  const { me, request } = useSession();
  const act = useAct();
  const { latest, learn, isSeenWaiting, readAt, unreadSince } = useLatest(approval, inQueue === true && !act.error);
  const [note, setNote] = useNote(approval.id);
  const [sent, setSent] = useState<Verb>();
  const [isConfirming, setConfirming] = useState(false);
  const { isSteady, press } = useSteady();
  const place = useRef<HTMLDivElement>(null);
  const triedAt = useRef(0);
  const isClosed = latest.state !== "pending";
  const isOpen = !isClosed && (inQueue !== false || isSeenWaiting);
  const isOwn = approval.key === me.id;
  const isHeld = act.busy || !isSteady;

  function onTried() {
    triedAt.current = performance.now();
    onAnswer();
  }

  const answer = (verb: Verb) =>
    act.run(async () => {
      setSent(verb);
      const path = route`/approvals/${approval.id}/${verb}`;
      const answered = await request<Approval>("POST", path, { note: note.trim() || undefined }).finally(onTried);
      learn(answered);
      if (containsNote(answered, note)) setNote("");
      place.current?.focus({ preventScroll: true });
    });

  function footnote(): ComponentChild {
    if (isClosed) {
      const isMine = latest.decidedBy === me.name && (sent === "deny") === (latest.state === "denied");
      const unsent = containsNote(latest, note) ? "" : ` Your note was not passed on: “${note.trim()}”`;
      const isLate = sent && (!isMine || unsent);
      const what = isLate ? "Your answer came too late, and was not recorded." : "It ended before you answered.";
      return (isLate || unsent) && !act.busy && <Problem>{what + unsent}</Problem>;
    }
    if (act.busy) return "Sending…";
    if (act.error && isUnanswered(act.error)) {
      const stillWaits = isSeenWaiting && readAt >= triedAt.current;
      const status = stillWaits ? "It still waits, so answer again." : "Your answer may or may not have arrived.";
      return <Problem>{`${status} ${plainWords(act.error)}`}</Problem>;
    }
    if (act.error) return <Problem>{`Not recorded. ${plainWords(act.error)}`}</Problem>;
    if (!isOpen) return null;
    const knownAt = inQueue === undefined ? unreadSince : staleSince;
    if (knownAt) return <p class="hint bad">Last known to wait at {clockTime(knownAt)}. Check your connection.</p>;
    return (
      <p>
        {isOwn ? "Nobody may approve their own request." : "An approval lets exactly this action pass, once."} The
        request expires <Time at={approval.expiresAt} />.
      </p>
    );
  }

  return (
    <div ref={place} class="stack tight" tabIndex={-1}>
      <div class="stack answer" aria-live="polite">
        <div class={isOpen ? "stack tight" : "stack tight gone"}>
          <Field
            label="Note, which the agent can read"
            value={note}
            maxLength={LIMITS.noteLength}
            autocomplete="off"
            onInput={(event) => setNote(event.currentTarget.value)}
          />
          <div class="pair">
            <button type="button" class="bad" aria-disabled={isHeld} onClick={() => press(() => answer("deny"))}>
              Deny
            </button>
            <button
              type="button"
              class="primary"
              disabled={isOwn}
              aria-disabled={isHeld}
              aria-haspopup="dialog"
              onClick={() => press(() => setConfirming(!act.busy))}
            >
              Approve…
            </button>
          </div>
        </div>
        {isClosed && <Answered approval={latest} />}
        {!isClosed && !isOpen && <p class="answered muted">It no longer waits. Finding out how it ended…</p>}
      </div>
      <div class="footnote muted small">{footnote()}</div>
      {isConfirming && (
        <ConfirmDialog
          title={`Let this run at ${approval.gate}?`}
          verb="Approve"
          guardsDoubleTap
          obstacle={
            isClosed
              ? `Meanwhile it has ${latest.state === "expired" ? "expired" : `been ${latest.state}`}.`
              : undefined
          }
          onConfirm={async () => void answer("approve")}
          onClose={() => setConfirming(false)}
        >
          <div class="brief">
            <Window label="The action">{approval.action && <ActionView action={approval.action} />}</Window>
          </div>
          <p class="muted small">
            For <Text>{approval.doer}</Text>. An approval cannot be taken back.
          </p>
        </ConfirmDialog>
      )}
    </div>
  );
}
