import { LIMITS } from "../limits.ts";
import { BUILT_IN, type FeatureRow } from "./features.ts";
import { categoryDigest, type LearnedModel, squash, type Term } from "./model.ts";

const MOST_CATEGORIES = 256;
/** A value that is seen only once is more likely an id than a category. */
const LEAST_SEEN = 2;

export interface Labelled {
  features: FeatureRow;
  safe: boolean;
}

/** A feature's columns, from `first`. */
type Columns = { name: string; first: number } & (
  | { squashed: boolean; mean: number; scale: number; varies: boolean; range: [number, number] }
  | { categories: Map<string, { offset: number; share: number }> }
);

function numberColumn(name: string, first: number, given: number[]): Columns {
  const squashed = name.startsWith(BUILT_IN);
  const values = squashed ? given.map(squash) : given;
  const mean = values.reduce((sum, value) => sum + value / values.length, 0);
  const scale = Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length);
  // Rounding gives a constant a tiny spread, and dividing by that would blow up any other value.
  const varies = scale > 1e-12 * Math.abs(mean) && scale > 0 && scale < Infinity;
  const range: [number, number] = [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
  return { name, first, squashed, mean: varies ? mean : 0, scale: varies ? scale : 1, varies, range };
}

function categoryColumns(name: string, first: number, values: string[]): Columns {
  const counts = new Map<string, number>();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  const kept = [...counts]
    .filter(([value, seen]) => seen >= LEAST_SEEN && value.length <= LIMITS.idLength)
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_CATEGORIES);
  const categories = new Map(kept.map(([value, seen], offset) => [value, { offset, share: seen / values.length }]));
  return { name, first, categories };
}

/** Six digits are enough, and make the weights equal on runtimes that round `Math.exp` differently. */
function rounded(value: number): number {
  return Number(value.toPrecision(6));
}

function termOf(columns: Columns, weights: Float64Array): { term: Term; mean: number } {
  const { name, first } = columns;
  if (!("categories" in columns)) {
    const { squashed, mean, scale, range } = columns;
    return { term: { name, squashed, mean, scale, weight: rounded(weights[first] as number), range }, mean: 0 };
  }
  const listed = [...columns.categories].map(([value, { offset, share }]) => ({
    value,
    share,
    weight: weights[first + offset] as number,
  }));
  const mean = listed.reduce((sum, { share, weight }) => sum + share * weight, 0);
  const variance = listed.reduce((sum, { share, weight }) => sum + share * (weight - mean) ** 2, 0);
  const categories = listed.map(({ value, weight }) => ({
    value: categoryDigest(name, value),
    weight: rounded(weight - mean),
  }));
  return { term: { name, categories, hashed: true, spread: rounded(Math.sqrt(variance)) }, mean };
}

/** Assigns columns to features. A feature is numeric or categorical according to the majority of its values. */
function layOut(labelled: Labelled[]): { byName: Map<string, Columns>; width: number } {
  const seen = new Map<string, { numbers: number[]; texts: string[] }>();
  for (const { features } of labelled) {
    features.names.forEach((name, at) => {
      const value = features.values[at] as number | string;
      const values = seen.get(name) ?? { numbers: [], texts: [] };
      if (typeof value === "string") values.texts.push(value);
      else values.numbers.push(value);
      seen.set(name, values);
    });
  }
  const byName = new Map<string, Columns>();
  let width = 1;
  for (const [name, { numbers, texts }] of seen) {
    const columns =
      numbers.length >= texts.length ? numberColumn(name, width, numbers) : categoryColumns(name, width, texts);
    byName.set(name, columns);
    width += "categories" in columns ? columns.categories.size : 1;
  }
  return { byName, width };
}

/** Encodes examples as standardised numbers and one-hot categories. `modelOf` turns fitted weights into a model. */
export function encode(labelled: Labelled[]) {
  const { byName, width } = layOut(labelled);
  /** The positions of the examples that have every feature. The others would fail a check. */
  const usable: number[] = [];
  const room = labelled.reduce((sum, { features }) => sum + 1 + features.names.length, 0);
  const starts = new Uint32Array(labelled.length + 1);
  const [columns, values] = [new Uint32Array(room), new Float64Array(room)];
  let end = 0;
  const put = (column: number, value: number) => {
    columns[end] = column;
    values[end++] = value;
  };
  labelled.forEach(({ features }, row) => {
    let fits = features.names.length === byName.size;
    put(0, 1);
    features.names.forEach((name, at) => {
      const [own, value] = [byName.get(name) as Columns, features.values[at]];
      if ("categories" in own) {
        const category = own.categories.get(value as string);
        fits &&= typeof value === "string";
        if (category) put(own.first + category.offset, 1);
      } else if (typeof value !== "number") fits = false;
      else if (own.varies) put(own.first, ((own.squashed ? squash(value) : value) - own.mean) / own.scale);
    });
    starts[row + 1] = end;
    if (fits) usable.push(row);
  });
  const targets = Uint8Array.from(labelled, ({ safe }) => Number(safe));

  function modelOf(weights: Float64Array): LearnedModel {
    const terms = [...byName.values()].map((columns) => termOf(columns, weights));
    const intercept = terms.reduce((sum, { mean }) => sum + mean, weights[0] as number);
    return { intercept: rounded(intercept), terms: terms.map(({ term }) => term) };
  }
  return { examples: { width, starts, columns, values, targets }, usable, modelOf };
}
