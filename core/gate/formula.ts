import { z } from "zod";
import { checkDefinition } from "../errors.ts";

/** A range of steps, counted from the current step, that includes both ends. Default: the rest of the trajectory. */
export type Window = readonly [from: number, to: number];

export type Formula<Key extends string = string> =
  | { op: "atMost" | "atLeast"; key: Key; limit: number; scale: number }
  | { op: "not" | "and" | "or" | "always" | "eventually" | "until"; operands: Formula<Key>[]; window?: Window };

const atomSchema = z.object({ key: z.string().min(1), limit: z.number(), scale: z.number().positive() });
const windowSchema = z
  .tuple([z.int().nonnegative(), z.int().or(z.literal(Infinity))])
  .refine(([from, to]) => from <= to, "a window cannot end before it starts")
  .optional();

function atom(op: "atMost" | "atLeast") {
  return <const Key extends string>(key: Key, limit: number, { scale = 1 }: { scale?: number } = {}): Formula<Key> => {
    checkDefinition(op, atomSchema, { key, limit, scale });
    return { op, key, limit, scale };
  };
}

function connective(op: "and" | "or") {
  return <Keys extends [string, ...string[]]>(
    ...operands: { [Position in keyof Keys]: Formula<Keys[Position]> }
  ): Formula<Keys[number]> =>
    (operands as Formula<Keys[number]>[]).reduce((left, right) => ({ op, operands: [left, right] }));
}

function temporal<Key extends string>(
  op: "always" | "eventually" | "until",
  operands: Formula<Key>[],
  window: Window | undefined,
): Formula<Key> {
  return { op, operands, window: checkDefinition(`the window of ${op}`, windowSchema, window) };
}

/** True at a step where `key` is at most `limit`. Its robustness is (limit − value) / scale. */
export const atMost = atom("atMost");
/** True at a step where `key` is at least `limit`. Its robustness is (value − limit) / scale. */
export const atLeast = atom("atLeast");
export const and = connective("and");
export const or = connective("or");

export function not<Key extends string>(formula: Formula<Key>): Formula<Key> {
  return { op: "not", operands: [formula] };
}

export function implies<A extends string, B extends string>(premise: Formula<A>, result: Formula<B>): Formula<A | B> {
  return or(not(premise), result);
}

/** True if `formula` is true at every step of the window. */
export function always<Key extends string>(formula: Formula<Key>, window?: Window): Formula<Key> {
  return temporal("always", [formula], window);
}

/** True if `formula` is true at some step of the window. */
export function eventually<Key extends string>(formula: Formula<Key>, window?: Window): Formula<Key> {
  return temporal("eventually", [formula], window);
}

/** True if `goal` is true at some step of the window, and `hold` is true at every step before that one. */
export function until<A extends string, B extends string>(
  hold: Formula<A>,
  goal: Formula<B>,
  window?: Window,
): Formula<A | B> {
  return temporal<A | B>("until", [hold, goal], window);
}

export function keysOf(formula: Formula): string[] {
  return "key" in formula ? [formula.key] : [...new Set(formula.operands.flatMap(keysOf))];
}

/** How many steps a trajectory needs to cover every bounded window of the formula, starting from step 0. */
export function stepsNeeded(formula: Formula): number {
  if ("key" in formula) return 1;
  const [from, to] = formula.window ?? [0, 0];
  const reach = to === Infinity ? from : to;
  // `until` reads its left side one step less far than its right.
  const lag = (side: number) => (formula.op === "until" && side === 0 && reach > 0 ? 1 : 0);
  return reach + Math.max(...formula.operands.map((operand, side) => stepsNeeded(operand) - lag(side)));
}
