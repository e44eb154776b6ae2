import { GateError } from "./error.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** JSON would turn NaN and the infinities into null, and a trajectory into an object. */
export function toWire(value: unknown): string {
  return JSON.stringify(value, (_, item) => {
    if (typeof item === "number" && !Number.isFinite(item)) return String(item);
    return item instanceof Float64Array ? [...item] : item;
  });
}

/** Whether two parsed JSON values are equal, in any order of keys. */
export function sameJson(a: unknown, b: unknown): boolean {
  if (Array.isArray(a)) {
    return Array.isArray(b) && a.length === b.length && a.every((item, position) => sameJson(item, b[position]));
  }
  if (!isRecord(a) || !isRecord(b)) return a === b;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && sameJson(a[key], b[key]))
  );
}

/** A copy of a tool's arguments. It throws on what JSON would change, since the gate would then judge something else. */
export function plainArguments(args: unknown): Record<string, unknown> {
  try {
    if (!isRecord(args)) throw new Error("a gated tool's arguments must be one object");
    const text = JSON.stringify(args, function (this: Record<string, unknown>, key, converted) {
      const value = this[key];
      if (Object.is(value, converted) && isPlain(value, Array.isArray(this))) return value;
      throw new Error(`the argument "${key}" is not JSON data, so the gate cannot see it as it is`);
    });
    return JSON.parse(text);
  } catch (cause) {
    // JSON itself refuses a cycle, or nesting that overflows the stack.
    throw new GateError("InvalidArgument", Object(cause).message, { field: "candidates.0.args", cause });
  }
}

function isPlain(value: unknown, inList: boolean): boolean {
  if (value === undefined) return !inList;
  if (typeof value !== "object")
    return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  // One step from the root in any realm: not a Map, nor an instance of a class.
  const prototype = value && Object.getPrototypeOf(value);
  return Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
}
