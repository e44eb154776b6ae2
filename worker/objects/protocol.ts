import type { Call, Lookup } from "../../core/calls/call.ts";
import type { Mark, MarkCursor, MarkPage } from "../../core/calls/marks.ts";
import type { Halt } from "../../core/controls/halts.ts";
import type { EnforcementMode } from "../../core/decide/types.ts";
import type { LatchedGate } from "../../core/drift/alarm.ts";
import type { Promised } from "../../core/drift/harm.ts";
import type { ScoreTest } from "../../core/drift/score-test.ts";
import type { Label, Link, StoredEntry } from "../../core/ledger/entries.ts";
import { maskId } from "../../core/ledger/secrets.ts";
import type { Count, Miscount, ReservedAmount } from "./slices.ts";

// The messages between the worker, the shards and the gate object.
//
// A field named `watch` is the key of a drift monitor. Ledger entries and SQL tables store it under that name.

export interface Place {
  gate: string;
  shard: string;
}

/** What the weekly sample draws. */
export interface Review {
  size: number;
  byTask: boolean;
}

export interface ShardSettings extends Place {
  review?: Review;
  retentionDays: number;
  /** Set for a gate that writes after the reply. */
  staleMs?: number;
}

/** A gate that writes after the reply needs a copy of the marks in each isolate. `marksSeen` is that copy's cursor. */
export interface Sender extends ShardSettings {
  marksSeen?: MarkCursor;
}

export const SPEC_VERSION = 3;

/** All that the gate object needs to monitor one stratum of one artefact. */
export interface MonitorSpec {
  /** Absent means 1. A spec with a higher version replaces this one. */
  version?: number;
  /** Since version 2: how the gate behaves just after a latch. An infinite threshold is stored as a string. */
  onLatch?: Omit<LatchedGate, "threshold"> & { threshold: number | string };
  key: string;
  artefact: string;
  stratum: string;
  /** The share of a step by which each trial lowers the online threshold. */
  alpha: number;
  /** Whether a trial of the outcome test is a task, and not a call. */
  grouped: boolean;
  /** Whether the score test sees only a task's first call. Before version 3, it did so with `grouped`. */
  firstCalls?: boolean;
  /** Since version 3. If the gate has no world, the score test treats a `session` as a task. */
  hasWorld?: boolean;
  /** Since version 3: whether `healthyRate` is a share of only the certified trials. */
  ofCertified?: boolean;
  promised?: Promised;
  test: ScoreTest;
  /** The highest rate of reported harm that the outcome test accepts. */
  healthyRate: number;
  /** What one report of harm adds to the online threshold. */
  step: number;
}

export interface GateState {
  enforcement: EnforcementMode;
  doerEnforcement: Map<string, EnforcementMode>;
  /** For each latched monitor: how far the online threshold is above the calibrated one. */
  latched: Map<string, number>;
  /** By doer: how many tasks have a label. */
  labels: Map<string, number>;
  /** The same for all doers together, who may share a task. */
  pooledLabels: number;
  /** The halts that affect this gate. */
  halts: Halt[];
}

/** Identifies the doer and drift monitor whose state a decision depends on. */
export interface Subject {
  doer: string;
  watch?: string;
  /** For a doer with no monitor: whether every doer's labels count towards readiness. */
  pooled: boolean;
}

/** The part of a gate's state that affects one decision. */
export interface Live {
  enforcement: EnforcementMode;
  latched: boolean;
  raisedBy: number;
  labels: number;
  halt?: Halt;
}

export const DEFAULT_LIVE: Live = { enforcement: "enforce", latched: false, raisedBy: 0, labels: 0 };

export function labelsFor({ labels, pooledLabels }: GateState, { doer, pooled }: Subject): number {
  return pooled ? pooledLabels : (labels.get(doer) ?? 0);
}

export function modeOf(modes: Pick<GateState, "enforcement" | "doerEnforcement">, doer: string): EnforcementMode {
  return modes.doerEnforcement.get(doer) ?? modes.enforcement;
}

export function liveFor(state: GateState, subject: Subject): Live {
  const raisedBy = subject.watch === undefined ? undefined : state.latched.get(subject.watch);
  return {
    enforcement: modeOf(state, subject.doer),
    latched: raisedBy !== undefined,
    raisedBy: raisedBy ?? 0,
    labels: subject.watch === undefined ? labelsFor(state, subject) : 0,
    halt: haltOf(state.halts, subject.doer),
  };
}

