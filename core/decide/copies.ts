import type { Action } from "../gate/values.ts";

// A gate's code may sort or pop what it is given. So it gets copies, and the next rule, the reply and the ledger still
// see what was sent.

/** Gives a copy of one value to the callback that is about to be called. */
export type Copier<Value> = (callback: unknown) => Value;

/** A larger value is copied once for each callback, not for each call, which a full grid makes 65,536 times. */
const MOST_VALUES_FOR_EACH_CALL = 64;

type Container = Record<string, unknown>;

/** A Date, a Map or an instance of a class can only come from the gate's own code, and is passed as it is. */
function isContainer(value: unknown): value is Container {
  if (typeof value !== "object" || value === null) return false;
  const prototype = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === Array.prototype || prototype === null;
}

function isSmallAndFlat(value: unknown): boolean {
  if ((value as Container | undefined)?.constructor !== Object) return false;
  let size = 0;
  for (const key in value as Container) {
    if (typeof (value as Container)[key] === "object" || ++size > MOST_VALUES_FOR_EACH_CALL) return false;
  }
  return Object.getPrototypeOf(value) === Object.prototype;
}

class DeepCopy {
  size = 0;
  /** Keeps what was one object one object, which also ends a cycle. */
  private readonly copies = new Map<object, unknown>();

  of(value: unknown): unknown {
    this.size++;
    if (!isContainer(value)) return value;
    const known = this.copies.get(value);
    if (known) return known;
    if (Array.isArray(value)) {
      const list = value.slice();
      this.copies.set(value, list);
      for (let at = 0; at < list.length; at++) list[at] = this.of(list[at]);
      return list;
    }
    const record: Container = Object.getPrototypeOf(value) ? { ...value } : Object.assign(Object.create(null), value);
    this.copies.set(value, record);
    for (const key in record) record[key] = this.of(record[key]);
    return record;
  }
}

export function copyOf<Value>(value: Value): Value {
  if (isSmallAndFlat(value)) return { ...value };
  return isContainer(value) ? (new DeepCopy().of(value) as Value) : value;
}

function deepCopierOf<Value>(value: Value): Copier<Value> {
  if (!isContainer(value)) return () => value;
  let large: { callback: unknown; copy: Value } | undefined;
  return (callback) => {
    if (large && large.callback === callback) return large.copy;
    const deep = new DeepCopy();
    const copy = deep.of(value) as Value;
    if (deep.size > MOST_VALUES_FOR_EACH_CALL) large = { callback, copy };
    return copy;
  };
}

export function copierOf<Value>(value: Value): Copier<Value> {
  return isSmallAndFlat(value) ? () => ({ ...value }) : deepCopierOf(value);
}

/** An action as it was sent, and copies of it for the gate's code. */
export class SentAction {
  readonly name: string;
  readonly args: Readonly<Action["args"]>;
  /** Null for the usual, flat arguments, which need no closure. */
  private readonly copier: Copier<Action["args"]> | null;

  constructor({ name, args }: Action) {
    this.name = name;
    this.args = args;
    this.copier = isSmallAndFlat(args) ? null : deepCopierOf(args);
  }

  argsFor(callback: unknown): Action["args"] {
    return this.copier ? this.copier(callback) : { ...this.args };
  }

  copyFor(callback: unknown): Action {
    return { name: this.name, args: this.argsFor(callback) };
  }
}
