import type { Approval, ApprovalStatus } from "../../../core/api/replies.ts";
import { linkTo } from "../address.ts";
import { Empty, NotLoaded } from "../parts/states.tsx";
import { useRemote } from "../remote.ts";
import { route } from "../session.ts";
import { Answer } from "./answer.tsx";
import { ApprovalCard } from "./card.tsx";

/** Shows only the linked request, so that the approver cannot confuse it with another. */
export function LinkedApproval({ id, onAnswer }: { id: string; onAnswer(): void }) {
  const { data, error, reload } = useRemote<Approval | ApprovalStatus>(route`/approvals/${id}`);
  return (
    <div class="stack narrow">
      <div class="row heading">
        <h1>Approval</h1>
        <a class="push" href={linkTo("approvals")}>
          All waiting requests
        </a>
      </div>
      {!data ? (
        <NotLoaded error={error} onRetry={reload} />
      ) : "gate" in data ? (
        <ApprovalCard approval={data}>
          <Answer approval={data} onAnswer={onAnswer} />
        </ApprovalCard>
      ) : (
        <Empty title="This is your own request">It is {data.state}. Only somebody else may approve it.</Empty>
      )}
    </div>
  );
}
