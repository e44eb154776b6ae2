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

/** Where the model's own arguments are out of reach: `args`, less the fields whose zod default is new each time. */
export function withoutGenerated(schema: unknown, args: unknown): unknown {
  const fields = Object(schema).shape as Record<string, { safeParse?(value: unknown): { data?: unknown } }> | undefined;
  if (!fields || !isRecord(args)) return args;
  const defaultOf = (name: string) => fields[name]?.safeParse?.(undefined).data;
  return Object.fromEntries(Object.entries(args).filter(([name]) => sameJson(defaultOf(name), defaultOf(name))));
}
