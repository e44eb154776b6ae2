/** Which fields of a value were recorded: all of them (`true`), or those in the map. */
export type Recorded = true | ReadonlyMap<string, Recorded>;

/** Code may read a field's value, test whether the field exists, or use the whole object, as a spread does. */
export type Read = "value" | "presence" | "whole";

/** Called just before the read happens. */
export type Report = (path: string, read: Read) => void;

export const NOTHING_RECORDED: Recorded = new Map();

/** Whether JavaScript itself may look up this property on any object. */
export function isBuiltIn(name: string | symbol): boolean {
  return typeof name === "symbol" || name in Object.prototype || name === "then" || name === "toJSON";
}

/** This is a class because one is created for each call of a rule, and closures would cost several times as much. */
class ReadTracker implements ProxyHandler<object> {
  private readonly recorded: ReadonlyMap<string, Recorded>;
  private readonly path: string;
  private readonly report: Report;

  constructor(recorded: ReadonlyMap<string, Recorded>, path: string, report: Report) {
    this.recorded = recorded;
    this.path = path;
    this.report = report;
  }

  get(target: object, name: string | symbol): unknown {
    const within = this.recordRead(name, "value");
    const value = Reflect.get(target, name);
    return within === true ? value : trackReads(value, within, `${this.path}.${name as string}`, this.report);
  }

  has(target: object, name: string | symbol): boolean {
    this.recordRead(name, "presence");
    return Reflect.has(target, name);
  }

  getOwnPropertyDescriptor(target: object, name: string | symbol): PropertyDescriptor | undefined {
    this.recordRead(name, "presence");
    return Reflect.getOwnPropertyDescriptor(target, name);
  }

  ownKeys(target: object): (string | symbol)[] {
    this.report(this.path, "whole");
    return Reflect.ownKeys(target);
  }

  private recordRead(name: string | symbol, read: Read): Recorded {
    const known = this.recorded.get(name as string);
    if (known) return known;
    if (!isBuiltIn(name)) this.report(`${this.path}.${name as string}`, read);
    else if (this.recorded.size === 0) this.report(this.path, "whole");
    return true;
  }
}

/** Wraps `value` in a proxy that reports the path of each read that may go beyond the recorded fields. */
export function trackReads(value: unknown, recorded: Recorded, path: string, report: Report): unknown {
  if (recorded === true || typeof value !== "object" || value === null) return value;
  return new Proxy(value, new ReadTracker(recorded, path, report));
}

/**
 * Reports each read of an existing field, by replacing it with a getter. A proxy could miss a read: `structuredClone`
 * throws on a proxy without calling any trap, and the gate's code may catch that error.
 */
export function trackField(holder: object, name: string, report: () => void): void {
  const value = Reflect.get(holder, name);
  const isTracked = Reflect.defineProperty(holder, name, {
    get() {
      report();
      return value;
    },
    set(this: object, replacement: unknown) {
      Object.defineProperty(this, name, { value: replacement, writable: true });
    },
  });
  // A frozen object, such as a session's state, cannot be tracked, so assume that it is read.
  if (!isTracked) report();
}
