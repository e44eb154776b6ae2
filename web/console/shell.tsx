import type { ComponentChild } from "preact";
import { useEffect, useErrorBoundary, useRef } from "preact/hooks";
import type { Scope } from "../../core/scopes.ts";
import { counted } from "../shared/format.ts";
import { Text } from "../shared/text.tsx";
import { linkTo, type Params, useAddress, type View } from "./address.ts";
import { Approvals } from "./approvals/approvals.tsx";
import { countOf, type Queue, useQueue } from "./approvals/queue.ts";
import { Decisions } from "./decisions/decisions.tsx";
import { Drift } from "./drift/drift.tsx";
import { Gates } from "./gates/gates.tsx";
import { HaltBanner, type Halts } from "./halts/banner.tsx";
import { HaltButton } from "./halts/halt-button.tsx";
import { countFailedSaves, useLabels } from "./labels/unsaved.tsx";
import { Confirm } from "./parts/form.tsx";
import { Empty, Failure } from "./parts/states.tsx";
import { LIVE_MS, useRemote } from "./remote.ts";
import { Review } from "./review/review.tsx";
import { useSession } from "./session.ts";

interface Tab {
  view: View;
  title: string;
  scope: Scope;
  Page(props: { params: Params; queue: Queue }): ComponentChild;
}

const TABS: Tab[] = [
  { view: "gates", title: "Gates", scope: "read", Page: Gates },
  { view: "drift", title: "Drift", scope: "read", Page: Drift },
  { view: "approvals", title: "Approvals", scope: "approve", Page: Approvals },
  { view: "decisions", title: "Decisions", scope: "read", Page: Decisions },
  { view: "review", title: "Review", scope: "label", Page: Review },
];

/** An error boundary, so that the other views still work if one fails to render. */
function Guarded({ children }: { children: ComponentChild }) {
  const [error, retry] = useErrorBoundary();
  return error ? <Failure error={error} onRetry={retry} /> : children;
}

function UnsavedCount() {
  const failed = countFailedSaves(useLabels());
  return (
    failed > 0 && (
      <span class="badge bad">
        {failed}
        <span class="for-readers"> not saved</span>
      </span>
    )
  );
}

/** Signing out, like closing the tab, asks first if answers would be lost. */
function SignOut({ onSignOut }: { onSignOut(): void }) {
  const labels = useLabels();
  // Only the proxy can sign a person out, so offer to switch to a key instead.
  const verb = useSession().me.kind === "person" ? "Use a key" : "Sign out";
  const atStake = () => labels.unsaved.length + labels.refused.length + labels.drafts.size;
  useEffect(() => {
    const ask = (event: Event) => atStake() > 0 && event.preventDefault();
    addEventListener("beforeunload", ask);
    return () => removeEventListener("beforeunload", ask);
  }, [labels]);
  if (atStake() === 0) {
    return (
      <button type="button" onClick={onSignOut}>
        {verb}
      </button>
    );
  }
  return (
    <Confirm opener={verb} title={`${verb} and lose answers?`} verb={verb} onConfirm={async () => onSignOut()}>
      <p>The ledger lacks {counted(atStake(), "answer")} of yours. Review or Decisions says why.</p>
    </Confirm>
  );
}

export function Shell({ onSignOut }: { onSignOut(): void }) {
  const { me, may } = useSession();
  const { view, params } = useAddress();
  const tabs = TABS.filter(({ scope }) => may(scope));
  const tab = TABS.find((known) => known.view === view) ?? tabs[0];
  const queue = useQueue(tab?.view === "approvals" && !params.gate);
  const waiting = countOf(queue);
  const halts: Halts = useRemote(tabs.length > 0 ? "/admin/halts" : null, LIVE_MS);
  const isHalted = Boolean(halts.data?.halts.length);
  const isPerson = me.kind === "person";
  const main = useRef<HTMLElement>(null);

  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${isHalted ? "Halted · " : ""}${tab?.title ?? "Console"} · margingate`;
  }, [tab, waiting, isHalted]);
  useEffect(() => {
    scrollTo(0, 0);
    // The focused link may have been removed, so move the keyboard focus to the new view.
    if (document.activeElement === document.body) main.current?.focus({ preventScroll: true });
  }, [tab, params.gate, params.sample]);

  return (
    <>
      <header class="row top">
        <strong class="brand">margingate</strong>
        <nav aria-label="Views">
          {tabs.map(({ view, title }) => (
            <a
              key={view}
              href={linkTo(view, view === "drift" || view === "decisions" ? { gate: params.gate } : {})}
              aria-current={view === tab?.view ? "page" : undefined}
            >
              {title} {view === "approvals" && waiting && <span class="badge warn">{waiting}</span>}
              {view === "review" && <UnsavedCount />}
            </a>
          ))}
        </nav>
        <div class="line push who">
          <span class="muted" title={me.name}>
            <Text>{me.name}</Text>
          </span>
          {may("operate") && <HaltButton onChange={halts.reload} />}
          <SignOut onSignOut={onSignOut} />
        </div>
      </header>
      <HaltBanner remote={halts} />
      <main ref={main} class="stack" tabIndex={-1}>
        {!tab || !may(tab.scope) ? (
          <Empty title={`${isPerson ? "You" : "This key"} cannot see this`}>
            {isPerson ? "You have" : "It has"} the scope {me.scopes.join(" and ")}, and this needs{" "}
            {tab?.scope ?? "approve, label or read"}.
          </Empty>
        ) : me.gates.length === 0 ? (
          <Empty title="No gates">The worker has no gate that this key may use.</Empty>
        ) : (
          <Guarded key={tab.view}>
            <tab.Page params={params} queue={queue} />
          </Guarded>
        )}
      </main>
    </>
  );
}
