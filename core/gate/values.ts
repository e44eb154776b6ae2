// The values that a gate's code receives and returns.

export type { Action } from "../api/replies/check.ts";

export type Awaitable<T> = T | Promise<T>;

/** The worker's bindings and secrets; in Node, whatever the caller passes. */
export type Environment = Record<string, unknown>;

/** Strings that the caller sends with a check, such as `cwd`. The gate cannot verify them. */
export type Metadata = Readonly<Partial<Record<string, string>>>;

/** One possible explanation of the context. */
export interface Hypothesis<Params = unknown> {
  name: string;
  /** How badly the hypothesis fits the context: lower is better. Calibration sets the worst score that is plausible. */
  score: number;
  /** The name that an episode's `trueFamily` label uses for this hypothesis. Default: `name`. */
  family?: string;
  /** Anything that the model needs in order to predict under this hypothesis. */
  params?: Params;
  /**
   * Marks an untrusted suggestion, such as a language model's. It is always plausible and can lower a score. It never
   * counts as the best fit, never saves an action that is unsafe under all other hypotheses, and never causes a probe.
   */
  advisory?: boolean;
}

/** A predicted value: a number, or a trajectory with one number for each step. */
export type Signal = number | readonly number[] | Float64Array;

/** The inputs of a learned score, by name. A string is treated as a category. */
export type Features = Record<string, number | boolean | string>;
