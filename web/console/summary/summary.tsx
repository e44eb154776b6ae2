import { GateError } from "../../../client/index.ts";
import type { GateSummary, Summary } from "../../../core/api/replies.ts";
import { nearlyAlwaysText } from "../../../core/summary-wording.ts";
import { Part } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { type Params, queryOf } from "../address.ts";
import { Loaded } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { useLoaded } from "../remote.ts";
import { useSession } from "../session.ts";
import { ByGate, Causes, linkWithin, Tiles } from "./figures.tsx";
import { periodOf } from "./period.ts";
import { Promises } from "./promises.tsx";
import "./summary.css";

const REFRESH_MS = 60_000;

function Happened({ summary, statuses }: { summary: Summary; statuses: GateSummary[] }) {
  const { since, until, gates, causes, refusals, nearlyAlwaysApproved } = summary;
  const partial = gates.filter(({ countedSince }) => countedSince);
  return (
    <section class="card summary" aria-label="What happened">
      <div class="row">
        <h2>What happened</h2>
        <p class="muted small push">
          <Time at={since} /> to {Date.parse(until) > Date.now() ? "now" : <Time at={until} />}
        </p>
      </div>
      <Tiles summary={summary} />
      {partial.map(({ name, countedSince }) => (
        <p key={name} class="notice neutral">
          {name} is counted only from <Time at={countedSince as string} />.
        </p>
      ))}
      {nearlyAlwaysApproved.map(({ gate, rule, ...answers }) => (
        <p key={`${gate} ${rule}`} class="notice warn">
          <Text>{nearlyAlwaysText({ gate, rule, ...answers })}</Text>{" "}
          <a href={linkWithin(summary, { gate, rule, approval: "approved" })}>See them</a>
        </p>
      ))}
      <div class="columns">
        {causes.length > 0 && (
          <Part title="Why the gates asked">
            <Causes summary={summary} causes={causes} countedAs="asked" />
          </Part>
        )}
        {refusals.length > 0 && (
          <Part title="Why they refused">
            <Causes summary={summary} causes={refusals} countedAs="refused" />
          </Part>
        )}
        {gates.length > 1 && (
          <Part title="By gate">
            <ByGate summary={summary} statuses={statuses} />
          </Part>
        )}
        {statuses.some(({ risk }) => risk) && (
          <Part title="Harm, under the present calibrations">
            <Promises statuses={statuses} />
          </Part>
        )}
      </div>
    </section>
  );
}

export function PeriodSummary({ params: { since, until }, statuses }: { params: Params; statuses: GateSummary[] }) {
  const { request } = useSession();
  const read = () => request<Summary>("GET", `/admin/summary?${queryOf(periodOf({ since, until }, Date.now()))}`);
  const remote = useLoaded(queryOf({ since, until }), read, REFRESH_MS);
  if (remote.error instanceof GateError && remote.error.code === "Forbidden") {
    return <p class="muted">A summary counts every doer and session, so a restricted key cannot see it.</p>;
  }
  return <Loaded remote={remote}>{(summary) => <Happened summary={summary} statuses={statuses} />}</Loaded>;
}
