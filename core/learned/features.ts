import { abandon, isThenable } from "../gate/expect.ts";
import { isRecord } from "../json.ts";
import { LIMITS } from "../limits.ts";

/** One candidate's features. Text is a category, and a boolean has become 0 or 1. */
export interface FeatureRow {
  names: readonly string[];
  values: (number | string)[];
  /** The values if the advisory hypotheses were right. They are used only if they give a lower score. */
  advised?: (number | string)[];
}

/** Marks the features that a margin gate works out for itself. */
export const BUILT_IN = "gate.";

function readValue(value: unknown, name: string): number | string {
  if (name.startsWith(BUILT_IN))
    throw new TypeError(
      `"${name}": names that start with "${BUILT_IN}" are reserved for the gate's own features. Rename this feature`,
    );
  if (typeof value === "boolean") return Number(value);
  if (typeof value === "string" || Number.isFinite(value)) return value as number | string;
  abandon(value);
  const got = typeof value === "number" || value == null ? value : isThenable(value) ? "a promise" : typeof value;
  throw new TypeError(`"${name}" is ${got}, not a finite number, a boolean or text`);
}

/** Checks what a gate's `features` gave. */
export function readFeatures(given: unknown): FeatureRow {
  if (!isRecord(given)) throw new TypeError("expected an object of numbers, booleans and text");
  const names = Object.keys(given);
  if (names.length > LIMITS.features) throw new RangeError(`over the limit of ${LIMITS.features} features`);
  return { names, values: names.map((name) => readValue(given[name], name)) };
}
