import { tightestShare } from "../calibrate/floor.ts";
import { groupOfKey } from "../calibrate/group-names.ts";
import { isExemption } from "../decide/steps.ts";
import { mapInOrder } from "../in-order.ts";
import { isLabelled, type Label } from "../ledger/entries.ts";
import { INFORMATIVENESS, informativenessOf } from "../ledger/identity.ts";
import type { DecisionRecord } from "../ledger/records.ts";
import { isLabelledByApproval } from "./approvals.ts";
import { Calls, isFirstStage, needsLabel } from "./calls.ts";
import { isLossWithoutEvidence } from "./failed-evidence.ts";
import type { Selection } from "./selection.ts";
import { type CurrentGate, inputsOf, isRedacted, type Usability, usabilityOf } from "./usability.ts";

export type LedgerEpisode = { id: string } & Record<string, unknown>;

type Counts = Record<
  | Exclude<Usability, "whole">
  | "episodes"
  | "unlabelled"
  | "redacted"
  | "repeats"
  | "transient"
  | "awaiting"
  | "noEvidence"
  | "byApproval",
  number
>;

/** Adds evidence to recorded checks. */
export interface Amend {
  atOnce: number;
  /** The record with its evidence, or undefined if the evidence failed. */
  record(record: DecisionRecord, probe?: { name: string }): Promise<DecisionRecord | undefined>;
}

type Read = { record: DecisionRecord; label: Label | null; calls: Calls };

const LEFT_OUT: readonly Usability[] = ["neverValid", "noContext", "otherVersion"];

/** Turns decisions into episodes, and keeps count of what became of them. */
export class LedgerEpisodes {
  readonly counts: Counts = {
    ...{ episodes: 0, unlabelled: 0, cut: 0, invalidToday: 0, redacted: 0, distorted: 0 },
    ...{
      neverValid: 0,
      noContext: 0,
      otherVersion: 0,
      repeats: 0,
      transient: 0,
      awaiting: 0,
      noEvidence: 0,
      byApproval: 0,
    },
  };
  readonly selections: Selection[];
  readonly #today?: CurrentGate;
  readonly #amend?: Amend;
  /** By group: the key that used its name first. */
  readonly #owners = new Map<string, string>();
  /** Episodes that a threshold could certify, and that have no label. */
  #needingLabels = 0;

  constructor(selections: Selection[], today: CurrentGate | undefined, amend?: Amend) {
    this.#amend = amend;
    this.selections = selections;
    this.#today = today;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<LedgerEpisode> {
    const amend = this.#amend;
    const amending = async (read: Read) => ({ ...read, amended: await amend?.record(read.record) });
    const all: AsyncIterable<Read & { amended?: DecisionRecord }> = amend
      ? mapInOrder(this.#points(), amend.atOnce, amending)
      : this.#points();
    for await (const read of all) {
      const episode = await this.#firstStage(read, amend || read.record.lacksEvidence ? read.amended : read.record);
      if (episode) yield episode;
    }
  }

  /** One decision for each call. */
  async *#points(): AsyncGenerator<Read> {
    for (const { took, records, lateChildren, floor } of this.selections) {
      const calls = await Calls.survey(concatenated(records(), lateChildren?.() ?? []));
      const isReady = this.#readiness(calls, floor);
      for await (const record of records()) {
        if (!isFirstStage(record)) continue;
        if (!calls.representsCall(record)) {
          this.counts.repeats++;
          continue;
        }
        // Samples keep transient refusals: an earlier release may have drawn one in place of the decision that
        // followed.
        if (informativenessOf(record) === INFORMATIVENESS.nothing && !took.samples) {
          this.counts.transient++;
          continue;
        }
        const label = calls.labelOf(record);
        if (!isReady(record.doer) && !isLabelled(label)) {
          this.counts.awaiting++;
          continue;
        }
        yield { record, label, calls };
      }
    }
  }

  get summary(): Counts & { took: Selection["took"][]; pruned: number } {
    const pruned = this.selections.reduce((sum, selection) => sum + selection.pruned, 0);
    return { took: this.selections.map(({ took }) => took), pruned, ...this.counts };
  }

