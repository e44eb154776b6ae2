import type { Approval } from "../core/api/replies.ts";
import { toJson } from "../core/json.ts";
import { isRedactedText } from "../core/ledger/entries.ts";
import { spelledOut } from "../web/shared/unseen.ts";

/** The whole value on one line, with invisible characters spelled out, so that it cannot hide or fake anything. */
const shown = (value: unknown) => spelledOut(toJson(value));

const UNUSED =
  'It was approved, but the call did not run with it. Either its time ran out, or a new objection (such as a spent budget) replaced it with a new request, which "margingate approvals" lists until it is answered.';

/** Everything that an approver should read before answering, and the answer if there is one. */
export function describeApproval(approval: Approval): string {
  const { id, state, used, openedAt, doer, group, action, context, cut, metadata, objections } = approval;
  const { decidedBy, decidedAt, note } = approval;
  const lines = [
    action ? `Action: ${shown(action.name)} ${shown(action.args)}` : "Action: too large to keep, so you cannot see it.",
    state === "pending" &&
      isRedactedText(toJson(action)) &&
      "Some arguments are redacted. An approval covers their real values, which you cannot see.",
    ...objections.map(({ reasonCode, message }) => `Stopped by ${reasonCode}: ${shown(message)}`),
    cut ? "Context: too large to keep, so you cannot see it." : context !== null && `Context: ${shown(context)}`,
    metadata && `Metadata: ${shown(metadata)}`,
    `Asked at ${openedAt} for the doer ${shown(doer)}${group === undefined ? "" : `, in the group ${shown(group)}`}`,
    decidedBy !== undefined && `Answered at ${decidedAt} by ${shown(decidedBy)}${note ? `: ${shown(note)}` : ""}`,
    state === "expired" && decidedBy !== undefined && UNUSED,
  ];
  return [`${id} is ${state}${used ? ", and has been used" : ""}`, ...lines.filter(Boolean)].join("\n  ");
}
