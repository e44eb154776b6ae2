import { readSignal } from "./decide/signals.ts";
import { MargingateError } from "./errors.ts";
import { stl } from "./gate/constraints.ts";
import type { Formula } from "./gate/formula.ts";
import type { Signal } from "./gate/values.ts";
import { compileSpec } from "./kernel/program.ts";
import { traceFormula } from "./kernel/scoring.ts";

/** A formula's robustness at each step. Windows are cut off at the end of the signals. */
export function robustness<Key extends string>(formula: Formula<Key>, signals: Record<NoInfer<Key>, Signal>): number[] {
  const program = compileSpec([stl("formula", formula)]);
  const keys = program.slots as Key[];
  const values = keys.map((key) => readSignal(signals[key], key));
  const steps = Math.max(...values.map((signal) => (typeof signal === "number" ? 1 : signal.length)));
  const trace = traceFormula(program, values, steps);
  if (trace) return trace;
  throw new MargingateError(
    "InvalidArgument",
    `the signals (${keys.join(", ")}) must have the same length and contain no NaN`,
  );
}