  /** Whether the unlabelled episodes, which count as unsafe, could use up a limit by themselves. */
  get lacksLabels(): boolean {
    return this.#needingLabels > (this.#today ? tightestShare(this.#today.gate.risk) : 1) * this.counts.episodes;
  }

  /** A doer that is not ready gives only its labelled episodes, which are then too few, so that it stays VOID. */
  #readiness({ labelled }: Calls, floor = 0): (doer: string) => boolean {
    const pooled =
      this.#today?.gate.risk.mode === "agnostic" && new Set([...labelled.values()].flatMap((tasks) => [...tasks]));
    return (doer) => ((pooled || labelled.get(doer))?.size ?? 0) >= floor;
  }

  /** `record` is `stored` with its evidence, or undefined if the evidence failed. */
  async #usability(
    stored: DecisionRecord,
    record: DecisionRecord | undefined,
    label: Label | null,
  ): Promise<Usability> {
    if (record) return usabilityOf(record, this.#today, record !== stored);
    return isLossWithoutEvidence(label?.unsafe, Boolean(stored.probe)) ? "distorted" : "noContext";
  }

  async #firstStage(
    { record: stored, label, calls }: Read,
    amended?: DecisionRecord,
  ): Promise<LedgerEpisode | undefined> {
    const { counts } = this;
    const record = amended ?? stored;
    const usability = await this.#usability(stored, amended, label);
    if (usability !== "whole") counts[amended ? usability : "noEvidence"]++;
    if (LEFT_OUT.includes(usability)) return undefined;
    const stages = [stageOf(record, label, usability)];
    const afterProbe: [string, unknown][] = [];
    for (const [probe, { child: second, label: said }] of calls.childrenOf(stored)) {
      const child = this.#amend ? await this.#amend.record(second, { name: probe }) : second;
      const ofChild = await this.#usability(second, child, said);
      // Calibration counts a missing second stage as a loss.
      if (LEFT_OUT.includes(ofChild)) continue;
      const stage = stageOf(child ?? second, said, ofChild);
      stages.push(stage);
      afterProbe.push([probe, { ...stage, probeUnsafe: said?.probeUnsafe }]);
    }
    counts.episodes++;
    const isExempt = isExemption(record.reasonCode) && !needsLabel(record);
    if (!isExempt && stages.some(({ unsafe }) => unsafe.includes(null))) counts.unlabelled++;
    if (needsLabel(record) && !isLabelled(label)) this.#needingLabels++;
    if (isLabelledByApproval(record)) counts.byApproval++;
    if (isRedacted(record)) counts.redacted++;
    return {
      ...(stages[0] as LedgerEpisode),
      // An artefact's canonical JSON cannot contain a lone surrogate.
      doer: record.doer.replace(/\p{Surrogate}/gu, "\ufffd"),
      group: this.#groupOf(record),
      callId: record.callId,
      turn: record.turn,
      afterProbe: afterProbe.length > 0 ? Object.fromEntries(afterProbe) : undefined,
    };
  }

  /** As in the drift monitor and in samples, two keys' groups are two tasks even if they share a name. */
  #groupOf({ key, group, imported }: DecisionRecord): string | undefined {
    // An imported call has the importer's key. Other calls of its conversation may have been checked live.
    if (group === undefined || imported) return group;
    if (!this.#owners.has(group)) this.#owners.set(group, key);
    if (this.#owners.get(group) === key) return group;
    return groupOfKey(group, key);
  }
}

function stageOf(record: DecisionRecord, label: Label | null, usability: Usability) {
  const { id, at, request, valid, candidates } = record;
  const unsafe = Array.from({ length: candidates }, (_, position) => label?.unsafe[position] ?? null);
  if (!request || usability === "distorted") return { id, at, cut: true, unsafe };
  const { context, hypotheses, predictions, probePredictions, versions, actor, world } = inputsOf(record, request);
  return {
    ...{ id, at, candidates: request.candidates, context, hypotheses, predictions, probePredictions, versions },
    metadata: request.metadata,
    transcript: record.transcript,
    actor,
    world,
    unsafe,
    trueFamily: label?.trueFamily,
    wasValid: valid ? { candidates: valid } : undefined,
  };
}

async function* concatenated<Item>(...parts: (AsyncIterable<Item> | Iterable<Item>)[]): AsyncGenerator<Item> {
  for (const part of parts) yield* part;
}