export function sameLive(a: Live, b: Live): boolean {
  const sameHalt = a.halt?.at === b.halt?.at && a.halt?.by === b.halt?.by;
  const sameDrift = a.latched === b.latched && a.raisedBy === b.raisedBy;
  return a.enforcement === b.enforcement && sameDrift && a.labels === b.labels && sameHalt;
}

/**
 * What later requests need to know about a decision. It could reveal a redacted value, so it is stored outside the
 * chain and never shown.
 */
export interface Memo {
  /** Set if a person may approve the decision. */
  call?: Call;
  lookup?: Lookup;
  /** Set if the decision named a probe. The second stage counts as a scoring under this context too. */
  contextDigest?: string;
  /** The amounts that a pass reserved from budgets. */
  counted?: ReservedAmount[];
  /** The attempts that the decision used. */
  tried?: ReservedAmount[];
  /** The approval that a pass spent. */
  spent?: string;
  /** The marks that the decision leaves. */
  marks?: Mark[];
}

export type EntryTexts = Pick<StoredEntry, "head" | "body"> & { memo?: Memo };

export interface Draft extends Subject, EntryTexts {
  /** The decision's nonce, which identifies a resent write. */
  nonce: string;
  assumed: Live;
  /** The marks that the decision assumed to be absent. */
  unmarked: string[];
  /** Sent only once the shard has asked for it. */
  spec?: MonitorSpec;
  count?: Count;
  /** If the shard has no slice for `count`, it should ask for one. The rest of the batch then waits too. */
  mayWait?: boolean;
}

/** Nothing was written. `live` is what the decision should have assumed. */
export interface Correction {
  live: Live;
  needsSpec: boolean;
  miscount?: Miscount;
  /** True if the only problem is that the shard has no slice for the count. */
  needsSlice?: boolean;
  /** The marks in `unmarked` that do exist. */
  marked: string[];
}

/** The entry's seq, or a correction. With `staleMs`, it includes the age of the state that the shard confirmed. */
export type Receipt = number | { seq: number; ageMs: number; marks: MarkPage } | Correction;

/** Decisions that have already been answered. They are written whatever the gate's state is now. */
export interface Batch {
  id: string;
  entries: EntryTexts[];
  subjects: Subject[];
}

/** `lives` has one state for each subject. Null means that the next check must write before replying. */
export interface BatchReceipt {
  lives: (Live | null)[];
  ageMs: number;
  marks: MarkPage;
}

export type HeadRow = Omit<StoredEntry, "body">;

/** A labelled decision that may share its task with others. */
export interface LabelledPoint {
  seq: number;
  doer: string;
  task: string;
}

/** A decision of a sampled call that was made under a bound. */
export interface SampledCall {
  shard: string;
  seq: number;
  watch: string;
  doer: string;
  task: string;
  call: string;
  /** When the call was made. */
  at: number;
  certified: number | undefined;
  /** Whether it passed as read-only or by a contract, which no bound covers. */
  exempt: boolean;
}

/** A label, with the seq of its decision (`of`) and of its own entry. */
export interface PlacedLabel {
  of: number;
  entry: number;
  label: Label;
}

export interface SyncRequest extends Place {
  askedAt: number;
  /** The last entry that the shard knows to have arrived. `entries` follow it. */
  base: Link;
  entries: HeadRow[];
  specs: MonitorSpec[];
  /** Labelled decisions whose label entries are too old to name their task. */
  labelled: LabelledPoint[];
  marks: Mark[];
  marksSeen?: MarkCursor;
  bytes: number;
  retentionDays: number;
  review?: Review;
  /** True if the gate object may buffer these entries. The shard resends them until they are counted. */
  mayHold: boolean;
}

export interface SyncReply {
  state: GateState;
  /** False if the entries must be sent again. */
  accepted: boolean;
  /** With `accepted` false: the entries are buffered. Reads include them, but they are not stored yet. */
  held?: boolean;
  missingSpecs?: string[];
  marks: MarkPage;
}

/** The oldest halt that stops this doer. A check's doer is masked if its name looks like a secret. */
function haltOf(halts: readonly Halt[], doer: string): Halt | undefined {
  return halts.find((halt) => halt.doer === undefined || halt.doer === doer || maskId(halt.doer) === doer);
}
