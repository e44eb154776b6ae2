import { base64 } from "@scure/base";
import { MargingateError } from "../errors.ts";
import type { Signal } from "../gate/values.ts";
import { fromWire, isRecord } from "../json.ts";

function refuse(key: string, problem: string): never {
  throw new MargingateError("InvalidArgument", `"${key}" ${problem}`);
}

function isPacked(value: unknown): value is { base64: string } {
  return isRecord(value) && typeof value.base64 === "string";
}

function unpack({ base64: text }: { base64: string }, key: string): Float64Array {
  const bytes = base64.decode(text);
  if (bytes.length % 8 !== 0) refuse(key, "is not a whole number of base64 little-endian doubles");
  return new Float64Array(bytes.buffer, bytes.byteOffset, bytes.length / 8);
}

/** Copying into WASM memory would turn null, "" and holes into numbers. */
function numbersOnly(list: unknown[]): number[] {
  for (let step = 0; step < list.length; step++) {
    if (typeof list[step] !== "number") return Array.from(list, fromWire);
  }
  return list as number[];
}

/** Reads a number or trajectory, in native or JSON form. A non-numeric step becomes NaN, which the kernel detects. */
export function readSignal(value: unknown, key: string): Signal {
  if (typeof value === "number" || (value instanceof Float64Array && value.length > 0)) return value;
  return readOtherSignal(value, key);
}

function readOtherSignal(value: unknown, key: string): Signal {
  if (value === "Infinity" || value === "-Infinity") return fromWire(value);
  if (value === undefined || value === null) refuse(key, "is missing");
  let trajectory: Float64Array | number[];
  if (value instanceof Float64Array) trajectory = value;
  else if (Array.isArray(value)) trajectory = numbersOnly(value);
  else if (isPacked(value)) trajectory = unpack(value, key);
  else refuse(key, "is neither a number nor a trajectory");
  return trajectory.length > 0 ? trajectory : refuse(key, "is an empty trajectory");
}

function readStrictly(value: unknown, key: string): unknown {
  if (value === undefined || value === null) refuse(key, "is missing");
  const read = isPacked(value) || value === "Infinity" || value === "-Infinity" ? readSignal(value, key) : value;
  // Unlike `map`, this visits holes.
  if (Array.isArray(read)) return Array.from(read, (item) => readStrictly(item, key));
  if (read instanceof Float64Array || read instanceof Float32Array) {
    if (read.length === 0) refuse(key, "is an empty trajectory");
    return read.some(Number.isNaN) ? refuse(key, "is NaN") : read.slice();
  }
  if (Number.isNaN(read)) refuse(key, "is NaN");
  // Objects such as Maps and Dates have no fields to guard.
  return isRecord(read) && Object.prototype.toString.call(read) === "[object Object]" ? strictView(read) : read;
}

/**
 * The view of a prediction that a custom constraint gets. Reading a missing or NaN field throws. Otherwise tests such
 * as `!prediction.leaks` and `!(prediction.level > 9)` would treat the missing value as safe.
 */
export function strictView(prediction: Record<string, unknown>): Record<string, unknown> {
  // A proxy must return a frozen target's own values, so the target is a copy.
  return new Proxy(
    { ...prediction },
    {
      get(_, key) {
        const value: unknown = Reflect.get(prediction, key);
        // A class's method may read private fields, which a proxy does not have.
        const isMethod = typeof value === "function" && key !== "constructor" && !Object.hasOwn(prediction, key);
        if (isMethod) return value.bind(prediction);
        return typeof key === "symbol" || key === "toJSON" ? undefined : readStrictly(value, key);
      },
      has: (_, key) => key in prediction,
      getPrototypeOf: () => Object.getPrototypeOf(prediction),
    },
  );
}
