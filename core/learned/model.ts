import { z } from "zod";
import type { FeatureEffect } from "../api/replies/check.ts";
import { cached } from "../calibrate/cached.ts";
import { sha256HexSync } from "../hash.ts";
import { LIMITS } from "../limits.ts";
import { BUILT_IN, type FeatureRow } from "./features.ts";

const numberTerm = z.strictObject({
  name: z.string(),
  /** The value is first squashed to sign(x)·log(1 + |x|). */
  squashed: z.boolean(),
  mean: z.number(),
  scale: z.number().positive(),
  weight: z.number(),
  /** The least and the greatest value that it was fitted on, once squashed. Artefacts before format 3 have none. */
  range: z.tuple([z.number(), z.number()]).optional(),
});

const categoryTerm = z.strictObject({
  name: z.string(),
  /** Weights average 0 over the training examples, so a category that is not listed is neutral. */
  categories: z.array(z.strictObject({ value: z.string(), weight: z.number() })),
  /** Each value is a `categoryDigest`. Artefacts before format 3 hold the values themselves. */
  hashed: z.literal(true).optional(),
  /** The standard deviation of the categories' weights, comparable with a numeric feature's weight. */
  spread: z.number(),
});

/** A logistic regression: the log-odds that an action is safe are `intercept` plus each term's effect. */
export const learnedModelSchema = z.strictObject({
  intercept: z.number(),
  terms: z.array(z.union([numberTerm, categoryTerm])),
});

export type LearnedModel = z.output<typeof learnedModelSchema>;
export type Term = LearnedModel["terms"][number];

export type { FeatureEffect };

/** Runtimes differ in the last digit of a logarithm or a power, and the worker should answer as the library does. */
function rounded(value: number, steps: number): number {
  return Math.round(value * steps) / steps;
}

/**
 * Hashes a category, because artefacts are committed and a category may be private, such as an address. The digest is
 * short enough that many other texts share it, and long enough that two categories rarely collide.
 */
export function categoryDigest(feature: string, value: string): string {
  return sha256HexSync(JSON.stringify([feature, value])).slice(0, 8);
}

export function squash(value: number): number {
  return value < 0 ? -Math.log(1 - value) : Math.log(1 + value);
}

/** Every term gets the same object layout, which keeps the scoring loop fast. */
interface Compiled extends z.output<typeof numberTerm> {
  categories: Map<string, number> | null;
  /** For hashed categories: a cache of recent values' effects, since hashing costs more than scoring. */
  recent: Map<string, number> | undefined;
  /** Caches the last value, since a check's candidates share many values and the logarithm is the slowest step. */
  lastValue: number;
  lastEffect: number;
}

/** A feature that never varied may come back in single precision. */
const ROUNDING = 1e-6;

const MOST_RECENT = 300;

const NO_NUMBER = { squashed: false, mean: 0, scale: 1, weight: 0, range: undefined };

function compile(term: Term): Compiled {
  const { squashed, mean, scale, weight, range } = "weight" in term ? term : NO_NUMBER;
  const categories = "weight" in term ? null : new Map(term.categories.map(({ value, weight }) => [value, weight]));
  const recent = "hashed" in term && term.hashed ? new Map<string, number>() : undefined;
  return { name: term.name, squashed, mean, scale, weight, range, categories, recent, lastValue: NaN, lastEffect: NaN };
}

function valueFor({ name }: Compiled, position: number, { names, values }: FeatureRow): number | string {
  const value = values[names[position] === name ? position : names.indexOf(name)];
  if (value === undefined) throw new TypeError(`"${name}" is missing`);
  return value;
}

/** Clamps a value to the range that it was fitted on. NaN if the value is further outside than the range is wide. */
function withinRange({ range }: Compiled, value: number): number {
  if (!range) return value;
  const clamped = Math.max(range[0], Math.min(value, range[1]));
  return Math.abs(value - clamped) > range[1] - range[0] + ROUNDING * Math.abs(clamped) ? NaN : clamped;
}

