// A gate's code may mutate its inputs. It gets copies, so that the next rule, the reply and the ledger still see the
// values that were sent.

type Container = Record<string, unknown>;

/** A Date, a Map or an instance of a class can only come from the gate's own code, and is passed as it is. */
function isContainer(value: unknown): value is Container {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === Array.prototype || prototype === null;
}

function isFlat(value: unknown): boolean {
  if ((value as Container | undefined)?.constructor !== Object) return false;
  for (const key in value as Container) if (typeof (value as Container)[key] === "object") return false;
  return Object.getPrototypeOf(value) === Object.prototype;
}

/** `copies` preserves shared references, which also makes cycles terminate. */
function deepCopy(value: unknown, copies: Map<object, unknown>): unknown {
  if (!isContainer(value)) return value;
  const known = copies.get(value);
  if (known) return known;
  if (Array.isArray(value)) {
    const list = value.slice();
    copies.set(value, list);
    for (let at = 0; at < list.length; at++) list[at] = deepCopy(list[at], copies);
    return list;
  }
  const record: Container = Object.getPrototypeOf(value) ? { ...value } : Object.assign(Object.create(null), value);
  copies.set(value, record);
  for (const key in record) record[key] = deepCopy(record[key], copies);
  return record;
}

/** A value that is only ever handed out as a copy. */
export class Original<Value> {
  readonly value: Value;
  private readonly flat: boolean;

  constructor(value: Value) {
    this.value = value;
    this.flat = isFlat(value);
  }

  copy(): Value {
    if (this.flat) return { ...this.value };
    return isContainer(this.value) ? (deepCopy(this.value, new Map()) as Value) : this.value;
  }
}

export function copyOf<Value>(value: Value): Value {
  return new Original(value).copy();
}
