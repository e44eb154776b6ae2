// What passes between a gate's code and its callers.

export type { Action } from "../api/replies/check.ts";

export type Awaitable<T> = T | Promise<T>;

/** The worker's bindings and secrets; in Node, whatever the caller passes. */
export type Environment = Record<string, unknown>;

/** What the caller states about a check, such as `cwd`. Nothing vouches for it. */
export type Metadata = Readonly<Partial<Record<string, string>>>;

export interface Hypothesis<Params = unknown> {
  name: string;
  /** Lower fits the context better. */
  score: number;
  /** What `trueFamily` labels refer to. Defaults to `name`. */
  family?: string;
  params?: Params;
  /** Always plausible, and able only to add caution. Use it for anything a language model suggested. */
  advisory?: boolean;
}

export type Signal = number | readonly number[] | Float64Array;

/** What a learned score goes by. Text is a category. */
export type Features = Record<string, number | boolean | string>;
