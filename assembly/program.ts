import { get } from "./doubles";

// A spec is a list of instructions: operation and signal slot as words, then two operands and a scale as doubles.
// core/kernel/program.ts writes them.
export const INSTRUCTION_BYTES: usize = 32;

export enum Op {
  Upper,
  Lower,
  Envelope,
  /** Its first operand counts the postfix instructions that follow. */
  Formula,
  AtMost,
  AtLeast,
  Not,
  And,
  Or,
  Always,
  Eventually,
  Until,
}

export function opOf(instruction: usize): Op {
  return load<i32>(instruction);
}

export function firstOperand(instruction: usize): f64 {
  return get(instruction, 1);
}

export function secondOperand(instruction: usize): f64 {
  return get(instruction, 2);
}

export function scaleOf(instruction: usize): f64 {
  return get(instruction, 3);
}

// `signals` is one prediction's table of (address, length) pairs, by slot.
export function signalOf(instruction: usize, signals: usize): usize {
  return load<u32>(signals + ((<usize>load<u32>(instruction, 4)) << 3));
}

export function lengthOf(instruction: usize, signals: usize): i32 {
  return load<i32>(signals + ((<usize>load<u32>(instruction, 4)) << 3), 4);
}
