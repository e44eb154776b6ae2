import type { Attempt } from "../clear.ts";
import { isRecord, sameJson } from "../json.ts";

// A schema may generate a default, such as an idempotency key, that differs each time a paused call is parsed.

/** A copy of `args` that takes values from `source` wherever the model's own arguments (`proposed`) had none. */
export function withDefaultsOf(source: unknown, args: unknown, proposed: unknown): unknown {
  if (proposed === undefined || proposed === null) return source === undefined ? args : source;
  if (Array.isArray(source) && Array.isArray(args) && Array.isArray(proposed)) {
    return args.map((item, position) => withDefaultsOf(source[position], item, proposed[position]));
  }
  if (!isRecord(source) || !isRecord(args) || !isRecord(proposed)) return args;
  const names = Object.keys({ ...args, ...source }).filter((name) => name in args || !(name in proposed));
  return Object.fromEntries(names.map((name) => [name, withDefaultsOf(source[name], args[name], proposed[name])]));
}

const MOST_OPTIONS = 16;

function pathsAdded(args: unknown, proposed: unknown): string[] {
  if (Array.isArray(args) && Array.isArray(proposed)) return args.flatMap((item, at) => pathsAdded(item, proposed[at]));
  // If the schema dropped or renamed a field, an added field may be the model's own value under a new name.
  if (!isRecord(args) || !isRecord(proposed) || Object.keys(proposed).some((name) => !(name in args))) return [];
  return Object.keys(args).flatMap((name) =>
    (proposed[name] ?? null) === null ? name : pathsAdded(args[name], proposed[name]).map((path) => `${name}.${path}`),
  );
}

/** Lists the fields that the schema added, so that a newly generated default does not let a call escape a denial. */
export function addedTo(proposed: unknown, args: unknown): Attempt["incidental"] {
  const options = [...new Set(pathsAdded(args, proposed))].slice(0, MOST_OPTIONS);
  return options.length > 0 ? { options } : undefined;
}

/** The parts of a zod schema that are used here, for objects, arrays and wrappers such as `optional`. */
interface Zod {
  shape?: Record<string, Zod>;
  element?: Zod;
  unwrap?(): Zod;
  safeParse?(value: unknown): { data?: unknown };
}

function isGenerated(field: Zod | undefined): boolean {
  try {
    return !sameJson(field?.safeParse?.(undefined).data, field?.safeParse?.(undefined).data);
  } catch {
    // The field's own refinements may be async, or may throw on undefined.
    return false;
  }
}

/**
 * Approximates the model's original arguments when they are unavailable, by removing the fields whose zod default
 * differs each time.
 */
export function withoutGenerated(schema: unknown, args: unknown): unknown {
  if (typeof args !== "object" || args === null) return args;
  const zod: Zod = Object(schema);
  const { shape, element } = zod;
  if (element && Array.isArray(args)) return args.map((item) => withoutGenerated(element, item));
  if (!shape || !isRecord(args)) return typeof zod.unwrap === "function" ? withoutGenerated(zod.unwrap(), args) : args;
  const given = Object.entries(args).filter(([name]) => !isGenerated(shape[name]));
  return Object.fromEntries(given.map(([name, value]) => [name, withoutGenerated(shape[name], value)]));
}
