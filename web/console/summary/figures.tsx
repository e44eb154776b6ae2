import type { ComponentChildren } from "preact";
import type { Cause, GateSummary, Summary } from "../../../core/api/replies.ts";
import { waitsText } from "../../../core/summary-wording.ts";
import { count, percent } from "../../shared/format.ts";
import { Fold } from "../../shared/layout.tsx";
import { Table } from "../../shared/table.tsx";
import { spelledOut, Text } from "../../shared/text.tsx";
import { linkTo, type Params } from "../address.ts";
import { Status } from "../gates/status.tsx";

const CAUSES_SHOWN = 5;

export const linkWithin = ({ since, until }: Summary, filter: Params) =>
  linkTo("decisions", { ...(filter.gate === undefined && { gates: "all" }), ...filter, since, until });

interface FigureProps {
  summary: Summary;
  value: number;
  /** What is counted, for screen readers that announce the link without its surroundings. */
  noun: string;
  filter: Params;
}

/** A count that links to the decisions behind it. */
function Figure({ summary, value, noun, filter }: FigureProps) {
  if (value === 0) return <>0</>;
  return (
    <a href={linkWithin(summary, filter)} aria-label={spelledOut(`${count(value)} ${noun}`)}>
      {count(value)}
    </a>
  );
}

function Tile({
  term,
  children,
  ...figure
}: Omit<FigureProps, "noun"> & { term: string; children?: ComponentChildren }) {
  return (
    <div>
      <dt class="small">{term}</dt>
      <dd class="figure">
        <Figure {...figure} noun={term.toLowerCase()} />
      </dd>
      <dd class="muted small">{children}</dd>
    </div>
  );
}

export function Tiles({ summary }: { summary: Summary }) {
  const { calls, ran, ranApproved, ranUnenforced, refused, asked, approvals, waits, prompts } = summary;
  const share = (value: number) => calls > 0 && `${percent(Math.min(1, value / calls))} of calls`;
  const part = (value: number, noun: string, filter: Params) =>
    value > 0 && (
      <div>
        <Figure {...{ summary, value, noun, filter }} /> {noun}
      </div>
    );
  return (
    <>
      <dl class="tiles">
        <Tile summary={summary} term="Calls" value={calls} filter={{ countedAs: "call" }} />
        <Tile summary={summary} term="Ran" value={ran} filter={{ countedAs: "ran" }}>
          {share(ran)}
          {part(ranApproved, "by approval", { countedAs: "approved" })}
          {part(ranUnenforced, "not enforced", { countedAs: "unenforced" })}
        </Tile>
        <Tile summary={summary} term="Refused" value={refused} filter={{ countedAs: "refused" }}>
          {share(refused)}
        </Tile>
        <Tile summary={summary} term="Asked" value={asked} filter={{ countedAs: "asked" }}>
          {share(asked)}
        </Tile>
        <Tile summary={summary} term="Reached a person" value={approvals.opened} filter={{ approval: "opened" }}>
          {(["approved", "denied", "expired", "pending"] as const).map((end) =>
            part(approvals[end], end, { approval: end }),
          )}
        </Tile>
      </dl>
      {waits && <p>{waitsText(waits)}</p>}
      {prompts.approved + prompts.denied > 0 && (
        <p>
          At agents' own prompts, {count(prompts.approved)} of the{" "}
          <a href={linkWithin(summary, { countedAs: "asked" })}>asks</a> were approved and {count(prompts.denied)}{" "}
          denied.
        </p>
      )}
    </>
  );
}

export function ByGate({ summary, statuses }: { summary: Summary; statuses: GateSummary[] }) {
  const rows = summary.gates.map(({ name: gate, calls, ran, refused, asked }) => {
    const status = statuses.find(({ name }) => name === gate);
    const figures = Object.entries({ call: calls, ran, refused, asked }).map(([countedAs, value]) => (
      <Figure
        {...{ summary, value }}
        noun={`${countedAs === "call" ? "calls" : countedAs} at ${gate}`}
        filter={{ gate, countedAs }}
      />
    ));
    const name = (
      <>
        <a href={linkTo("gates", { gate })}>{gate}</a> {status && status.status !== "VALID" && <Status of={status} />}
      </>
    );
    return { cells: [name, ...figures] };
  });
  return <Table label="Calls by gate" headings={["Gate", "Calls", "Ran", "Refused", "Asked"]} rows={rows} />;
}

interface CausesProps {
  summary: Summary;
  causes: Cause[];
  countedAs: "asked" | "refused";
}

function CauseList({ summary, causes, countedAs }: CausesProps) {
  return (
    <ol class="causes">
      {causes.map(({ gate, reasonCode, rule, action, count: value, approved, denied }) => {
        const cause = { gate, reasonCode, rule: rule ?? undefined, action: action ?? undefined };
        const figure = (value: number, noun: string, filter: Params) => (
          <Figure
            {...{ summary, value }}
            noun={`${noun}: ${action ?? "other actions"}, ${rule ?? reasonCode}`}
            filter={{ ...cause, ...filter }}
          />
        );
        return (
          <li key={JSON.stringify(cause)}>
            <strong class="number">{figure(value, countedAs, { countedAs })}</strong>
            <div>
              <p>
                {action === null ? "Other actions" : <Text as="code">{action}</Text>}
                {rule !== null && (
                  <>
                    , by <Text as="strong">{rule}</Text>
                  </>
                )}
              </p>
              <p class="muted small">
                {reasonCode} at {gate}
                {approved + denied > 0 && (
                  <>
                    {" · "}
                    {figure(approved, "approved", { approval: "approved" })}&nbsp;approved,{" "}
                    {figure(denied, "denied", { approval: "denied" })}&nbsp;denied
                  </>
                )}
              </p>
            </div>
          </li>
        );
      })}
    </ol>
  );
}

export function Causes({ causes, ...props }: CausesProps) {
  return (
    <>
      <CauseList {...props} causes={causes.slice(0, CAUSES_SHOWN)} />
      {causes.length > CAUSES_SHOWN && (
        <Fold title={`${count(causes.length - CAUSES_SHOWN)} more`}>
          <CauseList {...props} causes={causes.slice(CAUSES_SHOWN)} />
        </Fold>
      )}
    </>
  );
}
