import { copyOf } from "../../core/decide/copies.ts";
import type { ScoreGate } from "../../core/gate/types.ts";
import type { Action } from "../../core/gate/values.ts";

export interface Reads {
  /** By `features`. */
  action: Set<PropertyKey>;
  /** By `features`, a rule, the stake or the weight. */
  context: Set<PropertyKey>;
}

function watched<Value>(value: Value, read: Set<PropertyKey>): Value {
  if (typeof value !== "object" || value === null) return value;
  return new Proxy(copyOf(value), {
    get(target, name) {
      read.add(name);
      return Reflect.get(target, name);
    },
  });
}

/** Runs a learned gate's code on one row, to see which fields it goes by. */
export async function readsOf(gate: ScoreGate, action: Action, context: unknown): Promise<Reads> {
  const reads: Reads = { action: new Set(), context: new Set() };
  const { validator, rules, stake, weight } = gate;
  const parsed = gate.context?.safeParse(copyOf(context)).data ?? context;
  const parts = [
    (seen: unknown) => validator.kind === "learned" && validator.features(watched(action, reads.action), seen),
    ...[...rules.map(({ fires }) => fires), stake].map((part) => (seen: unknown) => part?.(copyOf(action), seen, {})),
    (seen: unknown) => weight?.(seen),
  ];
  for (const part of parts) {
    try {
      await part(watched(parsed, reads.context));
    } catch {
      // Calibration meets the same failure, and reports it.
    }
  }
  return reads;
}
