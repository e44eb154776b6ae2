/** A map that keeps the entries that were used last. */
export class Recent<Value> {
  readonly #entries = new Map<string, Value>();
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key);
  }

  /** Gives the value that made room for it, if one did. */
  set(key: string, value: Value): Value | undefined {
    this.#entries.delete(key);
    this.#entries.set(key, value);
    if (this.#entries.size <= this.#most) return undefined;
    const [oldest, dropped] = this.#entries.entries().next().value as [string, Value];
    this.#entries.delete(oldest);
    return dropped;
  }

  values(): Iterable<Value> {
    return this.#entries.values();
  }
}
