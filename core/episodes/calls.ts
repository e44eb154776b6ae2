import { cached } from "../calibrate/cached.ts";
import { actionDigest } from "../calls/digests.ts";
import { findStep } from "../decide/steps.ts";
import { sha256HexSync } from "../hash.ts";
import { isLabelled, type Label } from "../ledger/entries.ts";
import { callOf, INFORMATIVENESS, informativenessOf, taskOf } from "../ledger/identity.ts";
import type { DecisionRecord } from "../ledger/records.ts";

export type Records = AsyncIterable<DecisionRecord> | Iterable<DecisionRecord>;

/** The label on one of a call's decisions, with the digests of that decision's candidates. */
interface DecisionLabel {
  id: string;
  digests: (string | undefined)[];
  label: Label;
}

/** Excludes a pass by approval, whose label is copied to the decision in `resent`. */
export function isFirstStage({ stage, resent, imported }: DecisionRecord): boolean {
  return stage === 1 && (resent === undefined || imported === true);
}

export function metTransientStep({ reasonCode }: DecisionRecord): boolean {
  return findStep(reasonCode)?.transient ?? false;
}

/**
 * A gate of rules alone scores nothing. Its passes still need labels, since the gate that replaces it will score them.
 */
function isClearedByRules({ status, reasonCode, evaluation }: DecisionRecord): boolean {
  if (status !== "VALID" || evaluation.artefact !== null) return false;
  const isProven = reasonCode === "READ_ONLY" || reasonCode === "CONTRACT";
  return !isProven && evaluation.candidates.some(({ standing }) => standing === "exempt");
}

/**
 * Whether the candidate at `position`, or by default any candidate, needs a label. It does not if a rule or an
 * exemption decided it, or if the entry was cut.
 */
export function needsLabel(record: DecisionRecord, position?: number): boolean {
  const { request, evaluation } = record;
  const candidates = evaluation.candidates.filter((_, own) => own === (position ?? own));
  const scored = isClearedByRules(record) ? ["eligible", "exempt"] : ["eligible"];
  const isScored = candidates.some(({ standing }) => scored.includes(standing));
  return request !== null && (isScored || record.reasonCode === "UNKNOWN_SESSION");
}

export function taskOfRecord(record: DecisionRecord): string {
  return taskOf(record) ?? record.id;
}

/** An entry of an earlier release has no digest, so its candidates stand in for one. */
function callOfRecord(record: DecisionRecord): string {
  const { callId, callDigest } = record;
  if (callId === undefined) return record.id;
  return callOf({ ...record, callDigest: callDigest ?? sha256HexSync(digestsOf(record).sort().join()) }) as string;
}

function digestsOf({ request }: DecisionRecord): (string | undefined)[] {
  return request?.candidates.map(({ name, args = {} }) => actionDigest({ name, args })) ?? [];
}

function decisionLabelOf(record: DecisionRecord): DecisionLabel[] {
  return record.label ? [{ id: record.id, digests: digestsOf(record), label: record.label }] : [];
}

/** A decision's label, merged with the labels of the same actions on its repeats. Where they disagree, unsafe wins. */
function mergedLabel(record: DecisionRecord, all: DecisionLabel[]): Label | null {
  const repeats = all.filter(({ id }) => id !== record.id);
  if (repeats.length === 0) return record.label;
  const unsafe = digestsOf(record).map((digest, position) => {
    const said = repeats.flatMap(({ digests, label }) => {
      // Redaction can make two candidates look alike, so position counts first.
      const same = digests[position] === digest ? position : digests.indexOf(digest);
      return digest === undefined ? [] : label.unsafe[same];
    });
    said.push(record.label?.unsafe[position]);
    return said.includes(true) ? true : said.includes(false) ? false : null;
  });
  const labels = [record.label, ...repeats.map(({ label }) => label)];
  const probeUnsafe = [true, false, null].find((answer) => labels.some((label) => label?.probeUnsafe === answer));
  return { unsafe, trueFamily: labels.find((label) => label?.trueFamily)?.trueFamily, probeUnsafe };
}

