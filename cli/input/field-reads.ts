import { copyOf } from "../../core/decide/copies.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";
import { NOTHING_RECORDED, watchReads } from "../../core/reads/watch.ts";
import { scorerOf } from "../../core/scorers/index.ts";

/** Runs a learned gate's features, rules, stake and weight on one row, to see which fields of the context they go by. */
export async function contextReads(gate: ScoreGate, action: Action, context: unknown): Promise<Set<string>> {
  const reads = new Set<string>();
  const { rules, stake, weight } = gate;
  const parsed = gate.context?.safeParse(copyOf(context)).data ?? context;
  const parts = [
    scorerOf(gate).features?.(gate),
    ...rules.map(({ fires }) => fires),
    stake,
    (_: Action, seen: unknown) => weight?.(seen),
  ];
  const report = (path: string) => reads.add(path.slice("context.".length));
  for (const part of parts) {
    try {
      await part?.(copyOf(action), watchReads(copyOf(parsed), NOTHING_RECORDED, "context", report), {});
    } catch {
      // Calibration meets the same failure, and reports it.
    }
  }
  reads.delete("");
  return reads;
}
