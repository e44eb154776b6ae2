/** Which fields of a value are on record: all, or those named. */
export type Recorded = true | ReadonlyMap<string, Recorded>;

/** Code may take a field's value, ask whether the field is there, or use an object as a whole, as a spread does. */
export type Read = "value" | "presence" | "whole";

/** It is called just before the read takes place. */
export type Report = (path: string, read: Read) => void;

export const NOTHING_RECORDED: Recorded = new Map();

/** What the language itself looks up on any object. */
export function isBuiltIn(name: string | symbol): boolean {
  return typeof name === "symbol" || name in Object.prototype || name === "then" || name === "toJSON";
}

/** A class, since one is made for each call of a rule, and closures would cost several times as much. */
class Watcher implements ProxyHandler<object> {
  private readonly recorded: ReadonlyMap<string, Recorded>;
  private readonly path: string;
  private readonly report: Report;

  constructor(recorded: ReadonlyMap<string, Recorded>, path: string, report: Report) {
    this.recorded = recorded;
    this.path = path;
    this.report = report;
  }

  get(target: object, name: string | symbol): unknown {
    const within = this.look(name, "value");
    const value = Reflect.get(target, name);
    return within === true ? value : watchReads(value, within, `${this.path}.${name as string}`, this.report);
  }

  has(target: object, name: string | symbol): boolean {
    this.look(name, "presence");
    return Reflect.has(target, name);
  }

  getOwnPropertyDescriptor(target: object, name: string | symbol): PropertyDescriptor | undefined {
    this.look(name, "presence");
    return Reflect.getOwnPropertyDescriptor(target, name);
  }

  ownKeys(target: object): (string | symbol)[] {
    this.report(this.path, "whole");
    return Reflect.ownKeys(target);
  }

  private look(name: string | symbol, read: Read): Recorded {
    const known = this.recorded.get(name as string);
    if (known) return known;
    if (!isBuiltIn(name)) this.report(`${this.path}.${name as string}`, read);
    else if (this.recorded.size === 0) this.report(this.path, "whole");
    return true;
  }
}

/** `value`, reporting the path of each read that may go beyond what is recorded of it. */
export function watchReads(value: unknown, recorded: Recorded, path: string, report: Report): unknown {
  if (recorded === true || typeof value !== "object" || value === null) return value;
  return new Proxy(value, new Watcher(recorded, path, report));
}

/**
 * Reports each read of a field that is there, by making it a getter. A proxy would miss one: `structuredClone` throws
 * on a proxy without telling it, and the code may catch that.
 */
export function watchField(holder: object, name: string, report: () => void): void {
  const value = Reflect.get(holder, name);
  const isWatched = Reflect.defineProperty(holder, name, {
    get() {
      report();
      return value;
    },
    set(this: object, replacement: unknown) {
      Object.defineProperty(this, name, { value: replacement, writable: true });
    },
  });
  // A session's state is frozen, so there is no telling whether it is read.
  if (!isWatched) report();
}
