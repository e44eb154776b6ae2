import { z } from "zod";
import { LIMITS } from "./limits.ts";

// Only the first problem in a caller's value is reported, but zod allocates an object for every problem. A megabyte of
// JSON can contain enough problems to fill a worker's memory.

const FEW_VALUES = 10_000;
// zod reads this setting, but leaves it out of its public types. It stops at a wrong type, and not at a failed check.
const ABORT_EARLY = { abortEarly: true } as z.core.ParseContext<z.core.$ZodIssue>;
/** What a compiled schema's validator returns at the first problem, without allocating any issues. */
const INVALID = Symbol.for("zod.compile.invalid");

/** How many more values would fit in `room`; below 0 once there are too many. */
function roomAfter(value: unknown, room: number, depth = 0): number {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return room - 1;
  if (depth > LIMITS.jsonDepth) return -1;
  let left = room - 1;
  if (Array.isArray(value)) {
    for (let at = 0; at < value.length && left >= 0; at++) left = roomAfter(value[at], left, depth + 1);
    return left;
  }
  for (const key in value) {
    left = roomAfter(value[key as keyof object], left, depth + 1);
    if (left < 0) break;
  }
  return left;
}

/** `value`, truncated to `room.left` values. Any part that is kept whole stays the same object. */
function beginningOf(value: unknown, room: { left: number }): unknown {
  const left = roomAfter(value, room.left);
  if (left >= 0 || typeof value !== "object" || value === null) {
    room.left = left;
    return value;
  }
  const members = value as Record<string, unknown>;
  const kept: [string, unknown][] = [];
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    if (--room.left < 0) break;
    kept.push([String(key), beginningOf(members[key], room)]);
  }
  return Array.isArray(value) ? kept.map(([, member]) => member) : Object.fromEntries(kept);
}

const valueAt = (root: unknown, path: PropertyKey[]) =>
  path.reduce((value, key) => (value as Record<PropertyKey, unknown> | null | undefined)?.[key], root);

/** The first problem in a truncated copy of an invalid value, ignoring problems that the truncation caused. */
function firstProblem(schema: z.ZodType, value: unknown): z.core.$ZodIssue | undefined {
  try {
    const beginning = beginningOf(value, { left: FEW_VALUES });
    return schema.safeParse(beginning).error?.issues.find(({ code, path }) => {
      const seen = valueAt(beginning, path);
      return seen === valueAt(value, path) || (seen !== undefined && code !== "too_small" && code !== "custom");
    });
  } catch {
    // A refinement threw because part of the value was cut off.
    return undefined;
  }
}

/** `safeParse` for untrusted input, with bounded memory use. */
export function parseInput<Output>(schema: z.ZodType<Output>, value: unknown): z.ZodSafeParseResult<Output> {
  if (roomAfter(value, FEW_VALUES) >= 0) return schema.safeParse(value);
  const { validator } = schema._zod.bag as { validator?: (value: unknown) => unknown };
  if (validator?.(value) !== INVALID) return schema.safeParse(value, ABORT_EARLY);
  const message = `it does not match its schema, somewhere past its first ${FEW_VALUES} values`;
  const issue = firstProblem(schema, value) ?? { code: "custom", path: [], message };
  return { success: false, error: new z.ZodError([issue]) as z.ZodError<Output> };
}
