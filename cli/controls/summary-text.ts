import type { Cause, GateSummary, PeriodCounts, Summary } from "../../core/api/replies.ts";
import { promisesOf } from "../../core/calibrate/promises.ts";
import { nearlyAlwaysText, waitsText } from "../../core/summary-wording.ts";
import { count, table } from "../format.ts";
import { describeHarm } from "./status-text.ts";

const CAUSES_SHOWN = 10;

const figures = (...values: number[]) => values.map((value) => value.toLocaleString("en"));
const cell = (name: string | null, otherwise: string) =>
  name === null ? otherwise : JSON.stringify(name).slice(1, -1);

function byGate({ gates, ...all }: Summary): string {
  const row = (name: string, { calls, ran, refused, asked, approvals }: PeriodCounts) => [
    name,
    ...figures(calls, ran, refused, asked, approvals.opened, approvals.approved, approvals.denied, approvals.expired),
  ];
  return table([
    ["Gate", "Calls", "Ran", "Refused", "Asked", "To a person", "Approved", "Denied", "Expired"],
    ...gates.map((gate) => row(gate.name, gate)),
    ...(gates.length > 1 ? [row("All", all)] : []),
  ]);
}

function byCause(heading: string, causes: Cause[]): string | false {
  const rows = causes
    .slice(0, CAUSES_SHOWN)
    .map(({ gate, reasonCode, rule, action, count, approved, denied }) => [
      ...[gate, reasonCode, cell(rule, "–"), cell(action, "(others)")],
      ...figures(count, approved, denied),
    ]);
  return rows.length > 0 && table([["Gate", "Reason", "Rule", "Action", heading, "Approved", "Denied"], ...rows], 4);
}

function harmAt({ name, risk, doers }: GateSummary): string | false {
  if (!risk) return false;
  const per = doers.find(({ harm }) => harm)?.harm?.promised.per ?? "decision";
  const promises = promisesOf(risk, per).map(({ text }) => text);
  const measures = doers.flatMap((doer) =>
    doer.harm ? describeHarm(doer) : `Harm by ${JSON.stringify(doer.doer)} has not been measured.`,
  );
  return [`${name} promises that ${promises.join("; ")}.`, ...measures].join("\n  ");
}

export function describeSummary(summary: Summary, statuses: GateSummary[]): string {
  const { since, until, ranUnenforced, approvals, waits, prompts, gates } = summary;
  const notes = [
    ranUnenforced > 0 && `${count(ranUnenforced, "call")} ran only because a gate was in rules or observe mode.`,
    waits && waitsText(waits),
    approvals.pending > 0 && `${count(approvals.pending, "request still waits", "requests still wait")}.`,
    prompts.approved + prompts.denied > 0 &&
      `At agents' own prompts, ${prompts.approved} were approved and ${prompts.denied} denied.`,
    ...summary.nearlyAlwaysApproved.map(nearlyAlwaysText),
    ...gates.map(({ name, countedSince }) => countedSince && `${name} is counted only from ${countedSince}.`),
  ];
  return [
    `From ${since} to ${until}`,
    byGate(summary),
    notes.filter(Boolean).join("\n"),
    byCause("Asked", summary.causes),
    byCause("Refused", summary.refusals),
    ...statuses.map(harmAt),
  ]
    .filter(Boolean)
    .join("\n\n");
}
