import { emptyOrNaN, get, offset, set } from "./doubles";
import { firstOperand, INSTRUCTION_BYTES, lengthOf, Op, opOf, scaleOf, secondOperand, signalOf } from "./program";

// Signals are screened for NaN on the way in, so the cheap minimum is safe. The element-wise loops run on pairs:
// each trace on the stack is padded to an even length.
function lesser(a: f64, b: f64): f64 {
  return f64x2.extract_lane(f64x2.pmin(f64x2.splat(a), f64x2.splat(b)), 0);
}

function negate(values: usize, steps: i32): void {
  for (let at = values, end = offset(values, steps); at < end; at += 16) v128.store(at, f64x2.neg(v128.load(at)));
}

function combine(into: usize, other: usize, steps: i32, both: bool): void {
  for (let at: usize = 0, end = offset(0, steps); at < end; at += 16) {
    const a = v128.load(into + at);
    const b = v128.load(other + at);
    v128.store(into + at, both ? f64x2.pmin(a, b) : f64x2.pmax(a, b));
  }
}

function shiftLeft(values: usize, steps: i32, by: i32, fill: f64): void {
  memory.copy(values, offset(values, by), offset(0, steps - by));
  for (let step = steps - by; step < steps; step++) set(values, step, fill);
}

/**
 * The minimum over steps t+from to t+to, in place, in two passes whatever the window (van Herk, Gil and Werman):
 * cut into blocks as wide as the window, each window is a suffix of one block and a prefix of the next.
 */
function always(values: usize, steps: i32, from: i32, to: i32): void {
  const width = to - from + 1;
  for (let start = 0; start < steps; start += width) {
    const end = min(start + width, steps);
    let suffix: f64 = Infinity;
    for (let step = end - 1; step >= start; step--) {
      suffix = lesser(suffix, get(values, step));
      set(values, step, suffix);
    }
    let prefix: f64 = Infinity;
    for (let step = start + 1; step < end; step++) {
      if (step + width <= steps) prefix = lesser(prefix, get(values, step + width - 1));
      set(values, step, lesser(get(values, step), prefix));
    }
  }
  shiftLeft(values, steps, from, Infinity);
}

function eventually(values: usize, steps: i32, from: i32, to: i32): void {
  negate(values, steps);
  always(values, steps, from, to);
  negate(values, steps);
}

/**
 * A bounded `until` is the minimum of three values: the unbounded `until` at t+from, the best `goal` in the window, and
 * the worst `hold` before the window.
 */
function until(hold: usize, goal: usize, spare: usize, steps: i32, from: i32, to: i32): void {
  let later: f64 = -Infinity;
  for (let step = steps - 1; step >= 0; step--) {
    later = -lesser(-get(goal, step), -lesser(get(hold, step), later));
    set(spare, step, later);
  }
  shiftLeft(spare, steps, from, -Infinity);
  eventually(goal, steps, from, to);
  combine(goal, spare, steps, true);
  if (from === 0) {
    memory.copy(hold, goal, offset(0, steps));
    return;
  }
  always(hold, steps, 0, from - 1);
  combine(hold, goal, steps, true);
}

function loadAtom(instruction: usize, signal: usize, into: usize, steps: i32): void {
  const limit = f64x2.splat(firstOperand(instruction));
  const scale = f64x2.splat(scaleOf(instruction));
  const atMost = opOf(instruction) === Op.AtMost;
  for (let at: usize = 0, end = offset(0, steps); at < end; at += 16) {
    const pair = v128.load(signal + at);
    v128.store(into + at, f64x2.div(atMost ? f64x2.sub(limit, pair) : f64x2.sub(pair, limit), scale));
  }
}

/**
 * Leaves a formula's robustness at each step at the foot of `stack`.
 * False if a signal is empty, holds a NaN or differs in length from the others.
 */
export function trace(formula: usize, signals: usize, stack: usize): bool {
  const steps = lengthOf(formula + INSTRUCTION_BYTES, signals);
  const stride = offset(0, (steps + 1) & ~1);
  const last = formula + <usize>firstOperand(formula) * INSTRUCTION_BYTES;
  let top = stack - stride;
  for (let at = formula + INSTRUCTION_BYTES; at <= last; at += INSTRUCTION_BYTES) {
    const op = opOf(at);
    if (op === Op.AtMost || op === Op.AtLeast) {
      if (lengthOf(at, signals) !== steps || emptyOrNaN(signalOf(at, signals), steps)) return false;
      top += stride;
      loadAtom(at, signalOf(at, signals), top, steps);
    } else if (op === Op.Not) {
      negate(top, steps);
    } else if (op === Op.And || op === Op.Or) {
      top -= stride;
      combine(top, top + stride, steps, op === Op.And);
    } else {
      const from = <i32>min(firstOperand(at), <f64>steps);
      const to = <i32>min(secondOperand(at), <f64>steps);
      if (op === Op.Always) always(top, steps, from, to);
      else if (op === Op.Eventually) eventually(top, steps, from, to);
      else {
        top -= stride;
        until(top, top + stride, top + 2 * stride, steps, from, to);
      }
    }
  }
  return true;
}