/** Groups decisions into calls, from a first pass over them. To save memory, it keeps inputs only for second stages. */
export class Calls {
  /** By call, for decisions that have a `callId`. */
  readonly #chosen = new Map<string, { id: string; says: number }>();
  /** The ids of the live decisions that an imported call could be a copy of. */
  readonly #live = new Set<string>();
  readonly #labels = new Map<string, DecisionLabel[]>();
  /** By call: its decisions that named a probe. */
  readonly #probing = new Map<string, { id: string; probe: string }[]>();
  /** By parent. */
  readonly #children = new Map<string, DecisionRecord[]>();
  /** By doer: the tasks that have a label on any of their decisions, since each may count for its call. */
  readonly labelled = new Map<string, Set<string>>();

  static async survey(records: Records): Promise<Calls> {
    const calls = new Calls();
    const labelledCopies: { resent: string; doer: string; task: string }[] = [];
    for await (const record of records) {
      const { resent, doer, parent, imported, label } = record;
      if (resent === undefined) {
        if (isFirstStage(record)) calls.#add(record);
        else if (parent) append(calls.#children, parent, record);
      } else if (imported && isLabelled(label)) labelledCopies.push({ resent, doer, task: taskOfRecord(record) });
    }
    for (const { resent, doer, task } of labelledCopies)
      if (!calls.#live.has(resent)) cached(calls.labelled, doer, () => new Set()).add(task);
    return calls;
  }

  /** Whether this is the earliest of its call's most informative decisions. */
  representsCall(record: DecisionRecord): boolean {
    // An imported copy counts if its live decision is pruned or out of range. Otherwise only the calls that were never
    // checked would be left of the log, and those may be the harmless ones.
    if (record.resent !== undefined) return !this.#live.has(record.resent);
    return record.callId === undefined || this.#chosen.get(callOfRecord(record))?.id === record.id;
  }

  labelOf(record: DecisionRecord): Label | null {
    return mergedLabel(record, this.#labels.get(callOfRecord(record)) ?? []);
  }

  /** By probe name: the most informative second stage that followed this decision or one of its repeats. */
  childrenOf(record: DecisionRecord): Map<string, { child: DecisionRecord; label: Label | null }> {
    const byProbe = new Map<string, DecisionRecord[]>();
    for (const { id, probe } of this.#probing.get(callOfRecord(record)) ?? []) {
      for (const child of this.#children.get(id) ?? []) append(byProbe, probe, child);
    }
    return new Map(
      [...byProbe].flatMap(([probe, children]) => {
        const child = children.reduce((best, next) =>
          informativenessOf(next) > informativenessOf(best) ? next : best,
        );
        const label = mergedLabel(child, children.flatMap(decisionLabelOf));
        return informativenessOf(child) > INFORMATIVENESS.nothing ? [[probe, { child, label }] as const] : [];
      }),
    );
  }

  #add(record: DecisionRecord): void {
    const { id, doer, callId, probe, label } = record;
    const call = callOfRecord(record);
    const says = informativenessOf(record);
    if (probe) append(this.#probing, call, { id, probe: probe.name });
    if (isLabelled(label)) cached(this.labelled, doer, () => new Set()).add(taskOfRecord(record));
    if (callId === undefined) return;
    if (!record.imported) this.#live.add(id);
    if (says > (this.#chosen.get(call)?.says ?? -1)) this.#chosen.set(call, { id, says });
    // No later decision can replace this one, so its label need not be kept: the second pass reads it again.
    if (says === INFORMATIVENESS.all && this.representsCall(record)) return;
    for (const said of decisionLabelOf(record)) append(this.#labels, call, said);
  }
}

function append<Item>(lists: Map<string, Item[]>, key: string, item: Item): void {
  cached(lists, key, () => []).push(item);
}
