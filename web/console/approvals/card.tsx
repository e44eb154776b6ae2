import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Approval } from "../../../core/api/replies.ts";
import { amountText, budgetSpan } from "../../../core/controls/wording.ts";
import { Facts, Part } from "../../shared/layout.tsx";
import { spelledOut, Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { Badge } from "../parts/badge.tsx";
import { Conversation } from "../parts/conversation.tsx";
import { Objections } from "../parts/objections.tsx";
import { Time } from "../parts/time.tsx";
import { ActionView, CallerMetadata, DeceptiveTextWarnings, isRedacted, Value } from "../parts/value.tsx";
import { useSession } from "../session.ts";
import { Effects } from "./effects.tsx";

function RequestDetails({ approval }: { approval: Approval }) {
  const { may } = useSession();
  const { gate, decisionId, action, context, metadata, cut, objections, key, doer, session, actor, callId } = approval;
  return (
    <>
      <div class="row">
        <Text as="h2">{gate}</Text>
        <Badge word={approval.decision} />
        <span class="muted small push">
          Asked <Time at={approval.openedAt} />
        </span>
      </div>
      <DeceptiveTextWarnings of={[action, context, metadata]} />
      {action ? <ActionView action={action} /> : <p class="notice warn">The action was too large to keep.</p>}
      {isRedacted(action) && (
        <p class="notice warn">
          Some arguments are redacted. An approval covers their real values, which you cannot see.
        </p>
      )}
      <Effects of={approval.effects} isRedacted={isRedacted(action)} />
      <CallerMetadata metadata={metadata} />
      <Part title="Why it was stopped">
        <Objections of={objections} />
        {approval.budgets?.map((budget) => (
          <p key={budget.name} class="notice neutral">
            It would go over <Text>{budget.name}</Text>, whose limit was{" "}
            <Text as="strong">{amountText(budget.limit, budget.unit)}</Text> {budgetSpan(budget)}.
          </p>
        ))}
      </Part>
      <Conversation of={approval.transcript} />
      {(cut || context !== null) && (
        <Part title="Context">
          {cut ? (
            <p class="notice warn">The context was too large to keep, so you cannot see it.</p>
          ) : (
            <Value of={context} />
          )}
          {isRedacted(context) && <p class="muted small">Part of the context is redacted.</p>}
        </Part>
      )}
      <Facts
        of={{
          Key: key,
          Doer: doer,
          Session: session,
          Actor: actor,
          Task: approval.group,
          Call: callId,
          Decision: may("read") && <a href={linkTo("decisions", { gate, id: decisionId })}>See the record</a>,
        }}
      />
    </>
  );
}

export function ApprovalCard({ approval, children }: { approval: Approval; children: ComponentChildren }) {
  // The request never changes and may be large, so render it only once.
  const details = useMemo(() => <RequestDetails approval={approval} />, [approval.id]);
  return (
    <article class="card" aria-label={spelledOut(`${approval.action?.name ?? "An action"} at ${approval.gate}`)}>
      {details}
      {children}
    </article>
  );
}
