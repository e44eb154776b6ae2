import type { BudgetStatus, GateSummary } from "../../../core/api/replies.ts";
import { amountText, budgetSpan, usageText } from "../../../core/controls/wording.ts";
import { Fold } from "../../shared/layout.tsx";
import { spelledOut, Text } from "../../shared/text.tsx";
import { Confirm, Field, ReasonField } from "../parts/form.tsx";
import { Time } from "../parts/time.tsx";
import { useChange } from "../remote.ts";
import { route, useSession } from "../session.ts";

interface BudgetProps {
  gate: string;
  budget: BudgetStatus;
}

function ChangeLimit({ gate, budget: { name, unit, limit, gateLimit, changed } }: BudgetProps) {
  const change = useChange();
  const put = (value: number | null, reason?: string) =>
    change("PUT", route`/admin/gates/${gate}/budgets/${name}`, { limit: value, reason });
  const which = <span class="for-readers"> of {spelledOut(name)}</span>;
  return (
    <div class="row push">
      {changed && (
        <Confirm
          opener={<>Restore limit…{which}</>}
          title={`Restore the limit of ${name}`}
          verb="Restore"
          onConfirm={({ reason }) => put(null, reason)}
        >
          <p>It goes back to the one in the gate's code, which is now {amountText(gateLimit, unit)}.</p>
          <ReasonField />
        </Confirm>
      )}
      <Confirm
        opener={<>Change limit…{which}</>}
        title={`Change the limit of ${name}`}
        verb="Change"
        onConfirm={(fields) => put(Number(fields.limit), fields.reason)}
      >
        <p>It is now {amountText(limit, unit)}. The new one holds from the next check, and through deploys.</p>
        <Field
          label={unit ? `New limit, in ${unit}` : "New limit"}
          name="limit"
          type="number"
          min={0}
          step="any"
          inputMode="decimal"
          required
        />
        <ReasonField />
      </Confirm>
    </div>
  );
}

function Budget(props: BudgetProps) {
  const { name, unit, limit, gateLimit, changed, used, left, verdict, accounts, partial } = props.budget;
  const { may } = useSession();
  return (
    <section class="stack tight budget" aria-label={`Budget ${spelledOut(name)}`}>
      <div class="row">
        <Text as="h3">{name}</Text>
        {left === 0 && <span class="badge bad">Used up</span>}
        {may("admin") && <ChangeLimit {...props} />}
      </div>
      <progress class={left === 0 ? "full" : undefined} value={left === 0 ? 1 : used / limit} aria-label="Share used" />
      <p>
        {accounts.length > 0 && "The fullest: "}
        <strong>{usageText(props.budget, unit)}</strong>{" "}
        <span class="muted small">
          of {amountText(limit, unit)} {budgetSpan(props.budget)}. Beyond that,{" "}
          {verdict === "ASK" ? "a person is asked" : "an action is rejected"}.
        </span>
      </p>
      {changed && (
        <p class="muted small">
          Set by <Text>{changed.by}</Text> in place of {amountText(gateLimit, unit)}, <Time at={changed.at} />: “
          <Text>{changed.reason}</Text>”
        </p>
      )}
      {accounts.length > 0 && (
        <Fold title={partial ? "The fullest of those used last" : "One by one"}>
          <ul class="objections">
            {accounts.map((account, position) => (
              <li key={position}>
                {account.per === null ? <span class="muted">Unnamed</span> : <Text>{account.per}</Text>}:{" "}
                {usageText(account, unit)}
              </li>
            ))}
          </ul>
        </Fold>
      )}
    </section>
  );
}

export function Budgets({ gate }: { gate: GateSummary }) {
  return gate.budgets.map((budget) => <Budget key={budget.name} gate={gate.name} budget={budget} />);
}
