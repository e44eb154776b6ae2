import type { Attempt } from "../clear.ts";
import { isRecord, sameJson } from "../json.ts";

// A schema's default, such as an idempotency key, may be new each time that a paused call is parsed.

/** `args`, with the values of `source` wherever the model gave none in `proposed`. It changes neither. */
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
  // Where the schema has dropped or renamed something, what is new may be the very thing that the model asked for.
  if (!isRecord(args) || !isRecord(proposed) || Object.keys(proposed).some((name) => !(name in args))) return [];
  return Object.keys(args).flatMap((name) =>
    (proposed[name] ?? null) === null ? name : pathsAdded(args[name], proposed[name]).map((path) => `${name}.${path}`),
  );
}

/** What the schema added to the model's arguments, so that a new default does not make a denied call a new one. */
export function addedTo(proposed: unknown, args: unknown): Attempt["incidental"] {
  const options = [...new Set(pathsAdded(args, proposed))].slice(0, MOST_OPTIONS);
  return options.length > 0 ? { options } : undefined;
}

/** What is read of a zod schema, which may be an object's, a list's or one that wraps another. */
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
    // Its own code may be async, or expect a value.
    return false;
  }
}

/** Where the model's own arguments are out of reach: `args`, less the fields whose zod default is new each time. */
export function withoutGenerated(schema: unknown, args: unknown): unknown {
  if (typeof args !== "object" || args === null) return args;
  const zod: Zod = Object(schema);
  const { shape, element } = zod;
  if (element && Array.isArray(args)) return args.map((item) => withoutGenerated(element, item));
  if (!shape || !isRecord(args)) return typeof zod.unwrap === "function" ? withoutGenerated(zod.unwrap(), args) : args;
  const given = Object.entries(args).filter(([name]) => !isGenerated(shape[name]));
  return Object.fromEntries(given.map(([name, value]) => [name, withoutGenerated(shape[name], value)]));
}
