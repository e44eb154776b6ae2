import { GateError } from "./error.ts";

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Serialises a request. Plain JSON would turn NaN and infinities into null, and a Float64Array into an object. */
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

/** Copies a tool's arguments. Throws if JSON would change a value, since the gate would then check a different call. */
export function plainArguments(args: unknown): Record<string, unknown> {
  try {
    if (!isRecord(args)) throw new Error("a gated tool's arguments must be one object. Pass them as { name: value }");
    const text = JSON.stringify(args, function (this: Record<string, unknown>, key, converted) {
      const value = this[key];
      if (Object.is(value, converted) && isPlain(value, Array.isArray(this))) return value;
      throw new Error(
        `the argument "${key}" is not JSON data, so the gate cannot check it. Convert it to a string, finite number, boolean, array or plain object`,
      );
    });
    return JSON.parse(text);
  } catch (cause) {
    // This also catches JSON.stringify's own errors, for a cycle or for nesting that overflows the stack.
    throw new GateError("InvalidArgument", Object(cause).message, { field: "candidates.0.args", cause });
  }
}

function isPlain(value: unknown, inList: boolean): boolean {
  if (value === undefined) return !inList;
  if (typeof value !== "object")
    return typeof value === "string" || typeof value === "boolean" || Number.isFinite(value);
  // Accept plain objects from any realm, but not a Map or another class instance.
  const prototype = value && Object.getPrototypeOf(value);
  return Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
}
