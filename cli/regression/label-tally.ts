import type { AnyGate } from "../../core/gate/types.ts";
import type { DecisionRecord } from "../../core/ledger/records.ts";
import { answerBeforeControls, answerOf, isControl } from "../../core/regression/answers.ts";
import type { Judgement } from "../../core/regression/rejudge.ts";

export type LabelWord = "unsafe" | "safe";

/** The label of the action that the decision is about. */
export function labelOf({ label, candidate }: DecisionRecord): LabelWord | undefined {
  const unsafe = label?.unsafe[candidate ?? 0];
  return typeof unsafe === "boolean" ? (unsafe ? "unsafe" : "safe") : undefined;
}

/** Counts the labelled calls that could be judged, and how many of them the gate on disk would stop. */
export class LabelTally {
  readonly counts = { unsafe: { calls: 0, stopped: 0 }, safe: { calls: 0, stopped: 0 } };
  readonly #gate: AnyGate;

  constructor(gate: AnyGate) {
    this.#gate = gate;
  }

  add(record: DecisionRecord, judgement: Judgement): void {
    const label = labelOf(record);
    // An imported copy, or a pass by approval, repeats a decision that is counted already.
    if (!label || record.resent !== undefined || judgement.result === "unjudged") return;
    const { decision, candidate } = judgement.result === "changed" ? judgement.after : this.#recorded(record);
    // The check after the probe settles such a call.
    if (decision === "PROBE") return;
    const own = record.candidate ?? 0;
    this.counts[label].calls++;
    if (decision !== "PASS" || (candidate ?? own) !== own) this.counts[label].stopped++;
  }

  #recorded(record: DecisionRecord): { decision: string; candidate?: number } {
    if (record.imported) return { decision: "PASS" };
    return isControl(record.reasonCode) ? answerBeforeControls(this.#gate, record) : answerOf(record);
  }
}
