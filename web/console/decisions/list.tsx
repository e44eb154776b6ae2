import { useEffect, useState } from "preact/hooks";
import type { DecisionPage } from "../../../core/api/replies.ts";
import { type LabelKind, labelKind } from "../../../core/ledger/entries.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { figure } from "../../shared/format.ts";
import { spelledOut } from "../../shared/text.tsx";
import { type Params, queryOf } from "../address.ts";
import { useLabels } from "../labels/unsaved.tsx";
import { Badge } from "../parts/badge.tsx";
import { Empty, NotLoaded } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { briefly } from "../parts/value.tsx";
import { useAct } from "../remote.ts";
import { route, useSession } from "../session.ts";

const PAGE_LENGTH = 50;
/** A narrow filter can return many empty pages. After this many requests, the user must ask to continue. */
const PAGES_AT_ONCE = 10;

function Row({
  record,
  kind,
  namesGate,
}: {
  record: DecisionRecord;
  kind: LabelKind | "not saved";
  namesGate: boolean;
}) {
  const { at, decision, verdict, reasonCode, subject, doer, evaluation, override } = record;
  return (
    <>
      <Time at={at} />
      <span class="outcome">
        <Badge word={decision} />
      </span>
      <code class="action">
        {namesGate && `${record.gate}: `}
        {subject ? briefly(subject) : "(too large to keep)"}
      </code>
      <span class="reason">
        {override?.accepted ? "approved: " : decision === "PASS" && verdict !== "CERTIFY" && "not enforced: "}
        {reasonCode}
      </span>
      <span class="doer">{spelledOut(doer)}</span>
      <span class="number score">{evaluation.score !== null && figure(evaluation.score)}</span>
      <span class="number label">{kind !== "none" && <Badge word={kind} />}</span>
    </>
  );
}

interface ListProps {
  gates: string[];
  filters: Params;
  openId?: string;
  linkOf(record: DecisionRecord): string;
}

interface Loaded {
  decisions: DecisionRecord[];
  /** The gates that have more decisions, each with its cursor. */
  rest: { gate: string; cursor?: string }[];
}

export function List({ gates, filters, openId, linkOf }: ListProps) {
  const { request } = useSession();
  const labels = useLabels();
  const [loaded, setLoaded] = useState<Loaded>();
  const act = useAct();

  async function readOn({ gate, cursor }: Loaded["rest"][number]): Promise<Loaded> {
    const decisions: DecisionRecord[] = [];
    for (let pages = 0; decisions.length < PAGE_LENGTH && pages < PAGES_AT_ONCE; pages++) {
      const query = queryOf({ ...filters, limit: String(PAGE_LENGTH - decisions.length), cursor });
      const askedAt = performance.now();
      const page = await request<DecisionPage>("GET", `${route`/admin/gates/${gate}/decisions`}?${query}`);
      labels.read(page.decisions, askedAt);
      decisions.push(...page.decisions);
      if (page.next === null) return { decisions, rest: [] };
      cursor = page.next;
    }
    return { decisions, rest: [{ gate, cursor }] };
  }

  const loadMore = () =>
    act.run(async () => {
      const read = await Promise.all((loaded?.rest ?? gates.map((gate) => ({ gate }))).map(readOn));
      const decisions = [loaded?.decisions ?? [], ...read.map((each) => each.decisions)].flat();
      decisions.sort((a, b) => Date.parse(b.at) - Date.parse(a.at));
      setLoaded({ decisions, rest: read.flatMap(({ rest }) => rest) });
    });
  useEffect(() => void loadMore(), []);
  const hasMore = Boolean(loaded?.rest.length);

  return (
    <div class="stack list">
      {loaded?.decisions.length === 0 && (
        <Empty title={queryOf(filters) ? "No decision matches" : "No decisions yet"}>
          {hasMore && "Older entries have not been searched yet."}
        </Empty>
      )}
      {loaded && loaded.decisions.length > 0 && (
        <ol class="card rows" aria-label="Decisions, newest first">
          <li class="titles" aria-hidden="true">
            {["Time", "Decision", "Action", "Reason", "Doer"].map((title) => (
              <span key={title}>{title}</span>
            ))}
            <span class="number score">Score</span>
            <span class="number label">Label</span>
          </li>
          {loaded.decisions.map((record) => (
            <li key={record.id}>
              <a href={linkOf(record)} aria-current={record.id === openId}>
                <Row
                  record={record}
                  kind={labels.drafts.has(record.id) ? "not saved" : labelKind(labels.savedLabel(record))}
                  namesGate={gates.length > 1}
                />
              </a>
            </li>
          ))}
        </ol>
      )}
      {(!loaded || act.error) && <NotLoaded error={act.error} onRetry={loadMore} />}
      {hasMore && (
        <button type="button" aria-disabled={act.busy} onClick={loadMore}>
          {act.busy ? "Loading…" : "Older"}
        </button>
      )}
    </div>
  );
}
