import type { Alarm, SampleSummary } from "../core/api/replies.ts";
import { amountText } from "../core/controls/wording.ts";
import { toJson } from "../core/json.ts";
import { maskSecrets } from "../core/ledger/secrets.ts";
import type { ApprovalRecord } from "./objects/approval/record.ts";
import type { HaltAct } from "./objects/registry/peers.ts";
import { iso } from "./time.ts";

/** The content of a webhook message. */
export interface Notice {
  type: `${"approval" | "agents" | "budget" | "drift" | "sample"}.${string}`;
  data: Record<string, unknown>;
  /** Text that is safe to post to a chat unchanged. */
  text: string;
  /** The path of the relevant console page. */
  path: string;
}

const LONGEST_QUOTE = 300;
const OBJECTIONS_QUOTED = 3;

/** Formats a value as inline code. Agents choose most values, so escape whatever could end it, link or mention. */
function quoted(value: unknown): string {
  const characters = [...(typeof value === "string" ? value : toJson(value)).toWellFormed()];
  const shown = characters.slice(0, LONGEST_QUOTE).join("") + (characters.length > LONGEST_QUOTE ? "…" : "");
  const escaped = shown.replace(
    /[`<>&\p{C}\p{Zl}\p{Zp}]|(?<![\w.])@|(?<=:)\//gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  return `\`${escaped || " "}\``;
}

const pathTo = (view: string, params: Record<string, string>) => `/console#${view}?${new URLSearchParams(params)}`;

/** Uses only the redacted fields, as the ledger stores them. */
function aboutApproval(record: ApprovalRecord): Omit<Notice, "type"> {
  const { id, gate, key, doer, decisionId, action, metadata, reasonCode, objections, expiresAt } = record;
  const what = action ? `${quoted(action.name)} with ${quoted(action.args)}` : "an action that is too large to show";
  return {
    data: {
      ...{ id, gate, key, doer, decisionId, action: action?.name, args: action?.args, metadata },
      ...{ reasonCode, objections, expiresAt: iso(expiresAt) },
    },
    text: `${what}, from ${quoted(doer)} at ${quoted(gate)}`,
    path: pathTo("approvals", { gate, id }),
  };
}

export function approvalOpened(record: ApprovalRecord): Notice {
  const about = aboutApproval(record);
  const objections = record.objections.slice(0, OBJECTIONS_QUOTED).map(({ message }) => `Why: ${quoted(message)}`);
  return { ...about, type: "approval.opened", text: [`Approval needed for ${about.text}.`, ...objections].join("\n") };
}

export function approvalAnswered(record: ApprovalRecord, answer: NonNullable<ApprovalRecord["answer"]>): Notice {
  const { data, text, path } = aboutApproval(record);
  const { approved, by, note } = maskSecrets(answer);
  const state = approved ? "approved" : "denied";
  return {
    type: "approval.answered",
    data: { ...data, state, by, note },
    text: `${quoted(by)} ${state} ${text}.${note ? `\nNote: ${quoted(note)}` : ""}`,
    path,
  };
}

export function queueFull(data: { gate: string; key: string; limit: number }): Notice {
  const { gate, key, limit } = data;
  const text = `${quoted(key)} has ${limit} approvals waiting at ${quoted(gate)}. Further calls are refused until some are answered.`;
  return { type: "approval.queue_full", data, text, path: pathTo("approvals", { gate }) };
}

export function haltChanged(act: HaltAct): Notice {
  const { kind, gate, doer, reason, by } = maskSecrets(act);
  const done = kind === "halt" ? "halted" : "resumed";
  const who = doer === undefined ? "every agent" : quoted(doer);
  return {
    type: `agents.${done}`,
    data: { gate, doer, reason, by },
    text: `${quoted(by)} ${done} ${who} at ${gate === undefined ? "every gate" : quoted(gate)}: ${quoted(reason)}`,
    // Every view shows halts, whatever the reader's scope.
    path: "/console",
  };
}

/** This leaves out the call's amount, which may be a redacted argument. */
export interface Exhaustion {
  budget: string;
  per: string;
  limit: number;
  unit?: string;
  windowMs: number;
}

export function budgetExhausted(gate: string, exhaustion: Exhaustion): Notice {
  const { budget, limit, unit } = exhaustion;
  return {
    type: "budget.exhausted",
    data: { gate, ...exhaustion },
    text: `A call did not fit in the budget ${quoted(budget)} at ${quoted(gate)}, whose limit is ${amountText(limit)}${unit === undefined ? "" : ` ${quoted(unit)}`}.`,
    path: pathTo("gates", { gate }),
  };
}

/** `alarm` is absent while the monitor still has a spec from an earlier release. */
export function driftLatched(gate: string, data: Notice["data"], alarm: Alarm | null | undefined): Notice {
  return {
    type: "drift.latched",
    data: { gate, ...data, ...alarm },
    text: `The drift alarm at ${quoted(gate)} has latched.${alarm ? ` ${alarm.why} ${alarm.effect}` : ""}`,
    path: pathTo("drift", { gate }),
  };
}

export function sampleWaiting(gate: string, { id, count, since, until }: SampleSummary): Notice {
  return {
    type: "sample.waiting",
    data: { gate, id, count, since, until },
    text: `This week's sample at ${quoted(gate)} waits for review. Harm is measured once its decisions (${count}) are labelled.`,
    path: pathTo("review", { gate, sample: id }),
  };
}
