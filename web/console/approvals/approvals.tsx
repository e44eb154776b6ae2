import { useState } from "preact/hooks";
import type { Approval, ApprovalPage } from "../../../core/api/replies.ts";
import { goTo, linkTo, type Params } from "../address.ts";
import { SignedOut } from "../parts/errors.ts";
import { EVERY_GATE, Select } from "../parts/form.tsx";
import { Empty, NotLoaded } from "../parts/states.tsx";
import { clockTime } from "../parts/time.tsx";
import { LIVE_MS } from "../remote.ts";
import { useSession } from "../session.ts";
import { noteShift } from "../steady.ts";
import { Answer } from "./answer.tsx";
import { Answered } from "./answered.tsx";
import { ApprovalCard } from "./card.tsx";
import { LinkedApproval } from "./linked.tsx";
import { countOf, IN_VIEW_MS, type Queue, useApprovals } from "./queue.ts";

const HISTORY_PAGE = "50";

interface PageProps {
  params: Params;
  queue: Queue;
}

interface ListProps {
  page: ApprovalPage;
  list: Queue;
}

/**
 * A card stays in place when it leaves the queue, and new cards are added at the end. Otherwise a different request
 * could move under the pointer just as the approver answers.
 */
function Waiting({ page: { approvals, next }, list }: ListProps) {
  const [seen, setSeen] = useState(() => new Map<string, Approval>());
  for (const approval of approvals) if (!seen.has(approval.id)) seen.set(approval.id, approval);
  const waiting = new Set(approvals.map(({ id }) => id));
  if (seen.size === 0)
    return <Empty title="Nothing is waiting">A request shows here as soon as an agent makes one.</Empty>;
  const staleSince = list.error && list.loadedAt;
  return (
    <>
      {[...seen.values()].map((approval) => (
        <ApprovalCard key={approval.id} approval={approval}>
          <Answer
            approval={approval}
            inQueue={waiting.has(approval.id)}
            staleSince={staleSince}
            onAnswer={list.reload}
          />
        </ApprovalCard>
      ))}
      <div class="line">
        {next && (
          <button type="button" onClick={list.showMore}>
            Show more
          </button>
        )}
        {seen.size > waiting.size && (
          <button
            type="button"
            class="push"
            onClick={() => {
              setSeen(new Map());
              noteShift();
            }}
          >
            Clear finished requests
          </button>
        )}
      </div>
    </>
  );
}

function History({ page: { approvals, next }, list }: ListProps) {
  if (approvals.length === 0) return <Empty title="No request has been answered, or has expired" />;
  return (
    <>
      {approvals.map((approval) => (
        <ApprovalCard key={approval.id} approval={approval}>
          <Answered approval={approval} />
        </ApprovalCard>
      ))}
      {next && (
        <button type="button" onClick={list.showMore}>
          Older
        </button>
      )}
    </>
  );
}

/** Always rendered at a fixed height, so that an error message does not cover or move anything. */
function StatusLine({ list, inHistory }: { list: Queue; inHistory: boolean }) {
  const { data, error, loadedAt, reload } = list;
  const isStale = data && error;
  return (
    <div class="line tall">
      <p class={isStale ? "hint bad" : "muted"} role="status">
        {isStale
          ? `${error instanceof SignedOut ? "Signed out. " : ""}Not updated since ${clockTime(loadedAt ?? 0)}`
          : data && (inHistory ? "Newest request first" : `${countOf(list) ?? "None"} waiting`)}
      </p>
      {isStale && (
        <button type="button" class="push" onClick={reload}>
          Try again
        </button>
      )}
    </div>
  );
}

function Lists({ params: { gate, show }, queue }: PageProps) {
  const { me } = useSession();
  const inHistory = show === "answered";
  const filters = inHistory ? { state: "closed", gate, limit: HISTORY_PAGE } : gate ? { state: "pending", gate } : null;
  const filtered = useApprovals(filters, inHistory ? 2 * LIVE_MS : IN_VIEW_MS);
  const list = filters ? filtered : queue;
  const List = inHistory ? History : Waiting;
  return (
    <div class="stack narrow">
      <div class="stack tight">
        <div class="row heading">
          <h1>Approvals</h1>
          <nav class="row pills push" aria-label="Approvals">
            <a href={linkTo("approvals", { gate })} aria-current={!inHistory}>
              Waiting
            </a>
            <a href={linkTo("approvals", { gate, show: "answered" })} aria-current={inHistory}>
              Answered
            </a>
          </nav>
          {me.gates.length > 1 && (
            <Select
              label="Gate"
              value={gate}
              options={[EVERY_GATE, ...me.gates]}
              onPick={(picked) => goTo("approvals", { gate: picked, show })}
            />
          )}
        </div>
        <StatusLine list={list} inHistory={inHistory} />
      </div>
      {list.data ? (
        <List key={gate} page={list.data} list={list} />
      ) : (
        <NotLoaded error={list.error} onRetry={list.reload} />
      )}
    </div>
  );
}

export function Approvals({ params, queue }: PageProps) {
  const { id } = params;
  return id ? <LinkedApproval key={id} id={id} onAnswer={queue.reload} /> : <Lists params={params} queue={queue} />;
}
