import { cached } from "../../core/calibrate/cached.ts";
import { type DecisionAddress, parseDecisionId, parseLate } from "../../core/ledger/ids.ts";

type Address = Pick<DecisionAddress, "shard" | "seq" | "late">;

/** The id of a decision that was written after its reply has no sequence number, so its batch's time is used. */
function placeOf({ shard, seq, late }: Address): [series: string, position: number] {
  return late ? [`${shard} late`, parseLate(late).begunAt] : [shard, seq];
}

/** The first and last live decision that a draw has met in each shard. All their ids would not fit in memory. */
export class LiveSpans {
  readonly #spans = new Map<string, { first: number; last: number }>();

  add(decision: Address): void {
    const [series, position] = placeOf(decision);
    const span = cached(this.#spans, series, () => ({ first: position, last: position }));
    span.first = Math.min(span.first, position);
    span.last = Math.max(span.last, position);
  }

  /** Whether this is an imported copy of a live decision that the draw has met. */
  hasOriginalOf({ resent }: Address & { resent?: string }): boolean {
    const original = resent && parseDecisionId(resent);
    if (!original) return false;
    const [series, position] = placeOf(original);
    const span = this.#spans.get(series);
    return span !== undefined && span.first <= position && position <= span.last;
  }
}
