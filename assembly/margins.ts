import { extremes, get, greatest, least, offset, set } from "./doubles";
import { firstOperand, INSTRUCTION_BYTES, lengthOf, Op, opOf, scaleOf, secondOperand, signalOf } from "./program";
import { rank } from "./rank";
import { trace } from "./temporal";

function boundMargin(instruction: usize, signals: usize): f64 {
  const signal = signalOf(instruction, signals);
  const length = lengthOf(instruction, signals);
  const low = firstOperand(instruction);
  const high = secondOperand(instruction);
  const scale = scaleOf(instruction);
  const op = opOf(instruction);
  // Inlining gives each side a loop of its own, with the other side's work left out.
  if (op === Op.Upper) return (high - greatest(inline.always(extremes(signal, length, false, true)))) / scale;
  if (op === Op.Lower) return (least(inline.always(extremes(signal, length, true, false))) - low) / scale;
  const range = extremes(signal, length);
  return min(least(range) - low, high - greatest(range)) / scale;
}

/** Writes each prediction's lowest margin, and the position of the constraint that gave that margin or read a NaN. */
export function batchMargins(
  program: usize,
  programEnd: usize,
  signals: usize,
  slots: i32,
  predictions: i32,
  stack: usize,
  margins: usize,
  bindings: usize,
): void {
  for (let prediction = 0; prediction < predictions; prediction++) {
    const own = signals + ((<usize>(prediction * slots)) << 3);
    let worst = f64x2.splat(Infinity);
    let binding = 0;
    for (let at = program, constraint = 0; at < programEnd; at += INSTRUCTION_BYTES, constraint++) {
      let margin: f64;
      if (opOf(at) === Op.Formula) {
        margin = trace(at, own, stack) ? get(stack, 0) : NaN;
        at += <usize>firstOperand(at) * INSTRUCTION_BYTES;
      } else {
        margin = inline.always(boundMargin(at, own));
      }
      if (isNaN(margin)) {
        worst = f64x2.splat(margin);
        binding = constraint;
        break;
      }
      // The CPU cannot predict which constraint has the lowest margin, so this avoids a branch.
      binding = select<i32>(constraint, binding, margin < least(worst));
      worst = f64x2.pmin(worst, f64x2.splat(margin));
    }
    set(margins, prediction, least(worst));
    store<i32>(offset(bindings, prediction), binding);
  }
}

/** A whole check in one call: `batchMargins` for all but the first `known` cells, then `rank`. */
export function scoreBatch(
  program: usize,
  programEnd: usize,
  signals: usize,
  slots: i32,
  stack: usize,
  margins: usize,
  bindings: usize,
  known: i32,
  rows: i32,
  columns: i32,
  ordinary: i32,
  eligible: i32,
  lambda: f64,
  scores: usize,
  ceilings: usize,
): i32 {
  batchMargins(
    program,
    programEnd,
    signals,
    slots,
    rows * columns - known,
    stack,
    offset(margins, known),
    offset(bindings, known),
  );
  return rank(margins, rows, columns, ordinary, eligible, lambda, scores, ceilings);
}