/** NaN if the value is out of range. */
function effectOf(term: Compiled, value: number | string): number {
  if (typeof value === "string") {
    if (!term.categories) throw new TypeError(`"${term.name}" is text, and was a number in calibration`);
    const { name, categories, recent } = term;
    if (!recent) return categories.get(value) ?? 0;
    // Text of that length was never made a category.
    if (value.length > LIMITS.idLength) return 0;
    if (recent.size >= MOST_RECENT) recent.clear();
    return cached(recent, value, () => categories.get(categoryDigest(name, value)) ?? 0);
  }
  if (term.categories) throw new TypeError(`"${term.name}" is a number, and was text in calibration`);
  if (value !== term.lastValue) {
    term.lastValue = value;
    term.lastEffect =
      (term.weight * (withinRange(term, term.squashed ? squash(value) : value) - term.mean)) / term.scale;
  }
  return term.lastEffect;
}

export class Regression {
  /** A hash of the model's weights. */
  readonly digest: string;
  private readonly intercept: number;
  private readonly terms: Compiled[];

  constructor({ intercept, terms }: LearnedModel) {
    this.intercept = intercept;
    this.terms = terms.map(compile);
    const listed = (_: string, value: unknown) => (value instanceof Map ? [...value] : value);
    this.digest = sha256HexSync(JSON.stringify([intercept, this.terms], listed)).slice(0, 32);
  }

  /** The chance that the action is safe, or −∞ if a feature is out of range. Throws if a feature is missing or of the other kind. */
  score(row: FeatureRow): number {
    const { terms } = this;
    let logOdds = this.intercept;
    for (let at = 0; at < terms.length; at++) {
      const term = terms[at] as Compiled;
      logOdds += effectOf(term, valueFor(term, at, row));
    }
    if (Number.isNaN(logOdds)) return -Infinity;
    if (!Number.isFinite(logOdds))
      throw new RangeError("a feature is too large to weigh. Keep its values within the range seen in calibration");
    return rounded(1 / (1 + Math.exp(-logOdds)), 1e10);
  }

  /** Returns the row with its `advised` values if they score lower, and otherwise the row itself. */
  cautious(row: FeatureRow): FeatureRow {
    if (!row.advised) return row;
    const advised = { names: row.names, values: row.advised };
    return this.score(advised) < this.score(row) ? advised : row;
  }

  /** The `count` features that moved a scored row most, the strongest first; or the one that is out of range. */
  strongest(row: FeatureRow, count: number): FeatureEffect[] {
    const { terms } = this;
    const found: FeatureEffect[] = [];
    for (let at = 0; at < terms.length; at++) {
      const term = terms[at] as Compiled;
      const value = valueFor(term, at, row);
      const effect = effectOf(term, value);
      if (Number.isNaN(effect)) return [{ name: term.name, value, effect: 0 }];
      if (effect === 0) continue;
      let place = found.length;
      for (; place > 0 && Math.abs((found[place - 1] as FeatureEffect).effect) < Math.abs(effect); place--) {
        if (place < count) found[place] = found[place - 1] as FeatureEffect;
      }
      if (place < count) found[place] = { name: term.name, value, effect };
    }
    for (const each of found) {
      each.effect = rounded(each.effect, 1e6);
      if (typeof each.value === "number" && each.name.startsWith(BUILT_IN)) each.value = rounded(each.value, 1e6);
    }
    return found;
  }
}

const regressions = new WeakMap<LearnedModel, Regression>();

export function regressionOf(model: LearnedModel): Regression {
  let regression = regressions.get(model);
  if (!regression) {
    regression = new Regression(model);
    regressions.set(model, regression);
  }
  return regression;
}

export interface Importance {
  name: string;
  /** How far the feature typically moves the log-odds. It is signed for a number, and never negative for a category. */
  weight: number;
  category: boolean;
}

/** The strongest first. */
export function importances({ terms }: LearnedModel): Importance[] {
  return terms
    .map((term) => ({
      name: term.name,
      weight: "weight" in term ? term.weight : term.spread,
      category: "spread" in term,
    }))
    .sort((a, b) => Math.abs(b.weight) - Math.abs(a.weight));
}
