import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import type { SampleList, SamplePage } from "../../../core/api/replies.ts";
import { count, counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { countFailedSaves, Unsaved, useLabels } from "../labels/unsaved.tsx";
import { useObserved } from "../observable.ts";
import { NotLoaded } from "../parts/states.tsx";
import { useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { noteShift } from "../steady.ts";
import { ReviewCard } from "./card.tsx";
import { Finished } from "./finished.tsx";
import { useReviewKeys } from "./keys.ts";
import { forgetOldAnswers, OwnAnswers } from "./own-answers.ts";
import { Walk } from "./walk.ts";

const REFRESH_MS = 15_000;

function useWalk(gate: string, id: string): Walk {
  const { me, request, labels } = useSession();
  const readPage = (offset: number) => request<SamplePage>("GET", route`/gates/${gate}/samples/${id}?offset=${offset}`);
  const [walk] = useState(() => new Walk({ labels, own: new OwnAnswers(me.name), readPage }));
  useEffect(() => {
    forgetOldAnswers();
    walk.start();
    const timer = setInterval(() => document.hidden || walk.refresh(), REFRESH_MS);
    return () => {
      clearInterval(timer);
      walk.saveFamily();
    };
  }, []);
  return useObserved(walk);
}

function Saving() {
  const labels = useLabels();
  const failed = countFailedSaves(labels);
  if (failed > 0) return <strong class="hint bad">{counted(failed, "answer")} not saved: see below</strong>;
  return labels.unsaved.length > 0 ? "Saving…" : "All saved";
}

/** Works through a sample, from the first decision that lacks an answer. */
export function SampleReview({ gate, id }: { gate: string; id: string }) {
  const walk = useWalk(gate, id);
  const { data: list } = useRemote<SampleList>(route`/gates/${gate}/samples?families=true`);
  const labels = useLabels();
  useReviewKeys(walk);
  const { record, records, position, total, error } = walk;
  // Cards differ in height, so changing card can move a conflict's buttons under the pointer.
  useLayoutEffect(() => void noteShift(), [record?.id]);
  return (
    <>
      <h1>
        <a href={linkTo("review")}>Review</a> of <Text>{gate}</Text>
      </h1>
      <div class="stack tight">
        <div class="line muted">
          <p role="status">{record && `${count(position + 1)} of ${count(total)}`}</p>
          <p class="small push" aria-busy={labels.unsaved.length > 0}>
            <Saving />
          </p>
        </div>
        <progress aria-label="Answered" max={total || 1} value={records.filter((each) => !walk.isOpen(each)).length} />
      </div>
      {record ? (
        <ReviewCard key={record.id} walk={walk} record={record} families={list?.families} />
      ) : walk.isAtEnd ? (
        <Finished gate={gate} id={id} walk={walk} list={list} />
      ) : (
        <NotLoaded error={error} onRetry={() => walk.readMore()} />
      )}
      <label class="tick muted small">
        <input
          type="checkbox"
          checked={walk.showsAll}
          onChange={(event) => walk.showAll(event.currentTarget.checked)}
        />
        Also stop at decisions that already have their answers
      </label>
      {list?.takesApprovals && records.some(({ answer }) => answer) && (
        <label class="tick muted small">
          <input
            type="checkbox"
            checked={walk.takesApprovals}
            onChange={(event) => walk.takeApprovals(event.currentTarget.checked)}
          />
          Skip calls that an approver has answered. A bound then holds only if approvers deny every harmful call.
        </label>
      )}
      <Unsaved />
    </>
  );
}
