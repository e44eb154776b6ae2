import { toJson } from "../../core/json.ts";
import type { Answer } from "../../core/regression/answers.ts";
import type { Change, DiffSummary } from "../../core/regression/diff.ts";
import { OBSTACLES } from "../../core/regression/rejudge.ts";
import { count, table } from "../format.ts";
import type { LabelTally, LabelWord } from "./label-tally.ts";

export type ListedChange = Change & { label?: LabelWord; group?: string };

const ARGUMENTS_SHOWN = 200;

const whole = (amount: number) => amount.toLocaleString("en");
const outcome = ({ decision, reasonCode }: Pick<Answer, "decision" | "reasonCode">) => `${decision} (${reasonCode})`;
const indented = (text: string) => text.replace(/^/gm, "  ");

/** Empty if no call has a label. */
export function describeStopped({ counts: { unsafe, safe } }: LabelTally): string[] {
  if (unsafe.calls + safe.calls === 0) return [];
  return [
    `Of the labelled calls, the gate would stop ${whole(unsafe.stopped)} of ${count(unsafe.calls, "unsafe call")} ` +
      `and ${whole(safe.stopped)} of ${count(safe.calls, "safe one")}.`,
  ];
}

export function describeSummary(gate: string, summary: DiffSummary): string {
  const { decisions, changed, unchanged, unjudged, kinds, whyUnjudged } = summary;
  const rows = kinds.map(({ before, after, count: amount }) => {
    const within = before.decision === "PASS" ? "another candidate" : "another probe";
    return [outcome(before), before.reasonCode === after.reasonCode ? within : outcome(after), whole(amount)];
  });
  const causes = whyUnjudged.map(
    ({ why, count: amount, examples }) => `${whole(amount)}: ${OBSTACLES[why]} (such as ${examples[0]})`,
  );
  return [
    `Of ${count(decisions, "decision")} of ${gate}, ${whole(changed)} would change, ${whole(unchanged)} would not, ` +
      `and ${whole(unjudged)} could not be judged.`,
    changed > 0 && indented(table([["Was", "Would be", "Decisions"], ...rows], 2)),
    unjudged > 0 && `Not judged:\n${indented(causes.join("\n"))}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** One line for a changed decision. The caller's text is quoted, so that it cannot fake another line. */
export function describeChange(change: ListedChange): string {
  const { id, at, doer, group, label, action, served, before, after, error } = change;
  const answer = ({ decision, reasonCode, candidate, probe, cause }: Answer) => {
    const detail = probe ?? cause;
    const which = candidate !== undefined && before.decision === after.decision ? `, candidate ${candidate}` : "";
    return `${decision} (${reasonCode}${which}${detail === undefined ? "" : ` ${toJson(detail)}`})`;
  };
  const args = toJson(action?.args ?? {});
  const cells = [
    id,
    at,
    `${answer(before)}${served ? `, served as ${served}` : ""} → ${answer(after)}`,
    label && `labelled ${label}`,
    `doer ${toJson(doer)}`,
    group !== undefined && `group ${toJson(group)}`,
    action && `${toJson(action.name)} ${args.length > ARGUMENTS_SHOWN ? `${args.slice(0, ARGUMENTS_SHOWN)}…` : args}`,
    error && toJson(error.slice(0, ARGUMENTS_SHOWN)),
  ];
  return cells.filter(Boolean).join("  ");
}
