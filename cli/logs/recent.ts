/** A bounded map that evicts the entry that was least recently set. */
export class Recent<Value> {
  readonly #entries = new Map<string, Value>();
  readonly #most: number;

  constructor(most: number) {
    this.#most = most;
  }

  get(key: string): Value | undefined {
    return this.#entries.get(key);
  }

  /** Returns the evicted value, if there is one. */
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
