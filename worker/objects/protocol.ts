import type { Call, Lookup } from "../../core/calls/call.ts";
import type { Mark, MarkCursor, MarkPage } from "../../core/calls/marks.ts";
import type { Halt } from "../../core/controls/halts.ts";
import type { EnforcementMode } from "../../core/decide/types.ts";
import type { LatchedGate } from "../../core/drift/alarm.ts";
import type { Promised } from "../../core/drift/harm.ts";
import type { ScoreTest } from "../../core/drift/score-test.ts";
import type { Label, Link, StoredEntry } from "../../core/ledger/entries.ts";
import { maskId } from "../../core/ledger/secrets.ts";
import type { Count, Debit, Miscount } from "./slices.ts";

// What passes between worker, shard and gate object.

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

/** Such a gate decides without its shard, so each isolate copies the marks. This is how far it has. */
export interface Sender extends ShardSettings {
  marksSeen?: MarkCursor;
}

export const SPEC_VERSION = 3;

/** All that the gate object needs to monitor one stratum of one artefact. */
export interface WatchSpec {
  /** Absent for 1. A spec gives way to one of a higher version. */
  version?: number;
  /** From version 2: the gate just after a latch. JSON may have made the threshold text. */
  onLatch?: Omit<LatchedGate, "threshold"> & { threshold: number | string };
  key: string;
  artefact: string;
  stratum: string;
  /** The share of a step that each trial wears off the online threshold. */
  alpha: number;
  /** Whether a trial of the outcome test is a task, and not a call. */
  grouped: boolean;
  /** Whether the score test sees only a task's first call. Before version 3, it did so with `grouped`. */
  firstCalls?: boolean;
  /** From version 3. Without one, the score test takes a `session` for a task. */
  hasWorld?: boolean;
  /** From version 3: whether `healthyRate` is a share of the certified trials alone, and what samples are held to. */
  ofCertified?: boolean;
  promised?: Promised;
  test: ScoreTest;
  /** The rate of reported harm that the outcome test holds the gate to. */
  healthyRate: number;
  /** What one report of harm adds to the online threshold. */
  step: number;
}

export interface GateState {
  enforcement: EnforcementMode;
  doerEnforcement: Map<string, EnforcementMode>;
  /** By watch: how far the online threshold stands above the calibrated one. */
  latched: Map<string, number>;
  /** By doer: how many tasks have a label. */
  labels: Map<string, number>;
  /** The same for all doers together, who may share a task. */
  pooledLabels: number;
  /** Those that reach this gate. */
  halts: Halt[];
}

/** Whose state a decision depends on. */
export interface Subject {
  doer: string;
  watch?: string;
  /** Without a watch: whether every doer's labels count towards readiness. */
  pooled: boolean;
}

/** The part of a gate's state that bears on one decision. */
export interface Live {
  enforcement: EnforcementMode;
  latched: boolean;
  raisedBy: number;
  labels: number;
  halt?: Halt;
}

export const AT_REST: Live = { enforcement: "enforce", latched: false, raisedBy: 0, labels: 0 };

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

/** What later requests need of a decision. It could give away a redacted value, so it is outside the chain and never shown. */
export interface Memo {
  /** For a decision that a person may approve. */
  call?: Call;
  lookup?: Lookup;
  /** Of a decision that named a probe. Its second stage is a roll under this context too. */
  contextDigest?: string;
  /** What a pass took from the budgets. */
  counted?: Debit[];
  /** The attempts that it used. */
  tried?: Debit[];
  /** The approval that a pass spent. */
  spent?: string;
  /** Those that the decision leaves. */
  marks?: Mark[];
}

export type EntryTexts = Pick<StoredEntry, "head" | "body"> & { memo?: Memo };

export interface Draft extends Subject, EntryTexts {
  /** The decision's, by which a write that is sent again is known. */
  nonce: string;
  assumed: Live;
  /** The marks that it took to be absent. */
  unmarked: string[];
  /** Sent only once the shard has asked for it. */
  spec?: WatchSpec;
  count?: Count;
  /** If the shard holds no slice for `count`, it is to ask for one. The rest of the write then waits too. */
  mayWait?: boolean;
}

/** Nothing was written. `live` is what the decision should have assumed. */
export interface Correction {
  live: Live;
  needsSpec: boolean;
  miscount?: Miscount;
  /** Nothing else is amiss, but the shard holds no slice for its count. */
  needsSlice?: boolean;
  /** Those of `unmarked` that are there. */
  marked: string[];
}

/** The entry's place. With `staleMs`, it comes with the age of the state that the decision was held against. */
export type Receipt = number | { seq: number; ageMs: number; marks: MarkPage } | Correction;

/** Decisions that have been answered already. They are written whatever the gate's state is by now. */
export interface Batch {
  id: string;
  entries: EntryTexts[];
  subjects: Subject[];
}

/** By subject; null where the next check must write first. */
export interface BatchReceipt {
  lives: (Live | null)[];
  ageMs: number;
  marks: MarkPage;
}

export type HeadRow = Omit<StoredEntry, "body">;

/** A labelled decision point that may share its task with others. */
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

/** A decision's label, and the places of both in their shard. */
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
  specs: WatchSpec[];
  /** Points whose label entries, being older, do not name their task. */
  labelled: LabelledPoint[];
  marks: Mark[];
  marksSeen?: MarkCursor;
  bytes: number;
  retentionDays: number;
  review?: Review;
  /** The shard can wait for these entries to be counted, and will send them until they are. */
  mayHold: boolean;
}

export interface SyncReply {
  state: GateState;
  /** False if the entries must be sent again. */
  accepted: boolean;
  /** With `accepted` false: the entries show in every reading, but are not stored yet. */
  held?: boolean;
  missingSpecs?: string[];
  marks: MarkPage;
}

/** Of one gate's halts, the oldest that stops this doer. A check's doer is masked if its name looks like a secret. */
function haltOf(halts: readonly Halt[], doer: string): Halt | undefined {
  return halts.find((halt) => halt.doer === undefined || halt.doer === doer || maskId(halt.doer) === doer);
}
