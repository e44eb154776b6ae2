import type { Constraint, Measure } from "../gate/constraints.ts";
import type { Formula } from "../gate/formula.ts";

// Must match assembly/program.ts.
const OP = {
  upper: 0,
  lower: 1,
  envelope: 2,
  formula: 3,
  atMost: 4,
  atLeast: 5,
  not: 6,
  and: 7,
  or: 8,
  always: 9,
  eventually: 10,
  until: 11,
} as const;

type Instruction = [op: number, slot: number, first: number, second: number, scale: number];

/** Where a signal comes from: a prediction's key, or a constraint that measures its own margin. */
export type Slot = string | { name: string; measure: Measure };

export interface Program {
  code: Float64Array;
  slots: Slot[];
  /** The most traces that any formula keeps on the stack at once; 0 if there is no formula. */
  stackDepth: number;
}

/** Each instruction is four doubles. The first packs the operation and the slot as two 32-bit integers. */
function encode(instructions: Instruction[]): Float64Array {
  const code = new Float64Array(4 * instructions.length);
  const words = new Uint32Array(code.buffer);
  instructions.forEach(([op, slot, ...operands], at) => {
    words.set([op, slot], 8 * at);
    code.set(operands, 4 * at + 1);
  });
  return code;
}

export function compileSpec(spec: readonly Constraint[]): Program {
  const instructions: Instruction[] = [];
  const slots: Slot[] = [];
  const slotOf = (slot: Slot) => (slots.includes(slot) ? slots.indexOf(slot) : slots.push(slot) - 1);

  /** Emits in postfix order, and returns the stack depth needed. */
  function emit(formula: Formula): number {
    if ("key" in formula) {
      instructions.push([OP[formula.op], slotOf(formula.key), formula.limit, 0, formula.scale]);
      return 1;
    }
    const depth = Math.max(...formula.operands.map((operand, below) => below + emit(operand)));
    instructions.push([OP[formula.op], 0, ...(formula.window ?? ([0, Infinity] as const)), 1]);
    return formula.op === "until" ? Math.max(depth, 3) : depth;
  }

  let stackDepth = 0;
  for (const constraint of spec) {
    if (constraint.kind === "formula") {
      const header: Instruction = [OP.formula, 0, 0, 0, 1];
      const start = instructions.push(header);
      stackDepth = Math.max(stackDepth, emit(constraint.formula));
      header[2] = instructions.length - start;
    } else if (constraint.kind === "measured") {
      instructions.push([OP.lower, slotOf(constraint), 0, 0, 1]);
    } else {
      const { kind, key, low, high, scale } = constraint;
      instructions.push([OP[kind], slotOf(key), low, high, scale]);
    }
  }
  return { code: encode(instructions), slots, stackDepth };
}
