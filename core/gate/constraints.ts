import { z } from "zod";
import { checkDefinition } from "../errors.ts";
import { expectBoolean, expectNumber } from "./expect.ts";
import { type Formula, keysOf, stepsNeeded } from "./formula.ts";
import type { Action, Hypothesis, Signal } from "./values.ts";

/** The action, hypothesis and context that a prediction was made for. */
export interface Situation<Context = unknown> {
  action: Action;
  hypothesis: Hypothesis;
  context: Context;
}

export type Measure = (prediction: Record<string, unknown>, situation: Situation) => number;

/**
 * A condition on a prediction. Its margin is 0 or more if the condition is met. `Reads` is the fields that it reads.
 */
export type Constraint<Reads = unknown> = { name: string; readonly reads?: Reads } & (
  | { kind: "upper" | "lower" | "envelope"; key: string; low: number; high: number; scale: number }
  | { kind: "formula"; formula: Formula; keys: string[]; steps: number }
  | { kind: "measured"; measure: Measure }
);

export interface BoundOptions {
  /** The distance from the limit that counts as a margin of 1. Default: 1. */
  scale?: number;
  /** The name shown in feedback and reports. Default: the key. */
  name?: string;
}

type Bounded<Key extends string> = Constraint<Record<Key, Signal>>;

const boundSchema = z
  .object({ key: z.string().min(1), low: z.number(), high: z.number(), scale: z.number().positive(), name: z.string() })
  .refine(({ low, high }) => low <= high, "the lower limit is above the upper");

function bound<Key extends string>(
  kind: "upper" | "lower" | "envelope",
  key: Key,
  low: number,
  high: number,
  { scale = 1, name = key }: BoundOptions = {},
): Bounded<Key> {
  return { kind, ...checkDefinition(`${kind}("${key}")`, boundSchema, { key, low, high, scale, name }) };
}

/** `key` must never exceed `limit`. The margin is (limit − highest value) / scale. */
export function upper<const Key extends string>(key: Key, limit: number, options?: BoundOptions): Bounded<Key> {
  return bound("upper", key, limit, limit, options);
}

/** `key` must never fall below `limit`. The margin is (lowest value − limit) / scale. */
export function lower<const Key extends string>(key: Key, limit: number, options?: BoundOptions): Bounded<Key> {
  return bound("lower", key, limit, limit, options);
}

/** `key` must stay between `low` and `high`. The margin is the lesser of the margins of `lower` and `upper`. */
export function envelope<const Key extends string>(
  key: Key,
  low: number,
  high: number,
  options?: BoundOptions,
): Bounded<Key> {
  return bound("envelope", key, low, high, options);
}

/**
 * A constraint in signal temporal logic. Its margin is the formula's robustness at step 0. The formula's trajectories
 * must all have the same length, and must be long enough to cover every bounded window. Otherwise the check gets ASK.
 */
export function stl<Key extends string>(name: string, formula: Formula<Key>): Bounded<NoInfer<Key>> {
  return { kind: "formula", name, formula, keys: keysOf(formula), steps: stepsNeeded(formula) };
}

/**
 * A constraint whose margin you compute: 0 or more is safe. If you give `prediction` a type, the model must return
 * those fields. Reading a field that is missing, null or NaN throws, so test for optional fields with `in`. `custom`
 * and `predicate` are slower than the built-in constraints.
 */
export function custom<Reads = Record<string, unknown>, Context = unknown>(
  name: string,
  margin: (prediction: Reads, situation: Situation<Context>) => number,
): Constraint<NoInfer<Reads>> {
  checkDefinition(`constraint "${name}"`, z.function(), margin);
  const measure: Measure = (prediction, situation) =>
    expectNumber(margin(prediction as Reads, situation as Situation<Context>), "constraint", name);
  return { kind: "measured", name, measure };
}

/** A constraint whose margin is +1 if `holds` returns true, and −1 if it returns false. See also `custom`. */
export function predicate<Reads = Record<string, unknown>, Context = unknown>(
  name: string,
  holds: (prediction: Reads, situation: Situation<Context>) => boolean,
): Constraint<NoInfer<Reads>> {
  checkDefinition(`predicate "${name}"`, z.function(), holds);
  return custom<Reads, Context>(name, (...inputs) => (expectBoolean(holds(...inputs), "predicate", name) ? 1 : -1));
}
