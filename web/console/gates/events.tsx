import type { GateEvent } from "../../../core/api/replies.ts";
import { describeScope, type HaltScope } from "../../../core/controls/halts.ts";
import { amountText } from "../../../core/controls/wording.ts";
import { Fold } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { Time } from "../parts/time.tsx";

const EVENTS_SHOWN = 8;

function Deed({ event: { kind, by, detail } }: { event: GateEvent }) {
  const said = (value: unknown) => <Text as="strong">{String(value)}</Text>;
  const forDoer = detail.doer !== undefined && <> for {said(detail.doer)}</>;
  const why = (
    <>
      : “<Text>{String(detail.reason)}</Text>”
    </>
  );
  switch (kind) {
    case "latch":
      return (
        <>
          The alarm latched on {String(detail.cause)} for {said(detail.stratum)}.
        </>
      );
    case "reset":
      return (
        <>
          {said(by)} reset the alarm{forDoer}
          {why}
        </>
      );
    case "enforcement":
      return (
        <>
          {said(by)} switched to {detail.mode === null ? "the gate's mode" : said(detail.mode)}
          {forDoer}.
        </>
      );
    case "sample":
      return (
        <>
          {said(by)} drew {String(detail.count)} decisions to review{forDoer}.
        </>
      );
    case "halt":
    case "resume":
      return (
        <>
          {said(by)} {kind === "halt" ? "halted" : "resumed"} <Text>{describeScope(detail as HaltScope)}</Text>
          {why}
        </>
      );
    case "budget":
      return (
        <>
          {said(by)} set the limit of {said(detail.budget)} to{" "}
          {detail.limit === null ? "the gate's own" : said(amountText(Number(detail.limit)))}
          {why}
        </>
      );
    default:
      return <Text>{`${kind} ${JSON.stringify(detail)}`}</Text>;
  }
}

function List({ events }: { events: GateEvent[] }) {
  return (
    <ol class="events">
      {events.map((event, position) => (
        <li key={position}>
          <Time at={event.at} />
          <p>
            <Deed event={event} />
          </p>
        </li>
      ))}
    </ol>
  );
}

/** The gate's log of alarms and of admins' acts. */
export function Events({ events }: { events: GateEvent[] }) {
  return (
    <section class="card">
      <h2>History</h2>
      {events.length === 0 ? <p class="muted">Nothing yet.</p> : <List events={events.slice(0, EVENTS_SHOWN)} />}
      {events.length > EVENTS_SHOWN && (
        <Fold title="Earlier">
          <List events={events.slice(EVENTS_SHOWN)} />
        </Fold>
      )}
    </section>
  );
}
