import type { MarginGate } from "../gate/types.ts";
import type { Action, Hypothesis, Signal } from "../gate/values.ts";
import { isRecord } from "../json.ts";
import type { Slot } from "../kernel/program.ts";
import type { GridReader } from "../kernel/score-grid.ts";
import type { Run } from "./run.ts";
import { readSignal, strictView } from "./signals.ts";

type Prediction = Record<string, unknown>;

/** Checks a model's predictions as the kernel asks for their signals. */
export class PredictionReader implements GridReader<Prediction> {
  private readonly gate: MarginGate;
  private readonly rows: unknown[][];
  private readonly actions: Action[];
  private readonly hypotheses: Hypothesis[];
  private readonly run: Run;

  constructor(gate: MarginGate, rows: unknown[][], actions: Action[], hypotheses: Hypothesis[], run: Run) {
    this.gate = gate;
    this.rows = rows;
    this.actions = actions;
    this.hypotheses = hypotheses;
    this.run = run;
  }

  cell(row: number, column: number): Prediction {
    const prediction = (this.rows[row] as unknown[])[column];
    if (isRecord(prediction)) return prediction;
    throw new TypeError(`the prediction for "${this.actions[row]?.name}" is not an object`);
  }

  signal(prediction: Prediction, slot: Slot, row: number, column: number): Signal {
    if (typeof slot === "string") return readSignal(prediction[slot], slot);
    return slot.measure(strictView(prediction), {
      action: this.actions[row] as Action,
      hypothesis: this.hypotheses[column] as Hypothesis,
      context: this.run.context,
    });
  }

  /** The kernel truncates windows at the end of a trajectory, so without this check a short simulation would pass. */
  checkLengths(bySlot: number[]): void {
    const { spec, program } = this.gate;
    for (const constraint of spec) {
      if (constraint.kind !== "formula") continue;
      const lengths = constraint.keys.map((key) => bySlot[program.slots.indexOf(key)] as number);
      const shortest = Math.min(...lengths);
      if (shortest < Math.max(...lengths))
        throw new RangeError(
          `"${constraint.name}" reads trajectories of different lengths. Predict the same number of steps for each key`,
        );
      if (shortest < constraint.steps) {
        throw new RangeError(
          `"${constraint.name}" needs ${constraint.steps} steps, and the trajectory has ${shortest}. Predict more steps, or shorten the window`,
        );
      }
    }
  }
}
