import { REDACTED } from "../ledger/entries.ts";

type Fields = Record<string, unknown>;

/** Schemas, typed arrays and the like are left as they are. */
function isPlain(value: unknown): value is Fields {
  return Array.isArray(value) || (value instanceof Object && Object.getPrototypeOf(value) === Object.prototype);
}

/**
 * A copy of a gate, or of some of its functions, that notices when they read a redacted value. Getting the same answer
 * from the ledger's copy would prove nothing: a new rule about an address does not fire on "[redacted]" either.
 */
export class RedactedReads<Code> {
  readonly code: Code;
  /** Set by a read. The caller clears it before each check, and runs one check at a time. */
  seen = false;

  constructor(code: Code) {
    this.code = this.#watched(code) as Code;
  }

  #watched(part: unknown): unknown {
    if (typeof part === "function") {
      const watch = (inputs: unknown[]) => {
        if (inputs.includes(REDACTED)) this.seen = true;
        else this.#arm(inputs, new Set());
      };
      return function (this: unknown, ...inputs: unknown[]) {
        watch(inputs);
        return part.apply(this, inputs);
      };
    }
    if (part instanceof Map) return new Map([...part].map(([name, each]) => [name, this.#watched(each)]));
    if (Array.isArray(part)) return part.map((each) => this.#watched(each));
    if (!isPlain(part) || "_zod" in part) return part;
    return Object.fromEntries(Object.entries(part).map(([name, each]) => [name, this.#watched(each)]));
  }

  /** In place, since the parts that score share one copy of their inputs. */
  #arm(input: unknown, visited: Set<unknown>): void {
    if (!isPlain(input) || visited.has(input)) return;
    visited.add(input);
    for (const [name, { value, configurable }] of Object.entries(Object.getOwnPropertyDescriptors(input))) {
      if (value !== REDACTED) this.#arm(value, visited);
      // A session's state is frozen, so there is no telling whether it is read.
      else if (!configurable) this.seen = true;
      else Object.defineProperty(input, name, this.#tripwire(name));
    }
  }

  #tripwire(name: string): PropertyDescriptor {
    return {
      get: () => {
        this.seen = true;
        return REDACTED;
      },
      set(this: Fields, value: unknown) {
        Object.defineProperty(this, name, { value, writable: true });
      },
    };
  }
}
