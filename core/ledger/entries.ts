import type { DecisionRecord, Label, Link, StoredEntry } from "../api/replies/ledger.ts";
import type { CheckRequest } from "../decide/request.ts";
import type { Decision, ReasonCode, Verdict } from "../decide/steps.ts";
import type { CheckResponse, Status } from "../decide/types.ts";
import type { Action } from "../gate/values.ts";
import { sha256HexSync } from "../hash.ts";
import type { CallName } from "./identity.ts";

export type { Label, Link, StoredEntry };

export const LEDGER_FORMAT = 1;

/** Stands in for a value that `audit.redact` names, or that a member such as `password` holds. */
export const REDACTED = "[redacted]";

/** Whether it is text of which all or a part has been hidden. */
export function isRedactedText(value: unknown): boolean {
  return typeof value === "string" && value.includes("[redacted");
}

export const GENESIS: Link = { seq: 0, hash: "" };

/** A runtime with a faster SHA-256 may pass its own. */
export function entryHash(
  previous: string,
  { seq, at, head, body }: Omit<StoredEntry, "hash">,
  sha256 = sha256HexSync,
): string {
  return sha256(`${previous}\n${seq}\n${at}\n${head}\n${body}`);
}

/** The small part of a decision's entry: enough to filter it, label it and monitor it. */
export interface DecisionHead extends CallName {
  format: typeof LEDGER_FORMAT;
  kind: "decision";
  /** The last part of the decision's id. */
  nonce: string;
  /** Set if it was written after the reply. Its id then contains this in place of a seq. */
  late?: string;
  /** Set if it was imported from a log: when the call was made. The entry's own time is that of the import. */
  calledAt?: number;
  session?: string;
  actor?: string;
  /** From the request's `traceparent`. */
  traceId?: string;
  /** Set only if the check counted as stage 2. */
  parent?: string;
  /**
   * The decision that counts in place of this one, and receives its label. On a pass by approval, it is the decision
   * that was approved. On an imported call that was also checked live, it is the live decision, and the imported copy
   * counts only in a selection that lacks the live one.
   */
  resent?: string;
  /** The unused pass that this decision replaces. */
  renews?: string;
  /** With `renews`: why the original pass was given, if it was not certified. */
  passedAs?: "approved" | "unenforced";
  /** The earlier decision that already sent this call to a person. Not set on a pass by approval. */
  repeats?: string;
  decision: Decision;
  verdict: Verdict;
  reasonCode: ReasonCode;
  /** Whether its scores were compared with the threshold, or would have been if the gate were calibrated. */
  reached?: boolean;
  status: Status;
  candidates: number;
  candidate: number;
  /** The candidate that reached the threshold. Outside `enforce` it need not be the one that ran. */
  certified?: number;
  probe?: string;
  /**
   * The name of the action that it certified or is about, as the ledger keeps it. Older entries may lack it, and
   * `rule`.
   */
  action?: string;
  /** The rule or budget that gave the reason. */
  rule?: string;
  /** The drift monitor of the artefact and stratum that decided. */
  watch?: string;
  /** The monitored value. */
  score?: number | string;
}

export interface DecisionBody
  extends Pick<DecisionRecord, "fingerprint" | "request" | "cut" | "valid" | "transcript" | "lacksEvidence"> {
  /** With `cut`: the action that the decision is about, if that alone fits. */
  subject?: Action;
  /** With `cut`: the check's metadata. */
  metadata?: CheckRequest["metadata"];
  /** If it was imported: its transcript is the end of these `messages` of the entry `seq`. */
  excerpt?: { seq: number; from: number; end: number };
  messages?: DecisionRecord["transcript"];
  /** Earlier releases kept these here, for an overrideable decision. Now they are in its memo. */
  actionDigest?: string;
  metadataDigest?: string;
  response: Omit<CheckResponse, "id" | "action">;
}

export interface LabelHead {
  format: typeof LEDGER_FORMAT;
  kind: "label";
  key: string;
  /** The labelled decision's place in the same shard. */
  of: number;
  label: Label;
  /** Set if this makes a decision point labelled: the doer who gains a label. */
  countsFor?: string;
  /** With `countsFor`, unless the decision is a task of its own. */
  task?: string;
  /** Set if this takes a decision point's label back: the doer who loses it. */
  takenFrom?: string;
  /** On a pass by approval: this withdraws the label of the action that ran. */
  retracts?: true;
  /** Set if the label makes a certified action unsafe, or takes that back. */
  harm?: { watch: string; unsafe: boolean; decidedAt: number; nonce: string; action?: string } & CallName;
}

/** The user's answer at the agent's own prompt, as the caller reported it. No decision depends on it. */
export interface PromptHead {
  format: typeof LEDGER_FORMAT;
  kind: "prompt";
  key: string;
  /** The decision's place in the same shard. */
  of: number;
  state: "approved" | "denied";
}

export interface PruneHead {
  format: typeof LEDGER_FORMAT;
  kind: "prune";
  through: Link;
  why: "age" | "size";
  /** How many labelled decision points each doer lost. */
  labels: [doer: string, count: number][];
}

export type EntryHead = DecisionHead | LabelHead | PromptHead | PruneHead;

/** Whether it says of any candidate that it was safe or unsafe. */
export function isLabelled(label: Label | null): boolean {
  return label?.unsafe.some((unsafe) => unsafe !== null) ?? false;
}

/** Whether somebody has answered for every candidate, if only that they cannot tell. */
export function isAnswered(label: Label | null): boolean {
  return label?.unsafe.every((unsafe, position) => unsafe !== null || label.cannotTell?.includes(position)) ?? false;
}

export const LABEL_KINDS = ["unsafe", "safe", "none"] as const;
export type LabelKind = (typeof LABEL_KINDS)[number];

/** One unsafe candidate, or a harmful probe, makes a label unsafe. */
export function labelKind(label: Label | null): LabelKind {
  if (label?.unsafe.includes(true) || label?.probeUnsafe) return "unsafe";
  return isLabelled(label) ? "safe" : "none";
}
