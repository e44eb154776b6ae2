import type { BudgetStatus, GateDetail, GateEvent } from "../../../core/api/replies.ts";
import { describeScope, type HaltScope } from "../../../core/controls/halts.ts";
import { amountText } from "../../../core/controls/wording.ts";
import { Fold } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { Time } from "../parts/time.tsx";

const EVENTS_SHOWN = 8;

/** A logged event or a calibration. Calibrations are not in the event log, since they arrive with a deploy. */
type HistoryEvent = Omit<GateEvent, "kind"> & { kind: GateEvent["kind"] | "calibrated" | "inUse" };

interface EventsProps {
  events: HistoryEvent[];
  budgets?: BudgetStatus[];
}

/** Newest first. */
export function historyOf({ events, calibrations, artefact }: GateDetail): HistoryEvent[] {
  const inUse = calibrations.map(({ at, ...detail }): HistoryEvent => ({ at, kind: "inUse", by: null, detail }));
  const made: HistoryEvent[] = artefact
    ? [{ at: artefact.createdAt, kind: "calibrated", by: null, detail: { artefact: artefact.id } }]
    : [];
  return [...events, ...inUse, ...made].sort((a, b) => b.at.localeCompare(a.at));
}

function EventText({ event: { kind, by, detail }, budgets }: { event: HistoryEvent; budgets?: BudgetStatus[] }) {
  const artefact = <code>{String(detail.artefact).slice(0, 12)}</code>;
  const bold = (value: unknown) => <Text as="strong">{String(value)}</Text>;
  const forDoer = detail.doer !== undefined && <> for {bold(detail.doer)}</>;
  const why = (
    <>
      : “<Text>{String(detail.reason)}</Text>”
    </>
  );
  switch (kind) {
    case "calibrated":
      return <>The calibration {artefact} was made.</>;
    case "inUse":
      return (
        <>
          The calibration {artefact} came into use for {detail.stratum === "*" ? "every doer" : bold(detail.stratum)}.
        </>
      );
    case "latch":
      return (
        <>
          The alarm latched on {String(detail.cause)} for {bold(detail.stratum)}.
        </>
      );
    case "reset":
      return (
        <>
          {bold(by)} reset the alarm{forDoer}
          {why}
        </>
      );
    case "enforcement":
      return (
        <>
          {bold(by)} switched to {detail.mode === null ? "the gate's mode" : bold(detail.mode)}
          {forDoer}.
        </>
      );
    case "sample":
      return (
        <>
          {bold(by)} drew {String(detail.count)} decisions to review{forDoer}.
        </>
      );
    case "halt":
    case "resume":
      return (
        <>
          {bold(by)} {kind === "halt" ? "halted" : "resumed"} <Text>{describeScope(detail as HaltScope)}</Text>
          {why}
        </>
      );
    case "budget":
      return (
        <>
          {bold(by)} set the limit of {bold(detail.budget)} to{" "}
          {detail.limit === null
            ? "the gate's own"
            : bold(amountText(Number(detail.limit), budgets?.find(({ name }) => name === detail.budget)?.unit))}
          {why}
        </>
      );
    default:
      return <Text>{`${kind} ${JSON.stringify(detail)}`}</Text>;
  }
}

function List({ events, budgets }: EventsProps) {
  return (
    <ol class="events">
      {events.map((event, position) => (
        <li key={position}>
          <Time at={event.at} />
          <p>
            <EventText event={event} budgets={budgets} />
          </p>
        </li>
      ))}
    </ol>
  );
}

/** The gate's history of alarms and admin actions. */
export function Events({ events, budgets }: EventsProps) {
  return (
    <section class="card">
      <h2>History</h2>
      {events.length === 0 ? (
        <p class="muted">Nothing yet.</p>
      ) : (
        <List budgets={budgets} events={events.slice(0, EVENTS_SHOWN)} />
      )}
      {events.length > EVENTS_SHOWN && (
        <Fold title="Earlier">
          <List budgets={budgets} events={events.slice(EVENTS_SHOWN)} />
        </Fold>
      )}
    </section>
  );
}
