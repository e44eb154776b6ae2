import type { GateSummary } from "../../../core/api/replies.ts";
import { amountText, budgetSpan } from "../../../core/controls/wording.ts";
import type { Objection } from "../../../core/decide/steps.ts";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { Failure } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";

interface SpentProps {
  gate: string;
  objections: Objection[];
  /** When the decision was made. */
  at: string;
}

/** Shows the limits of exhausted budgets. The objections omit amounts, because they are written for the model. */
export function SpentBudgets({ gate, objections, at }: SpentProps) {
  const names = objections.flatMap(({ reasonCode, name }) => (reasonCode === "BUDGET_EXHAUSTED" ? name : []));
  const isWanted = useSession().may("read") && names.length > 0;
  const { data, error, reload } = useRemote<GateSummary>(isWanted ? route`/admin/gates/${gate}?minutes=1` : null);
  return (
    <>
      <Failure error={error} lead="Could not load the budget's limit" onRetry={reload} />
      {data?.budgets
        .filter(({ name }) => names.includes(name))
        .map((budget) => (
          <p key={budget.name} class="notice neutral">
            The limit of{" "}
            <a href={linkTo("gates", { gate })}>
              <Text>{budget.name}</Text>
            </a>{" "}
            is now <Text as="strong">{amountText(budget.limit, budget.unit)}</Text> {budgetSpan(budget)}.{" "}
            {budget.changed && budget.changed.at > at && (
              <>
                It was changed after this decision, <Time at={budget.changed.at} />.
              </>
            )}
          </p>
        ))}
    </>
  );
}
